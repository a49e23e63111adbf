#include "common/expr/aggregates.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/expr/coercion.h"
#include "common/expr/function.h"

namespace sluice {
namespace {

using enum TypeKind;

enum Flags : uint8_t { kOrdered = 1, kSplittable = 2, kIgnoresRepeats = 4 };

struct Signature {
  std::string_view names;  // The canonical one first, each with a space after it.
  size_t least_arguments;
  size_t most_arguments;
  uint8_t flags;
  void (*type_rule)(BoundAggregate&);
  std::string_view parameters;
  std::string_view help;
};

const Type& InputOf(const BoundAggregate& call) { return call.arguments[0]->type; }

void RequireNumber(BoundAggregate& call) {
  if (InputOf(call).is(kBool) || InputOf(call).is(kNull)) call.arguments[0] = MakeCast(call.arguments[0], kInt);
  if (InputOf(call).is(kFloat)) call.arguments[0] = MakeCast(call.arguments[0], kDouble);
  if (InputOf(call).is_numeric()) return;
  Throw(ErrorKind::kUsage, "{} needs numbers, but {} is {}; cast it, or declare the column's type", call.function,
        ToSql(*call.arguments[0]), InputOf(call).ToString());
}

// Moves the second argument to the constants.
const Value& TakeConstant(BoundAggregate& call, Value otherwise, std::string_view what) {
  if (call.arguments.size() == 2) {
    const Expr holder{.name = call.function, .arguments{expr::Coerce(call.arguments[1], otherwise.type)}};
    otherwise = expr::ConstantArgument(holder, 0, what);
    call.arguments.pop_back();
  }
  return call.constants.emplace_back(std::move(otherwise));
}

void Count(BoundAggregate& call) { call.result = kBigint; }

void Same(BoundAggregate& call) { call.result = InputOf(call); }

void Logical(BoundAggregate& call) {
  call.arguments[0] = expr::AsCondition(call.arguments[0]);
  call.result = call.function == "count_if" ? kBigint : kBool;
}

void Sum(BoundAggregate& call) {
  RequireNumber(call);
  call.result = InputOf(call).is(kDouble) ? Type(kDouble) : Type::Decimal(kMaxDecimalDigits, InputOf(call).scale());
}

void Average(BoundAggregate& call) {
  RequireNumber(call);
  call.result = kDouble;
}

void Spread(BoundAggregate& call) {
  Average(call);
  call.arguments[0] = MakeCast(call.arguments[0], kDouble);
}

void DiscreteQuantile(BoundAggregate& call) {
  const double fraction = TakeConstant(call, Value::Real(kDouble, 0.5), "fraction").real;
  if (!(fraction >= 0 && fraction <= 1)) Throw(ErrorKind::kUsage, "a quantile's fraction must be from 0 to 1");
  Same(call);
}

void ContinuousQuantile(BoundAggregate& call) {
  if (InputOf(call).is(kDate)) call.arguments[0] = MakeCast(call.arguments[0], kTimestamp);
  if (!InputOf(call).is(kTimestamp) && !InputOf(call).is(kTimestampTz) && !InputOf(call).is(kDecimal)) Spread(call);
  DiscreteQuantile(call);
  call.result = expr::WithoutOrigin(call.result);
}

void Median(BoundAggregate& call) {
  const Type& type = InputOf(call);
  const bool continuous = type.is_numeric() || type.is(kDate) || type.is(kTimestamp) || type.is(kTimestampTz);
  call.function = continuous ? "quantile_cont" : "quantile_disc";
  continuous ? ContinuousQuantile(call) : DiscreteQuantile(call);
}

void JoinedText(BoundAggregate& call) {
  TakeConstant(call, Value::OfText(","), "separator");
  call.arguments[0] = MakeCast(call.arguments[0], kText);
  call.result = kText;
}

void Collected(BoundAggregate& call) { call.result = Type::List(InputOf(call)); }

constexpr Signature kSignatures[] = {
    {"count count_star ", 0, 1, kSplittable, Count, "any", "the rows, with *, or the values that are not NULL"},
    {"count_if countif ", 1, 1, kSplittable, Logical, "bool", "the rows where it is true"},
    {"sum fsum kahan_sum ", 1, 1, kSplittable, Sum, "number", "the total, exact for integers and decimals"},
    {"avg mean favg ", 1, 1, kSplittable, Average, "number", "the mean"},
    {"min ", 1, 1, kSplittable | kIgnoresRepeats, Same, "any", "the least"},
    {"max ", 1, 1, kSplittable | kIgnoresRepeats, Same, "any", "the greatest"},
    {"first arbitrary ", 1, 1, kOrdered | kSplittable | kIgnoresRepeats, Same, "any",
     "that of the first row, even if NULL"},
    {"last ", 1, 1, kOrdered | kSplittable, Same, "any", "that of the last row, even if NULL"},
    {"any_value ", 1, 1, kOrdered | kSplittable | kIgnoresRepeats, Same, "any", "the first that is not NULL"},
    {"arg_min argmin min_by ", 2, 2, kOrdered | kSplittable | kIgnoresRepeats, Same, "any, any",
     "the first value, where the second is least"},
    {"arg_max argmax max_by ", 2, 2, kOrdered | kSplittable | kIgnoresRepeats, Same, "any, any",
     "the same, where it is greatest"},
    {"bool_and every ", 1, 1, kSplittable | kIgnoresRepeats, Logical, "bool", "whether all are true"},
    {"bool_or ", 1, 1, kSplittable | kIgnoresRepeats, Logical, "bool", "whether any is true"},
    {"stddev_samp stddev ", 1, 1, kSplittable, Spread, "number", "the standard deviation of a sample"},
    {"stddev_pop ", 1, 1, kSplittable, Spread, "number", "that of a population"},
    {"var_samp variance ", 1, 1, kSplittable, Spread, "number", "the variance of a sample"},
    {"var_pop ", 1, 1, kSplittable, Spread, "number", "that of a population"},
    {"median ", 1, 1, 0, Median, "any", "the middle value"},
    {"quantile_cont percentile_cont ", 2, 2, 0, ContinuousQuantile, "number, fraction",
     "interpolated between two values"},
    {"quantile_disc percentile_disc quantile approx_quantile ", 2, 2, 0, DiscreteQuantile, "any, fraction",
     "one of the values"},
    {"mode ", 1, 1, kOrdered, Same, "any", "the most frequent"},
    {"string_agg listagg group_concat ", 1, 2, kOrdered, JoinedText, "text, separator",
     "all joined, by default with commas"},
    {"list array_agg ", 1, 1, kOrdered, Collected, "any", "all as a list, NULLs included"},
};

const Signature* FindSignature(std::string_view name) {
  const std::string word = Format(" {} ", name);
  for (const Signature& signature : kSignatures) {
    if (signature.names.starts_with(std::string_view(word).substr(1)) ||
        signature.names.find(word) != std::string_view::npos) {
      return &signature;
    }
  }
  return nullptr;
}

// An exact count is the best of estimates.
constexpr std::string_view kCountDistinct = "approx_count_distinct";

}  // namespace

std::vector<FunctionHelp> DescribeAggregates() {
  std::vector<FunctionHelp> all;
  for (const Signature& signature : kSignatures) {
    const std::vector<std::string> names = absl::StrSplit(signature.names, ' ', absl::SkipEmpty());
    all.push_back({"aggregates", names, Format("{}({})", names[0], signature.parameters), signature.help});
  }
  return all;
}

bool IsAggregateCall(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::kCall && (FindSignature(syntax.name) != nullptr || syntax.name == kCountDistinct);
}

BoundAggregate MakeAggregate(std::string_view name, std::vector<ExprPtr> arguments) {
  const Signature* signature = FindSignature(name == kCountDistinct ? "count" : name);
  if (signature == nullptr) Throw(ErrorKind::kUsage, "{} is not an aggregate function", Quoted(name));
  if (arguments.size() < signature->least_arguments || arguments.size() > signature->most_arguments) {
    Throw(ErrorKind::kUsage, "{} takes {}, not {}", name,
          signature->most_arguments == 1 ? "one argument" : "two arguments", arguments.size());
  }
  BoundAggregate call{.function{signature->names.substr(0, signature->names.find(' '))},
                      .arguments = std::move(arguments),
                      .distinct = name == kCountDistinct};
  signature->type_rule(call);
  return call;
}

BoundAggregate BindAggregate(const Syntax& call, const Scope& scope) {
  std::vector<ExprPtr> arguments;
  for (const SyntaxPtr& argument : call.arguments) arguments.push_back(Bind(*argument, scope));
  BoundAggregate bound;
  try {
    bound = MakeAggregate(call.name, std::move(arguments));
  } catch (const Error& error) {
    throw Mistake(call.location, error.what());
  }
  const uint8_t flags = FindSignature(bound.function)->flags;
  bound.distinct |= call.distinct && (flags & kIgnoresRepeats) == 0;
  if (bound.distinct && bound.arguments.empty()) throw Mistake(call.location, "DISTINCT needs a value to count");
  if (call.name.starts_with("percentile_") && !call.order.empty() && call.order[0].descending) {
    throw Mistake(call.location, "a percentile cannot be in descending order; use 1 minus the fraction");
  }
  if (call.filter) bound.filter = BindCondition(*call.filter, scope);
  if (call.ignore_nulls && !bound.arguments.empty()) {
    const ExprPtr present = MakeCall("is_not_null", {bound.arguments[0]});
    bound.filter = bound.filter ? MakeAnd({bound.filter, present}) : present;
  }
  for (const SortSyntax& key : call.order) {
    ExprPtr value = Bind(*key.value, scope);
    if ((flags & kOrdered) != 0) bound.order.push_back({std::move(value), key.descending, key.nulls_first});
  }
  return bound;
}

AggregateTraits TraitsOf(const AggregateCall& call, const Type& argument) {
  const Signature* signature = FindSignature(call.function);
  SLUICE_CHECK(signature != nullptr);
  const bool adds = call.function == "sum" || call.function == "avg";
  // No job has the 10^19 rows that it takes for values of 19 digits to pass 38.
  const bool bounded = argument.is_integer() || (argument.is(kDecimal) && argument.precision() <= 19);
  return {.depends_on_order = (signature->flags & kOrdered) != 0,
          .splittable = (signature->flags & kSplittable) != 0 && !call.distinct,
          .ignores_repeats = (signature->flags & kIgnoresRepeats) != 0 || call.distinct,
          .can_fail = (adds && !bounded) || signature->type_rule == Spread};
}

}  // namespace sluice
