// The running states of counts, sums and variances. They have Add for a value, Merge for another state, and Append to
// give the result. A state that is split into phases has the same bytes as its PartialLayout.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "common/data/column_builder.h"
#include "common/expr/expr.h"

namespace sluice::exec {

// Which result a state is to give.
struct FoldGoal {
  enum class Kind : uint8_t { kCount, kCountIf, kSum, kAverage, kVariance, kDeviation };

  // Returns false if the function is not a fold.
  bool Choose(const AggregateCall& call);

  Kind kind = Kind::kCount;
  bool of_sample = false;
  int scale = 0;  // Of the values.
};

using PackedInt128 [[gnu::aligned(8)]] = Int128;

// Append returns false, having appended nothing, if the result overflows.

struct Count {
  int64_t count = 0;

  void Merge(const Count& other) { count += other.count; }
  bool Append(const FoldGoal& goal, ColumnBuilder& results) const;
};

// For values of up to 64 bits, of which no possible number could overflow it.
struct ExactSum {
  PackedInt128 sum = 0;
  int64_t count = 0;

  void Add(int64_t value) { Merge({value, 1}); }
  void Merge(const ExactSum& other) {
    sum += other.sum;
    count += other.count;
  }
  bool Append(const FoldGoal& goal, ColumnBuilder& results) const;
};

// Counts how often it wraps around, so that only the total can overflow, whatever the order of the values.
struct WideSum {
  PackedInt128 sum = 0;
  int64_t count = 0;
  int64_t wraps = 0;

  void Add(Int128 value) { Merge({value, 1, 0}); }
  void Merge(const WideSum& other) {
    Int128 total = 0;
    if (__builtin_add_overflow(Int128{sum}, Int128{other.sum}, &total)) wraps += other.sum < 0 ? -1 : 1;
    sum = total;
    count += other.count;
    wraps += other.wraps;
  }
  bool Append(const FoldGoal& goal, ColumnBuilder& results) const;
};

// A sum of doubles that is the same in any order. The range of doubles is cut into fixed bins of 64 bits, and each
// value's share of a bin is added to it as an integer. Only the three bins from the largest value's down are kept, so
// the sum is exact unless some values are less than 2^-64 of the largest, and is rounded once.
struct RealSum {
  static constexpr uint32_t kBins = 3;
  enum Special : uint32_t { kPositiveInfinity = 1, kNegativeInfinity = 2, kNan = 3 };

  PackedInt128 bins[kBins] = {};  // From bin `top` down.
  int64_t count = 0;
  uint32_t top = 0;
  uint32_t specials = 0;

  void Add(double value) {
    ++count;
    const auto bits = std::bit_cast<uint64_t>(value);
    const auto exponent = static_cast<uint32_t>(bits >> 52 & 0x7FF);
    if (exponent == 0x7FF) [[unlikely]] {
      specials |= value != value ? kNan : value > 0 ? kPositiveInfinity : kNegativeInfinity;
      return;
    }
    // The value is `mantissa` times 2 to the power of `position - 1074`.
    const uint64_t mantissa = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{exponent != 0} << 52;
    const uint32_t position = exponent - (exponent != 0 ? 1 : 0);
    const UInt128 shifted = UInt128{mantissa} << position % 64;
    const uint32_t high_bin = position / 64 + 1;
    if (high_bin > top) [[unlikely]]
      RaiseTop(high_bin);
    const Int128 sign = static_cast<int64_t>(bits) >> 63;
    const uint32_t place = top - high_bin;
    if (place < kBins) bins[place] += (static_cast<uint64_t>(shifted >> 64) ^ sign) - sign;
    if (place + 1 < kBins) bins[place + 1] += (static_cast<uint64_t>(shifted) ^ sign) - sign;
  }
  void RaiseTop(uint32_t bin);
  void Merge(const RealSum& other);
  bool Append(const FoldGoal& goal, ColumnBuilder& results) const;
};

// Welford's method. Its rounding depends on the order of the values, so it is never split into phases.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void Add(double value) {
    const double distance = value - mean;
    mean += distance / ++count;
    squares += distance * (value - mean);
  }
  void Merge(const Moments& other);
  bool Append(const FoldGoal& goal, ColumnBuilder& results) const;
};

// Calls `visit(State{}, Value{})` with the state for a goal and the element of its argument.
template <typename Visit>
decltype(auto) VisitFold(const FoldGoal& goal, Storage argument, Visit&& visit) {
  if (goal.kind == FoldGoal::Kind::kCount) return visit(Count{}, uint8_t{});
  if (goal.kind >= FoldGoal::Kind::kVariance) return visit(Moments{}, double{});
  switch (argument) {
    case Storage::kByte:
      return visit(ExactSum{}, uint8_t{});
    case Storage::kInt32:
      return visit(ExactSum{}, int32_t{});
    case Storage::kInt64:
      return visit(ExactSum{}, int64_t{});
    case Storage::kInt128:
      return visit(WideSum{}, Int128{});
    default:
      return visit(RealSum{}, double{});
  }
}

// Appends a state's result; if that overflows, NULL and an error.
template <typename State>
void AppendResult(const State& state, const FoldGoal& goal, ColumnBuilder& results, RowErrors& errors) {
  if (state.Append(goal, results)) return;
  errors.push_back(
      {static_cast<uint32_t>(results.size()), "overflow: the result does not fit " + results.type().ToString()});
  results.AppendNull();
}

}  // namespace sluice::exec
