// Equality and order of values of any type, as DuckDB has them: NaN equals itself and is above every number, the two
// zeros are equal, text goes by its bytes, and lists and structs go element by element with NULL above all.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <span>

#include "common/data/column.h"

namespace sluice {

// An integer that compares as the double should.
inline int64_t OrderedBits(double value) {
  if (value != value) return std::numeric_limits<int64_t>::max();
  const auto bits = std::bit_cast<int64_t>(value + 0.0);  // Adding zero turns -0.0 into 0.0.
  return bits < 0 ? bits ^ std::numeric_limits<int64_t>::max() : bits;
}

// What intervals compare by: a month is 30 days.
inline Int128 TotalMicroseconds(const Interval& value) {
  constexpr int64_t kDayMicroseconds = 86'400'000'000;
  return (Int128{value.months} * 30 + value.days) * kDayMicroseconds + value.microseconds;
}

// Negative, zero or positive. Both columns have one type. NULL equals NULL and is above every value.
int CompareValues(const Column& left, size_t left_row, const Column& right, size_t right_row);

inline bool SameValue(const Column& left, size_t left_row, const Column& right, size_t right_row) {
  return CompareValues(left, left_row, right, right_row) == 0;
}

struct Direction {
  bool descending = false;
  bool nulls_first = false;
};

// Compares by the first `directions.size()` columns of each side.
int CompareRows(std::span<const Column> left, size_t left_row, std::span<const Column> right, size_t right_row,
                std::span<const Direction> directions);

// Clears same[i] unless left[left_rows[i]] and right[right_rows[i]] are the same value.
void ClearUnlessSame(const Column& left, Rows left_rows, const Column& right, Rows right_rows, uint8_t* same);

}  // namespace sluice
