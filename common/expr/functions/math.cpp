// Rounding, powers and trigonometry.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/expr/kernel.h"

namespace sluice::expr {
namespace {

enum class Rounding : uint8_t { kNearest, kTowardZero, kDown, kUp };

// The same as std::round and its kin, which without SSE4 are calls.
template <Rounding kRounding>
double Whole(double value) noexcept {
  if (!(std::abs(value) < 0x1p52)) return value;
  double whole = static_cast<double>(static_cast<int64_t>(value));
  if (kRounding == Rounding::kNearest) whole += std::copysign(std::abs(value - whole) >= 0.5, value);
  if (kRounding == Rounding::kDown) whole -= whole > value;
  if (kRounding == Rounding::kUp) whole += whole < value;
  return std::copysign(whole, value);
}

double TenToThe(uint64_t exponent) {
  constexpr double kExact[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  return exponent < std::size(kExact) ? kExact[exponent] : std::pow(10.0, static_cast<double>(exponent));
}

template <double (*kWhole)(double)>
double ToPlaces(double value, int64_t places) {
  const double factor = TenToThe(Magnitude(places));
  const double result = places < 0 ? kWhole(value / factor) * factor : kWhole(value * factor) / factor;
  return std::isfinite(result) ? result : places < 0 && std::isfinite(value) ? 0 : value;
}

double WholeToEven(double value) { return std::rint(value); }

// The result has the scale `places`, but none below 0 or above the value's own.
template <Rounding kRounding>
Int128 ExactToPlaces(Decimal value, int64_t places) {
  if (places >= value.scale) return value.unscaled;
  if (places < value.scale - kMaxDecimalDigits) return 0;
  const Int128 unit = PowerOfTen(static_cast<int>(value.scale - places));
  const Int128 tens = PowerOfTen(places < 0 ? static_cast<int>(-places) : 0);
  if (kRounding == Rounding::kNearest) return DivideRounded(value.unscaled, unit) * tens;
  const bool narrow = FitsInt64(value.unscaled) && FitsInt64(unit);
  const Int128 whole =
      narrow ? static_cast<int64_t>(value.unscaled) / static_cast<int64_t>(unit) : value.unscaled / unit;
  const Int128 rest = value.unscaled - whole * unit;
  return (whole - (kRounding == Rounding::kDown && rest < 0) + (kRounding == Rounding::kUp && rest > 0)) * tens;
}

template <Rounding kRounding>
Int128 ExactWhole(Decimal value) {
  return ExactToPlaces<kRounding>(value, 0);
}

void WithPlaces(Expr& call) {
  const Int128 places = call.arguments.size() == 1 ? 0 : ConstantArgument(call, 1, "number of places").integer;
  call.type = Type::Decimal(call.type.precision(), static_cast<int>(std::clamp<Int128>(places, 0, call.type.scale())));
}

bool MayRoundPastLimit(const Expr& call) {
  return !IsLiteral(*call.arguments[1]) || call.arguments[1]->literal.integer < 0;
}

int32_t Sign(double value) noexcept { return (value > 0) - (value < 0); }
bool IsNan(double value) noexcept { return std::isnan(value); }
bool IsInfinite(double value) noexcept { return std::isinf(value); }
bool IsFinite(double value) noexcept { return std::isfinite(value); }

// From finite arguments, a result that is not finite is an error.
double Checked(double result, double argument, double other_argument = 0) {
  if (std::isfinite(result) || !std::isfinite(argument) || !std::isfinite(other_argument)) return result;
  if (std::isinf(result)) FailOverflow(TypeKind::kDouble);
  FailRow("the function is not defined for {}", argument);
}

template <double (*kFunction)(double)>
double Real(double value) {
  return Checked(kFunction(value), value);
}

template <double (*kFunction)(double)>
double Logarithm(double value) {
  if (value <= 0) FailRow("there is no logarithm of {}", value);
  return kFunction(value);
}

double SquareRoot(double value) {
  if (value < 0) FailRow("there is no square root of {}", value);
  return std::sqrt(value);
}

double Power(double base, double exponent) {
  if (base == 0 && exponent < 0) FailRow("division by zero");
  return Checked(std::pow(base, exponent), base, exponent);
}

double Angle(double y, double x) { return std::atan2(y, x); }

Int128 GreatestDivisor(int64_t left, int64_t right) {
  return std::gcd(static_cast<uint64_t>(Magnitude(left)), static_cast<uint64_t>(Magnitude(right)));
}

Int128 LeastMultiple(int64_t left, int64_t right) {
  return left == 0 ? 0 : static_cast<Int128>(Magnitude(Int128{left} * right)) / GreatestDivisor(left, right);
}

Int128 Factorial(int64_t number) {
  Int128 product = 1;
  for (int64_t factor = 2; factor <= number; ++factor) {
    if (__builtin_mul_overflow(product, factor, &product)) FailOverflow(Type::Decimal(kMaxDecimalDigits, 0));
  }
  return product;
}

using enum Rounding;

// clang-format off
constexpr Function kFunctions[] = {
    {"round(double, bigint) -> double", "to n places (or 0), with halves away from zero",
     kPerRow<ToPlaces<Whole<kNearest>>>, 2},
    {"round(float, bigint) = round($1::double, $2)::float"},
    {"round(int, bigint) -> int", "", kPerRow<ExactToPlaces<kNearest>>, 2, MayRoundPastLimit},
    {"round(bigint, bigint) -> bigint", "", kPerRow<ExactToPlaces<kNearest>>, 2, MayRoundPastLimit},
    {"round(decimal, bigint) -> $1", "", kPerRow<ExactToPlaces<kNearest>>, 3, MayRoundPastLimit, kStrict, WithPlaces},
    {"round(any) = round($1, 0)"},
    {"round_even roundbankers(double, bigint) -> double", "the same, with halves to the even neighbour",
     kPerRow<ToPlaces<WholeToEven>>, 3},
    {"trunc truncate(double, bigint) -> double", "to n places (or 0), toward zero",
     kPerRow<ToPlaces<Whole<kTowardZero>>>, 2},
    {"trunc truncate(float, bigint) = trunc($1::double, $2)::float"},
    {"trunc truncate(int, bigint) -> int", "", kPerRow<ExactToPlaces<kTowardZero>>, 2},
    {"trunc truncate(bigint, bigint) -> bigint", "", kPerRow<ExactToPlaces<kTowardZero>>, 2},
    {"trunc truncate(decimal, bigint) -> $1", "",
     kPerRow<ExactToPlaces<kTowardZero>>, 3, kNeverFails, kStrict, WithPlaces},
    {"trunc truncate(any) = trunc($1, 0)"},
    {"floor(double) -> double", "the whole number at or below", kPerRow<Whole<kDown>>, 1},
    {"floor(float) = floor($1::double)::float"},
    {"floor(bigint) = $1::double"},
    {"floor(decimal) -> $1", "", kPerRow<ExactWhole<kDown>>, 3, kNeverFails, kStrict, WithPlaces},
    {"ceil ceiling(double) -> double", "the whole number at or above", kPerRow<Whole<kUp>>, 1},
    {"ceil ceiling(float) = ceil($1::double)::float"},
    {"ceil ceiling(bigint) = $1::double"},
    {"ceil ceiling(decimal) -> $1", "", kPerRow<ExactWhole<kUp>>, 3, kNeverFails, kStrict, WithPlaces},
    {"even(double) = sign($1) * ceil(abs($1) / 2) * 2", "the next even number away from zero"},
    {"sign(double) -> int", "-1, 0 or 1", kPerRow<Sign>, 0.5},
    {"fdiv(double, double) = floor($1 / $2)", "the quotient, rounded down"},
    {"fmod(double, double) = $1 - $2 * floor($1 / $2)", "the remainder, with the sign of the second"},
    {"isnan(double) -> bool", "whether it is NaN", kPerRow<IsNan>, 0.3},
    {"isinf(double) -> bool", "whether it is infinite", kPerRow<IsInfinite>, 0.3},
    {"isfinite(double) -> bool", "whether it is neither", kPerRow<IsFinite>, 0.3},
    {"pow power(double, double) -> double", "x ^ y, or x ** y", kPerRow<Power>, 12, MayFail},
    {"sqrt(double) -> double", "square root", kPerRow<SquareRoot>, 2, MayFail},
    {"cbrt(double) -> double", "cube root", kPerRow<Real<std::cbrt>>, 12},
    {"exp(double) -> double", "e to the power", kPerRow<Real<std::exp>>, 5, MayFail},
    {"ln(double) -> double", "natural logarithm", kPerRow<Logarithm<std::log>>, 5, MayFail},
    {"log10 log(double) -> double", "logarithm to base 10", kPerRow<Logarithm<std::log10>>, 8, MayFail},
    {"log2(double) -> double", "logarithm to base 2", kPerRow<Logarithm<std::log2>>, 5, MayFail},
    {"log(double, double) = log10($2) / log10($1)", "logarithm of the second to the base of the first"},
    {"pi() = 3.141592653589793e0", "3.14159..."},
    {"degrees(double) = $1 * (180 / pi())", "radians to degrees"},
    {"radians(double) = $1 * (pi() / 180)", "degrees to radians"},
    {"sin(double) -> double", "sine", kPerRow<Real<std::sin>>, 12},
    {"cos(double) -> double", "cosine", kPerRow<Real<std::cos>>, 12},
    {"tan(double) -> double", "tangent", kPerRow<Real<std::tan>>, 15},
    {"cot(double) = 1 / tan($1)", "cotangent"},
    {"asin(double) -> double", "arc sine", kPerRow<Real<std::asin>>, 12, MayFail},
    {"acos(double) -> double", "arc cosine", kPerRow<Real<std::acos>>, 12, MayFail},
    {"atan(double) -> double", "arc tangent", kPerRow<Real<std::atan>>, 12},
    {"atan2(double, double) -> double", "the angle of (y, x)", kPerRow<Angle>, 20},
    {"sinh(double) -> double", "hyperbolic sine", kPerRow<Real<std::sinh>>, 12, MayFail},
    {"cosh(double) -> double", "hyperbolic cosine", kPerRow<Real<std::cosh>>, 12, MayFail},
    {"tanh(double) -> double", "hyperbolic tangent", kPerRow<Real<std::tanh>>, 12},
    {"gcd greatest_common_divisor(bigint, bigint) -> bigint", "greatest common divisor",
     kPerRow<GreatestDivisor>, 15, MayFail},
    {"lcm least_common_multiple(bigint, bigint) -> bigint", "least common multiple", kPerRow<LeastMultiple>, 20, MayFail},
    {"factorial(bigint) -> hugeint", "n!", kPerRow<Factorial>, 20, MayFail},
};
// clang-format on

}  // namespace

Family MathFunctions() { return kFunctions; }

}  // namespace sluice::expr
