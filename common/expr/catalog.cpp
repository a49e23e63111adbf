#include "common/expr/catalog.h"

#include <algorithm>
#include <map>

#include "common/base/strings.h"
#include "common/expr/coercion.h"
#include "common/expr/syntax.h"

namespace sluice {
namespace expr {
namespace {

using enum TypeKind;
using Words = std::vector<std::string_view>;

struct NamedFamily {
  std::string_view name;
  Family (*functions)();
};

constexpr NamedFamily kFamilies[] = {
    {"logic", LogicFunctions},       {"cast", CastFunctions},          {"arithmetic", ArithmeticFunctions},
    {"math", MathFunctions},         {"text", TextFunctions},          {"pattern", PatternFunctions},
    {"encoding", EncodingFunctions}, {"date part", DatePartFunctions}, {"date", DateFunctions},
    {"interval", IntervalFunctions}, {"list", ListFunctions},          {"json", JsonFunctions},
};

// An overload that takes anything loses to one that needs a mild cast.
constexpr int kAnyCost = 10;
constexpr int kGenericCost = 1;

Words Split(std::string_view text, char separator) {
  Words words;
  while (!text.empty()) {
    const size_t size = std::min(text.find(separator), text.size());
    words.push_back(Trim(text.substr(0, size)));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return words;
}

// A row's signature, taken apart.
struct Overload {
  explicit Overload(const Function& row) : function(&row) {
    const size_t open = row.signature.find('(');
    const size_t close = row.signature.find(')');
    names = Split(row.signature.substr(0, open), ' ');
    parameter_text = row.signature.substr(open + 1, close - open - 1);
    variadic = parameter_text.ends_with("...");
    parameters = Split(parameter_text.substr(0, parameter_text.size() - (variadic ? 3 : 0)), ',');
    const std::string_view rest = row.signature.substr(close);
    (rest.starts_with(") =") ? definition : result) = Trim(rest.substr(4));
  }

  std::string_view ParameterAt(size_t index) const { return parameters[std::min(index, parameters.size() - 1)]; }
  bool Takes(size_t count) const { return variadic ? count + 1 >= parameters.size() : count == parameters.size(); }
  std::string Usage(std::string_view name) const { return Format("{}({})", name, parameter_text); }

  const Function* function;
  Words names;
  std::string_view parameter_text;
  Words parameters;
  bool variadic = false;
  std::string_view result;
  std::string_view definition;
};

using Index = std::map<std::string_view, std::vector<Overload>>;

const Index& OverloadsByName() {
  static const Index index = [] {
    Index built;
    for (const NamedFamily& family : kFamilies) {
      for (const Function& function : family.functions()) {
        const Overload overload(function);
        for (const std::string_view name : overload.names) built[name].push_back(overload);
      }
    }
    return built;
  }();
  return index;
}

// What T stands for, if the arguments agree.
std::optional<Type> GenericType(const Overload& overload, std::span<const ExprPtr> arguments) {
  std::vector<ExprPtr> samples;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Type& type = arguments[i]->type;
    if (overload.ParameterAt(i) == "T") samples.push_back(arguments[i]);
    if (overload.ParameterAt(i) != "T[]" || type.is(kNull)) continue;
    if (!type.is(kList)) return std::nullopt;
    samples.push_back(MakeColumn({.type = type.element()}));
  }
  return CommonTypeOf(samples);
}

Type NamedType(std::string_view word, const Type& generic) {
  if (word.starts_with('T')) return word == "T" ? generic : Type::List(generic);
  static const std::map<std::string_view, Type> kCommon = [] {
    std::map<std::string_view, Type> types;
    for (const char* name : {"bool", "int", "bigint", "float", "double", "text", "date", "timestamp", "interval"}) {
      types[name] = ParseType(name, {});
    }
    return types;
  }();
  const auto found = kCommon.find(word);
  return found != kCommon.end() ? found->second : ParseType(word, {});
}

struct Fit {
  Type type;
  int cost = 0;
};

std::optional<Fit> FitArgument(std::string_view parameter, const Expr& argument, const Type& generic) {
  const Type& type = argument.type;
  if (parameter == "any") return Fit{type, kAnyCost};
  if (parameter.starts_with('T')) return Fit{NamedType(parameter, generic), kGenericCost};
  if (parameter == "list" && type.is(kNull)) return Fit{Type::List(type), kAnyCost};
  if (parameter == "list" || parameter == "struct") {
    return type.is(parameter == "list" ? kList : kStruct) ? std::optional(Fit{type}) : std::nullopt;
  }
  Type wanted;
  if (parameter == "decimal") {
    wanted = AsDecimal(type);
  } else if (parameter == "hugeint") {
    wanted = Type::Decimal(kMaxDecimalDigits, 0);
  } else if (parameter == "instant") {
    wanted = type.is(kTimestampTz) ? kTimestampTz : kTimestamp;
  } else {
    wanted = NamedType(parameter, generic);
  }
  const std::optional<int> cost = ImplicitCastCost(argument, wanted);
  return cost ? std::optional(Fit{wanted, *cost}) : std::nullopt;
}

// Sets the parameters and the result, and returns the cost of the casts.
std::optional<int> FitOverload(const Overload& overload, std::span<const ExprPtr> arguments, Resolution& resolution) {
  if (!overload.Takes(arguments.size())) return std::nullopt;
  const std::optional<Type> generic = GenericType(overload, arguments);
  if (!generic) return std::nullopt;
  int cost = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::optional<Fit> fit = FitArgument(overload.ParameterAt(i), *arguments[i], *generic);
    if (!fit) return std::nullopt;
    cost += fit->cost;
    resolution.parameters.push_back(fit->type);
  }
  if (overload.result.starts_with('$')) {
    resolution.result = WithoutOrigin(resolution.parameters[overload.result[1] - '1']);
  } else if (!overload.result.empty() && overload.result != "?") {
    resolution.result = WithoutOrigin(NamedType(overload.result, *generic));
  }
  return cost;
}

bool IsOperator(std::string_view name) { return name[0] < 'a' || name[0] > 'z'; }

[[noreturn]] void FailUnknown(std::string_view name) {
  std::vector<std::string> names = {"count", "sum", "avg", "min", "max", "median", "stddev", "string_agg"};
  for (const auto& entry : OverloadsByName()) {
    if (!IsOperator(entry.first)) names.emplace_back(entry.first);
  }
  const std::string hint = DidYouMean(name, names);
  Throw(ErrorKind::kUsage, "unknown function {}{}", Quoted(name),
        hint.ends_with('?') ? hint : "; `sluice functions` lists them all");
}

[[noreturn]] void FailMismatch(std::string_view name, std::span<const Overload> overloads,
                               std::span<const ExprPtr> arguments) {
  std::vector<std::string> given;
  for (const ExprPtr& argument : arguments) given.push_back(argument->type.ToString());
  if (IsOperator(name)) {
    const bool joins_text = name == "+" && std::ranges::count(given, "text") > 0;
    Throw(ErrorKind::kUsage, "cannot compute {}; add a cast{}", Join(given, Format(" {} ", name)),
          joins_text ? ", or use || to join texts" : "");
  }
  if (name.ends_with("strptime") && !given.empty() && (given[0] == "date" || given[0].starts_with("timestamp"))) {
    Throw(ErrorKind::kUsage,
          "{} parses text, and this is a {} already; declare the column as text to parse it yourself", name, given[0]);
  }
  std::vector<std::string> usages;
  for (const Overload& overload : overloads) usages.push_back(overload.Usage(name));
  Throw(ErrorKind::kUsage, "{} cannot take ({}); it is {}", name, Join(given), Join(usages, " or "));
}

}  // namespace

Resolution Resolve(std::string_view name, std::span<const ExprPtr> arguments) {
  const auto found = OverloadsByName().find(name);
  if (found == OverloadsByName().end()) FailUnknown(name);
  Resolution best;
  int best_cost = 0;
  for (const Overload& overload : found->second) {
    Resolution candidate{overload.function, overload.names[0], overload.definition};
    const std::optional<int> cost = FitOverload(overload, arguments, candidate);
    if (!cost || (best.function != nullptr && *cost >= best_cost)) continue;
    best = std::move(candidate);
    best_cost = *cost;
    if (best_cost == 0) break;
  }
  if (best.function == nullptr) FailMismatch(name, found->second, arguments);
  return best;
}

const Function& FunctionOf(const Expr& call) {
  const auto found = OverloadsByName().find(call.name);
  if (found != OverloadsByName().end() && found->second.size() == 1) return *found->second[0].function;
  return *Resolve(call.name, call.arguments).function;
}

const Value& ConstantArgument(const Expr& call, size_t index, std::string_view what) {
  const Expr& argument = *call.arguments[index];
  if (!IsLiteral(argument) || argument.literal.is_null) {
    Throw(ErrorKind::kUsage, "{} needs a constant as its {}", call.name, what);
  }
  return argument.literal;
}

}  // namespace expr

std::vector<FunctionHelp> DescribeFunctions() {
  std::vector<FunctionHelp> listed;
  for (const expr::NamedFamily& family : expr::kFamilies) {
    for (const expr::Function& function : family.functions()) {
      if (function.help.empty()) continue;
      const expr::Overload overload(function);
      listed.push_back({family.name,
                        {overload.names.begin(), overload.names.end()},
                        overload.Usage(overload.names[0]),
                        function.help});
    }
  }
  return listed;
}

}  // namespace sluice
