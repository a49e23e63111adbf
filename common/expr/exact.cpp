#include "common/expr/exact.h"

#include <algorithm>
#include <limits>

#include "common/base/error.h"
#include "common/expr/function.h"

namespace sluice::expr {
namespace {

constexpr UInt128 kUnbounded = ~UInt128{0};

UInt128 StaticBound(const Expr& expr, int levels);

UInt128 StepBound(const Expr& call, const ExactStep& step, int levels) {
  const UInt128 right = call.arguments.size() > 1 ? StaticBound(*call.arguments[1], levels) : 0;
  return step.Bound(StaticBound(*call.arguments[0], levels), right);
}

// Looks only some levels down, so that asking at every node of a long sum stays cheap.
UInt128 StaticBound(const Expr& expr, int levels) {
  if (IsLiteral(expr)) return Magnitude(expr.literal.integer);
  const UInt128 limit = static_cast<UInt128>(LimitOf(expr.type)) + expr.type.is_integer();
  const std::optional<ExactStep> step = levels > 0 ? ExactStepOf(expr) : std::nullopt;
  return step ? std::min(limit, StepBound(expr, *step, levels - 1)) : limit;
}

}  // namespace

Int128 LimitOf(const Type& type) {
  if (type.is(TypeKind::kDecimal)) return PowerOfTen(type.precision()) - 1;
  return type.is(TypeKind::kInt) ? std::numeric_limits<int32_t>::max() : std::numeric_limits<int64_t>::max();
}

bool HoldsAllOf(const Type& wide, const Type& narrow) {
  if (!IsExact(wide) || !IsExact(narrow) || wide.scale() < narrow.scale()) return false;
  return LimitOf(wide) / PowerOfTen(wide.scale() - narrow.scale()) >= LimitOf(narrow);
}

Int128 DivideRounded(Int128 value, Int128 divisor) {
  const UInt128 shifted = Magnitude(value) + static_cast<UInt128>(divisor) / 2;
  const bool narrow = (shifted | divisor) >> 64 == 0;
  const auto quotient =
      static_cast<Int128>(narrow ? static_cast<uint64_t>(shifted) / static_cast<uint64_t>(divisor) : shifted / divisor);
  return value < 0 ? -quotient : quotient;
}

void FailOverflow(const Type& type) { throw Error(ErrorKind::kFailed, OverflowReason(type)); }

std::string OverflowReason(const Type& type) {
  return Format("overflow: the result does not fit {}{}", type.ToString(),
                type.is_numeric() && !type.is(TypeKind::kDouble) ? "; cast an operand to a wider type" : "");
}

UInt128 ExactStep::Bound(UInt128 left, UInt128 right) const {
  UInt128 bound = 0;
  if (kind == Kind::kAdd || kind == Kind::kSubtract) {
    return __builtin_add_overflow(left, right, &bound) ? kUnbounded : bound;
  }
  return __builtin_mul_overflow(left, kind == Kind::kScale ? Magnitude(factor) : right, &bound) ? kUnbounded : bound;
}

std::optional<ExactStep> ExactStepOf(const Expr& expr) {
  const auto is_exact = [](const ExprPtr& argument) { return IsExact(argument->type); };
  if (expr.kind != Expr::Kind::kCall || !IsExact(expr.type) || !std::ranges::all_of(expr.arguments, is_exact)) {
    return std::nullopt;
  }
  if (expr.name == "+") return ExactStep{ExactStep::Kind::kAdd};
  if (expr.name == "-") return ExactStep{ExactStep::Kind::kSubtract};
  if (expr.name == "*") return ExactStep{ExactStep::Kind::kMultiply};
  if (expr.name == "negate") return ExactStep{.factor = -1};
  if (expr.name != "cast" || expr.type.scale() < expr.arguments[0]->type.scale()) return std::nullopt;
  return ExactStep{.factor = PowerOfTen(expr.type.scale() - expr.arguments[0]->type.scale())};
}

bool MayOverflow(const Expr& call) {
  constexpr int kLevels = 8;
  const std::optional<ExactStep> step = ExactStepOf(call);
  return !step || StepBound(call, *step, kLevels) > static_cast<UInt128>(LimitOf(call.type));
}

}  // namespace sluice::expr
