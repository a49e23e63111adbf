// The arithmetic operators on numbers.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "common/expr/binder.h"
#include "common/expr/kernel.h"

namespace sluice::expr {
namespace {

// No type holds this, so the writer reports the overflow with the type's name.
constexpr Int128 kTooLarge = ~UInt128{0} >> 1;

[[noreturn]] void FailDivision() { FailRow("division by zero"); }

Int128 Add(Int128 left, Int128 right) { return __builtin_add_overflow(left, right, &left) ? kTooLarge : left; }
Int128 Subtract(Int128 left, Int128 right) { return __builtin_sub_overflow(left, right, &left) ? kTooLarge : left; }
Int128 Multiply(Int128 left, Int128 right) { return __builtin_mul_overflow(left, right, &left) ? kTooLarge : left; }
Int128 Negate(Int128 value) { return -value; }
Int128 Absolute(Int128 value) { return value < 0 ? -value : value; }

template <typename Operation>
Int128 Divided(Int128 left, Int128 right) {
  if (right == 0) FailDivision();
  if (!FitsInt64(left) || !FitsInt64(right) || right == -1) return Operation()(left, right);
  return Operation()(static_cast<int64_t>(left), static_cast<int64_t>(right));
}

// The first loop has no branches. The second runs only if some result is not finite, to tell which of those are errors.
template <typename Real, typename Operation>
Column RealOperator(Call& call) {
  using Bits = std::conditional_t<std::is_same_v<Real, float>, uint32_t, uint64_t>;
  Column result = call.NewResult();
  const Real* left = call[0].data<Real>();
  const Real* right = call[1].data<Real>();
  Real* __restrict out = result.data<Real>();
  Bits suspect = 0;
  for (size_t row = 0, rows = call.rows(); row < rows; ++row) {
    out[row] = Operation()(left[row], right[row]);
    suspect |= std::bit_cast<Bits>(out[row] * 0);  // NaN unless finite, and otherwise at most a sign.
  }
  if (static_cast<Bits>(suspect << 1) == 0) return result;
  for (size_t row = 0; row < call.rows(); ++row) {
    if (std::isfinite(out[row]) || result.IsNull(row)) continue;
    if (std::is_same_v<Operation, std::divides<>> && right[row] == 0) {
      call.Fail(row, "division by zero");
    } else if (std::isfinite(left[row]) && std::isfinite(right[row])) {
      call.Fail(row, OverflowReason(call.type()));
    }
  }
  return result;
}

template <typename Real>
Real RealRemainder(Real left, Real right) {
  if (right == 0) FailDivision();
  return std::fmod(left, right);
}

template <typename Real>
Real RealNegate(Real value) noexcept {
  return -value;
}

template <typename Real>
Real RealAbsolute(Real value) noexcept {
  return std::abs(value);
}

template <typename Operation>
Int128 Bitwise(Int128 left, Int128 right) {
  return Operation()(left, right);
}

Int128 BitNot(Int128 value) { return ~value; }

Int128 ShiftLeft(Int128 value, Int128 bits) {
  if (value < 0 || bits < 0) FailRow("<< cannot take a negative number");
  return value == 0 ? 0 : bits >= 64 ? kTooLarge : value << bits;
}

template <typename T>
T ShiftRight(T value, T bits) noexcept {
  return bits < 0 || bits > std::numeric_limits<T>::digits ? 0 : value >> bits;
}

template <typename T>
int32_t BitCount(T value) noexcept {
  return std::popcount(static_cast<std::make_unsigned_t<T>>(value));
}

// Two decimals that fit 64 bits give one that does, unless `may_widen`; a value past 18 digits is then an overflow.
Type ResultDecimal(const Expr& call, int precision, int scale, bool may_widen) {
  const int widest = std::max(call.arguments[0]->type.precision(), call.arguments[1]->type.precision());
  const int limit = widest <= kMaxShortDecimalDigits && !may_widen ? kMaxShortDecimalDigits : kMaxDecimalDigits;
  return Type::Decimal(std::min(precision, limit), scale);
}

void Align(Expr& call, int carry_digits) {
  const Type common = *CommonType(call.arguments[0]->type, call.arguments[1]->type);
  call.type = ResultDecimal(call, common.precision() + carry_digits, common.scale(), carry_digits == 0);
  for (ExprPtr& operand : call.arguments) {
    if (operand->type.scale() != call.type.scale()) operand = MakeCast(operand, call.type);
  }
}

void DecimalSum(Expr& call) { Align(call, 1); }
void DecimalRemainder(Expr& call) { Align(call, 0); }

void DecimalProduct(Expr& call) {
  const Type& left = call.arguments[0]->type;
  const Type& right = call.arguments[1]->type;
  const int scale = left.scale() + right.scale();
  if (scale > kMaxDecimalDigits) {
    Throw(ErrorKind::kUsage, "this product has {} decimal places, and at most {} fit; round or cast an operand", scale,
          kMaxDecimalDigits);
  }
  call.type = ResultDecimal(call, left.precision() + right.precision(), scale, scale >= kMaxShortDecimalDigits);
}

bool DivisorMayFail(const Expr& call) {
  const Expr& divisor = *call.arguments[1];
  return !IsLiteral(divisor) || (divisor.literal.real == 0 && divisor.literal.integer == 0) ||
         divisor.literal.integer == -1;
}

// On the magnitude of a finite value.
double RealBound(const Expr& value) {
  if (IsLiteral(value)) return std::abs(value.literal.real);
  if (IsCall(value, "cast") && IsExact(value.arguments[0]->type)) {
    return static_cast<double>(LimitOf(value.arguments[0]->type)) + 1;
  }
  return value.type.is(TypeKind::kFloat) ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

bool RealMayFail(const Expr& call) {
  const double left = RealBound(*call.arguments[0]);
  const double right = RealBound(*call.arguments[1]);
  if (call.name == "/") return !IsLiteral(*call.arguments[1]) || !(left / right <= RealBound(call));
  return !((call.name == "*" ? left * right : left + right) <= RealBound(call));
}

constexpr Kernel kQuotient = kPerRow<Divided<std::divides<>>>;
constexpr Kernel kRemainder = kPerRow<Divided<std::modulus<>>>;

// clang-format off
constexpr Function kFunctions[] = {
    {"+ add(int, int) -> int", "sum; also of a date and days, or a moment and an interval",
     kPerRow<Add>, 0.4, MayOverflow, kInjective},
    {"+ add(bigint, bigint) -> bigint", "", kPerRow<Add>, 0.4, MayOverflow, kInjective},
    {"+ add(decimal, decimal) -> ?", "", kPerRow<Add>, 0.4, MayOverflow, kInjective, DecimalSum},
    {"+ add(double, double) -> double", "", {RealOperator<double, std::plus<>>}, 0.3, RealMayFail},
    {"+ add(float, float) -> float", "", {RealOperator<float, std::plus<>>}, 0.3, RealMayFail},
    {"- subtract(int, int) -> int", "difference; of two dates in days, of two timestamps an interval",
     kPerRow<Subtract>, 0.4, MayOverflow, kInjective},
    {"- subtract(bigint, bigint) -> bigint", "", kPerRow<Subtract>, 0.4, MayOverflow, kInjective},
    {"- subtract(decimal, decimal) -> ?", "", kPerRow<Subtract>, 0.4, MayOverflow, kInjective, DecimalSum},
    {"- subtract(double, double) -> double", "", {RealOperator<double, std::minus<>>}, 0.3, RealMayFail},
    {"- subtract(float, float) -> float", "", {RealOperator<float, std::minus<>>}, 0.3, RealMayFail},
    {"* multiply(int, int) -> int", "product", kPerRow<Multiply>, 0.4, MayOverflow},
    {"* multiply(bigint, bigint) -> bigint", "", kPerRow<Multiply>, 0.4, MayOverflow},
    {"* multiply(decimal, decimal) -> ?", "", kPerRow<Multiply>, 0.4, MayOverflow, kStrict, DecimalProduct},
    {"* multiply(double, double) -> double", "", {RealOperator<double, std::multiplies<>>}, 0.3, RealMayFail},
    {"* multiply(float, float) -> float", "", {RealOperator<float, std::multiplies<>>}, 0.3, RealMayFail},
    {"/(double, double) -> double", "quotient, never whole", {RealOperator<double, std::divides<>>}, 0.6, RealMayFail},
    {"/(float, float) -> float", "", {RealOperator<float, std::divides<>>}, 0.6, RealMayFail},
    {"// divide(int, int) -> int", "quotient of integers, toward zero", kQuotient, 2, DivisorMayFail},
    {"// divide(bigint, bigint) -> bigint", "", kQuotient, 2, DivisorMayFail},
    {"// divide(hugeint, hugeint) -> hugeint", "", kQuotient, 2, DivisorMayFail},
    {"// divide(double, double) = $1 / $2"},
    {"// divide(float, float) = $1 / $2"},
    {"% mod(int, int) -> int", "remainder, with the sign of the first", kRemainder, 2, DivisorMayFail},
    {"% mod(bigint, bigint) -> bigint", "", kRemainder, 2, DivisorMayFail},
    {"% mod(decimal, decimal) -> ?", "", kRemainder, 2, DivisorMayFail, kStrict, DecimalRemainder},
    {"% mod(double, double) -> double", "", kPerRow<RealRemainder<double>>, 8, DivisorMayFail},
    {"% mod(float, float) -> float", "", kPerRow<RealRemainder<float>>, 8, DivisorMayFail},
    {"negate(int) -> int", "-x", kPerRow<Negate>, 0.4, MayOverflow, kInjective},
    {"negate(bigint) -> bigint", "", kPerRow<Negate>, 0.4, MayOverflow, kInjective},
    {"negate(decimal) -> $1", "", kPerRow<Negate>, 0.4, kNeverFails, kInjective},
    {"negate(double) -> double", "", kPerRow<RealNegate<double>>, 0.2, kNeverFails, kInjective},
    {"negate(float) -> float", "", kPerRow<RealNegate<float>>, 0.2, kNeverFails, kInjective},
    {"abs(int) -> int", "absolute value", kPerRow<Absolute>, 1, MayFail},
    {"abs(bigint) -> bigint", "", kPerRow<Absolute>, 1, MayFail},
    {"abs(decimal) -> $1", "", kPerRow<Absolute>, 1},
    {"abs(double) -> double", "", kPerRow<RealAbsolute<double>>, 0.2},
    {"abs(float) -> float", "", kPerRow<RealAbsolute<float>>, 0.2},
    {"&(int, int) -> int", "bitwise and", kPerRow<Bitwise<std::bit_and<>>>, 1},
    {"&(bigint, bigint) -> bigint", "", kPerRow<Bitwise<std::bit_and<>>>, 1},
    {"|(int, int) -> int", "bitwise or", kPerRow<Bitwise<std::bit_or<>>>, 1},
    {"|(bigint, bigint) -> bigint", "", kPerRow<Bitwise<std::bit_or<>>>, 1},
    {"xor(int, int) -> int", "bitwise exclusive or", kPerRow<Bitwise<std::bit_xor<>>>, 1},
    {"xor(bigint, bigint) -> bigint", "", kPerRow<Bitwise<std::bit_xor<>>>, 1},
    {"bit_not(int) -> int", "~x: every bit flipped", kPerRow<BitNot>, 1},
    {"bit_not(bigint) -> bigint", "", kPerRow<BitNot>, 1},
    {"<<(int, int) -> int", "shift left", kPerRow<ShiftLeft>, 1, MayFail},
    {"<<(bigint, bigint) -> bigint", "", kPerRow<ShiftLeft>, 1, MayFail},
    {">>(int, int) -> int", "shift right", kPerRow<ShiftRight<int32_t>>, 1},
    {">>(bigint, bigint) -> bigint", "", kPerRow<ShiftRight<int64_t>>, 1},
    {"bit_count(int) -> int", "the number of bits that are set", kPerRow<BitCount<int32_t>>, 1},
    {"bit_count(bigint) -> int", "", kPerRow<BitCount<int64_t>>, 1},
};
// clang-format on

}  // namespace

Family ArithmeticFunctions() { return kFunctions; }

}  // namespace sluice::expr
