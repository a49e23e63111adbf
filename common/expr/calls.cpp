// Builds bound calls and casts: the second half of binder.h.
#include <algorithm>

#include "common/base/strings.h"
#include "common/expr/binder.h"
#include "common/expr/cast.h"
#include "common/expr/catalog.h"
#include "common/expr/coercion.h"
#include "common/expr/evaluator.h"
#include "common/expr/exact.h"

namespace sluice {
namespace {

using expr::IsLiteral;

bool IsNullLiteral(const ExprPtr& value) { return IsLiteral(*value) && value->literal.is_null; }

// A constant that fails stays a call, so that only the rows that reach it fail.
ExprPtr Fold(Expr node) {
  ExprPtr call = std::make_shared<const Expr>(std::move(node));
  if (call->kind != Expr::Kind::kCall) return call;
  const expr::Function& function = expr::FunctionOf(*call);
  if ((function.flags & expr::kSeesNulls) == 0 && std::ranges::any_of(call->arguments, IsNullLiteral)) {
    return MakeLiteral(Value::Null(call->type));
  }
  if (function.kernel.check_patterns != nullptr) function.kernel.check_patterns(*call);
  const auto is_constant = [](const ExprPtr& argument) { return IsLiteral(*argument); };
  if ((function.flags & expr::kRandom) != 0 || !std::ranges::all_of(call->arguments, is_constant)) return call;
  RowErrors errors;
  const Column result = Evaluator(call, {}).Evaluate({.rows = 1}, errors);
  return errors.empty() ? MakeLiteral(Value::At(result, 0)) : call;
}

ExprPtr Expand(std::string_view name, std::string_view definition, std::span<const ExprPtr> arguments) {
  std::vector<int> uses(arguments.size());
  const auto argument_of = [&](const Syntax& node) -> ExprPtr {
    if (node.kind != Syntax::Kind::kParameter) return nullptr;
    const size_t index = node.name[0] - '1';
    if (++uses[index] == 2) expr::CheckRepeatable(*arguments[index], name);
    return arguments[index];
  };
  try {
    return Bind(*ParseExpression(definition, {}), {.intercept = argument_of});
  } catch (const Mistake& mistake) {
    throw Error(ErrorKind::kUsage, mistake.what());  // The caller knows the place.
  }
}

ExprPtr CastAs(std::string_view function, ExprPtr value, const Type& type) {
  if (value->type == type && value->type.origin() == type.origin()) return value;
  if (!expr::CanCast(value->type, type)) {
    Throw(ErrorKind::kUsage, "cannot cast {} to {}", value->type.ToString(), type.ToString());
  }
  // A step that only widens a number adds nothing.
  if (expr::IsCall(*value, "cast") && expr::IsExact(type) && expr::HoldsAllOf(value->type, value->arguments[0]->type)) {
    return CastAs(function, value->arguments[0], type);
  }
  return Fold({.kind = Expr::Kind::kCall, .type = type, .name{function}, .arguments{std::move(value)}});
}

}  // namespace

void expr::CheckRepeatable(const Expr& argument, std::string_view function) {
  CheckSize(argument);
  if (TraitsOf(argument).deterministic) return;
  Throw(ErrorKind::kUsage, "{} reads its random argument more than once; derive that as a column first", function);
}

ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> arguments) {
  const expr::Resolution resolution = expr::Resolve(name, arguments);
  for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = expr::Coerce(arguments[i], resolution.parameters[i]);
  if (!resolution.definition.empty()) return Expand(name, resolution.definition, arguments);
  Expr call{
      .kind = Expr::Kind::kCall, .type = resolution.result, .name{resolution.name}, .arguments = std::move(arguments)};
  if (resolution.function->refine != nullptr) resolution.function->refine(call);
  return Fold(std::move(call));
}

ExprPtr MakeCast(ExprPtr value, const Type& type) { return CastAs("cast", std::move(value), type); }

ExprPtr MakeTryCast(ExprPtr value, const Type& type) { return CastAs("try_cast", std::move(value), type); }

ExprPtr MakeCast(ExprPtr value, const Type& type, std::string_view date_format) {
  using enum TypeKind;
  if (date_format.empty()) return MakeCast(std::move(value), type);
  const ExprPtr pattern = MakeLiteral(Value::OfText(std::string(date_format)));
  if (type.is(kText)) return MakeCall("strftime", {std::move(value), pattern});
  if (!type.is(kDate) && !type.is(kTime) && !type.is(kTimestamp) && !type.is(kTimestampTz) && !type.is(kTimestampNs)) {
    Throw(ErrorKind::kUsage, "a format is for a date, a time or a timestamp, not for {}", type.ToString());
  }
  // 20250403 is read as a number.
  return MakeCast(MakeCall("strptime", {MakeCast(std::move(value), kText), pattern}), type);
}

ExprPtr MakeAnd(std::vector<ExprPtr> operands) {
  if (operands.empty()) return MakeLiteral(Value::Bool(true));
  return MakeCall("and", std::move(operands));
}

}  // namespace sluice
