// One value to text, as SQL's CAST spells it. Each function writes at `out` and returns the end. It may overwrite
// bytes past that end, but none from out + kMaxScalarBytes on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "common/data/column.h"

namespace sluice {

inline constexpr size_t kMaxScalarBytes = 96;

char* WriteBool(bool value, char* out);
char* WriteInteger(int64_t value, char* out);
// With exactly `scale` places.
char* WriteDecimal(int64_t unscaled, int scale, char* out);
char* WriteDecimal(Int128 unscaled, int scale, char* out);
// The shortest text that reads back the same: "2.0", "0.1", "1e+20", "nan", "-inf".
char* WriteDouble(double value, char* out);
char* WriteFloat(float value, char* out);

char* WriteDate(int32_t days, char* out);
char* WriteTime(int64_t microseconds, char* out);
// "2025-04-03 14:30:05.25"; the second adds "+00".
char* WriteTimestamp(int64_t microseconds, char* out);
char* WriteTimestampTz(int64_t microseconds, char* out);
char* WriteTimestampNs(int64_t nanoseconds, char* out);
char* WriteInterval(const Interval& value, char* out);

// Whether the functions above cover the type: it is neither nested nor stored as Text.
bool IsScalar(const Type& type);

// Writes the values of such a column from row `first` on, one for each of `cells`, which are set to their texts: empty
// for NULL. They need not be adjacent. There must be room for kMaxScalarBytes a value.
char* WriteScalars(const Column& column, size_t first, std::span<std::string_view> cells, char* out);

}  // namespace sluice
