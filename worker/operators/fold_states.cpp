#include "worker/operators/fold_states.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/plan/partial_layout.h"

namespace sluice::exec {
namespace {

using Kind = FoldGoal::Kind;

static_assert(sizeof(ExactSum) == 24 && sizeof(WideSum) == 32 && sizeof(RealSum) == kRealSumColumns * 8);

struct FoldName {
  std::string_view function;
  Kind kind;
  bool of_sample = false;
};

constexpr FoldName kFolds[] = {
    {"count", Kind::kCount},
    {"count_if", Kind::kCountIf},
    {"sum", Kind::kSum},
    {"avg", Kind::kAverage},
    {"var_samp", Kind::kVariance, true},
    {"var_pop", Kind::kVariance},
    {"stddev_samp", Kind::kDeviation, true},
    {"stddev_pop", Kind::kDeviation},
};

bool AppendNull(ColumnBuilder& results) {
  results.AppendNull();
  return true;
}

bool AppendFinite(double value, ColumnBuilder& results) {
  if (std::isfinite(value)) results.Append(value);
  return std::isfinite(value);
}

// The bins as one number, in units of the lowest: a double that is rounded once, and a power of two.
std::pair<double, int> Combine(Int128 high, Int128 middle, Int128 low) {
  middle += low >> 64;
  high += middle >> 64;
  UInt128 rest = UInt128{static_cast<uint64_t>(middle)} << 64 | static_cast<uint64_t>(low);
  const bool negative = high < 0;
  if (negative) {
    high = -high - (rest != 0 ? 1 : 0);
    rest = -rest;
  }
  int exponent = 0;
  // The lowest bit remembers whether any were lost, which settles ties in the rounding.
  for (; high != 0; high >>= 1, ++exponent) rest = static_cast<UInt128>(high) << 127 | rest >> 1 | (rest & 1);
  const auto magnitude = static_cast<double>(rest);
  return {negative ? -magnitude : magnitude, exponent};
}

}  // namespace

bool FoldGoal::Choose(const AggregateCall& call) {
  for (const FoldName& fold : kFolds) {
    if (fold.function != call.function) continue;
    kind = fold.kind;
    of_sample = fold.of_sample;
    return true;
  }
  return false;
}

bool Count::Append(const FoldGoal& /*goal*/, ColumnBuilder& results) const {
  results.Append(count);
  return true;
}

bool ExactSum::Append(const FoldGoal& goal, ColumnBuilder& results) const {
  return WideSum{sum, count, 0}.Append(goal, results);
}

bool WideSum::Append(const FoldGoal& goal, ColumnBuilder& results) const {
  if (count == 0) return AppendNull(results);
  if (goal.kind == Kind::kAverage) {
    const long double total = static_cast<long double>(sum) + static_cast<long double>(wraps) * 0x1p128L;
    const long double divisor = static_cast<long double>(count) * static_cast<long double>(PowerOfTen(goal.scale));
    results.Append(static_cast<double>(total / divisor));
  } else if (goal.kind == Kind::kCountIf) {
    results.Append(static_cast<int64_t>(sum));
  } else {
    const Int128 limit = PowerOfTen(kMaxDecimalDigits);
    if (wraps != 0 || sum >= limit || sum <= -limit) return false;
    results.Append(Int128{sum});
  }
  return true;
}

void RealSum::RaiseTop(uint32_t bin) {
  const uint32_t rise = bin - top;
  for (uint32_t i = kBins; i-- > 0;) bins[i] = i >= rise ? bins[i - rise] : 0;
  top = bin;
}

void RealSum::Merge(const RealSum& other) {
  if (other.top > top) RaiseTop(other.top);
  for (uint32_t i = top - other.top; i < kBins; ++i) bins[i] += other.bins[i - (top - other.top)];
  count += other.count;
  specials |= other.specials;
}

bool RealSum::Append(const FoldGoal& goal, ColumnBuilder& results) const {
  if (count == 0) return AppendNull(results);
  if (specials != 0) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const double infinity = specials == kPositiveInfinity ? kInfinity : -kInfinity;
    results.Append(specials == kNan ? std::numeric_limits<double>::quiet_NaN() : infinity);
    return true;
  }
  const auto [units, exponent] = Combine(bins[0], bins[1], bins[2]);
  const double divisor = goal.kind == Kind::kAverage ? static_cast<double>(count) : 1;
  return AppendFinite(std::ldexp(units / divisor, exponent + (static_cast<int>(top) - 2) * 64 - 1074), results);
}

void Moments::Merge(const Moments& other) {
  if (other.count == 0) return;
  const double distance = other.mean - mean;
  const double share = other.count / (count + other.count);
  squares += other.squares + distance * count * share * distance;
  mean += distance * share;
  count += other.count;
}

bool Moments::Append(const FoldGoal& goal, ColumnBuilder& results) const {
  const double freedom = count - (goal.of_sample ? 1 : 0);
  if (freedom < 1) return AppendNull(results);
  return AppendFinite(goal.kind == Kind::kDeviation ? std::sqrt(squares / freedom) : squares / freedom, results);
}

}  // namespace sluice::exec
