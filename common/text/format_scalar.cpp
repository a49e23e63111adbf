#include "common/text/format_scalar.h"

#include <fmt/format.h>

#include <cmath>

#include "common/text/calendar.h"
#include "common/text/digits.h"
#include "common/text/vector_writes.h"

namespace sluice {
namespace {

inline char* WriteText(std::string_view text, char* out) {
  std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

inline char* WriteSign(bool negative, char* out) {
  *out = '-';
  return out + negative;
}

inline uint64_t Magnitude(int64_t value) { return value < 0 ? -static_cast<uint64_t>(value) : value; }

// The characters of 00 to 99.
constexpr auto kPairs = [] {
  std::array<uint16_t, 100> pairs{};
  for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = 0x3030 + i / 10 + (i % 10 << 8);
  return pairs;
}();

// "ab:cd:ef" with any mark.
inline char* WriteTriple(uint32_t first, uint32_t second, uint32_t third, char mark, char* out) {
  const uint64_t marks = static_cast<uint64_t>(mark) * 0x0000010000010000;
  digits::StoreWord(kPairs[first] | uint64_t{kPairs[second]} << 24 | uint64_t{kPairs[third]} << 48 | marks, out);
  return out + 8;
}

// Without trailing zeros, and nothing at all for 0.
inline char* WriteFraction(uint64_t fraction, size_t places, char* out) {
  if (fraction == 0) return out;
  *out++ = '.';
  out = digits::WritePadded(fraction, places, out);
  while (out[-1] == '0') --out;
  return out;
}

// Below 100 hours.
inline char* WriteClock(uint32_t seconds, char* out) {
  return WriteTriple(seconds / 3600, seconds / 60 % 60, seconds % 60, ':', out);
}

template <int64_t kTicksPerSecond, size_t kPlaces>
inline char* WriteTicks(int64_t ticks, char* out) {
  constexpr int64_t kTicksPerDay = kTicksPerSecond * 86'400;
  const uint64_t time = FloorModulo(ticks, kTicksPerDay);
  out = WriteDate(static_cast<int32_t>(FloorDivide(ticks, kTicksPerDay)), out);
  *out++ = ' ';
  return WriteFraction(time % kTicksPerSecond, kPlaces, WriteClock(time / kTicksPerSecond, out));
}

// Puts a point before the last `places` of the digits that end at `end`.
inline char* InsertPoint(size_t places, char* end) {
  char moved[40];
  std::memcpy(moved, end - places, sizeof(moved));
  std::memcpy(end - places + 1, moved, sizeof(moved));
  *(end - places) = '.';
  return end + 1;
}

inline int CountDigits(uint64_t number) {
  const int estimate = std::bit_width(number | 1) * 1233 >> 12;  // Multiplies by log10(2).
  return estimate + ((number | 1) >= digits::kPowersOfTen[estimate]);
}

// `number` divided by 10^places, which is above 0 and may be below the number's digits.
inline char* WriteWithPoint(uint64_t number, size_t places, char* out) {
  if (number < digits::kPowersOfTen[8] && places < 8) {
    const uint64_t values = digits::Spread(number);
    const unsigned whole_bits = 64 - 8 * places;
    const unsigned zero_bits = std::countr_zero(values | 1ULL << (whole_bits - 8)) & ~7U;
    digits::StoreWord((values | digits::kZeros) >> zero_bits, out);
    out += (whole_bits - zero_bits) / 8;
    digits::StoreWord((values | digits::kZeros) >> whole_bits << 8 | '.', out);
    return out + places + 1;
  }
  constexpr size_t kPaddedDigits = 24;
  char padded[2 * kPaddedDigits] = {};
  const char* fraction = digits::WritePadded(number, kPaddedDigits, padded) - places;
  const int whole_digits = std::max(CountDigits(number) - static_cast<int>(places), 1);
  std::memcpy(out, fraction - whole_digits, kPaddedDigits);
  out += whole_digits;
  *out++ = '.';
  std::memcpy(out, fraction, kPaddedDigits);
  return out + places;
}

char* WriteShortest(uint64_t significand, int exponent, char* out) {
  const int count = CountDigits(significand);
  const int magnitude = exponent + count - 1;
  if (magnitude >= -4 && magnitude < 16) {
    if (exponent < 0) return WriteWithPoint(significand, -exponent, out);
    return WriteText(".0", digits::Write(significand * digits::kPowersOfTen[exponent], out));
  }
  out = count > 1 ? WriteWithPoint(significand, count - 1, out) : digits::Write(significand, out);
  out = WriteText(magnitude < 0 ? "e-" : "e+", out);
  return digits::WriteShort(std::abs(magnitude), std::abs(magnitude) < 100 ? 2 : 3, out);
}

template <typename T>
char* WriteFloating(T value, char* out) {
  if (std::isnan(value)) return WriteText("nan", out);
  out = WriteSign(std::signbit(value), out);
  if (std::isinf(value)) return WriteText("inf", out);
  if (value == 0) return WriteText("0.0", out);
  const auto shortest = fmt::detail::dragonbox::to_decimal(std::abs(value));
  return WriteShortest(shortest.significand, shortest.exponent, out);
}

char* WriteIntervalPart(int32_t amount, std::string_view unit, const char* start, char* out) {
  if (amount == 0) return out;
  if (out != start) *out++ = ' ';
  out = WriteText(unit, WriteInteger(amount, out));
  return amount == 1 || amount == -1 ? out : WriteText("s", out);
}

}  // namespace

char* WriteBool(bool value, char* out) {
  std::memcpy(out, value ? "true" : "false", 5);
  return out + 5 - value;
}

char* WriteInteger(int64_t value, char* out) { return digits::Write(Magnitude(value), WriteSign(value < 0, out)); }

char* WriteDecimal(int64_t unscaled, int scale, char* out) {
  if (scale == 0) return WriteInteger(unscaled, out);
  if (scale > kMaxShortDecimalDigits) return WriteDecimal(Int128{unscaled}, scale, out);
  return WriteWithPoint(Magnitude(unscaled), scale, WriteSign(unscaled < 0, out));
}

char* WriteDecimal(Int128 unscaled, int scale, char* out) {
  if (unscaled == static_cast<int64_t>(unscaled) && scale <= kMaxShortDecimalDigits) {
    return WriteDecimal(static_cast<int64_t>(unscaled), scale, out);
  }
  constexpr int kLowDigits = digits::kMaxDigits;
  const UInt128 magnitude = unscaled < 0 ? -static_cast<UInt128>(unscaled) : unscaled;
  const auto high = static_cast<uint64_t>(magnitude / digits::kPowersOfTen[kLowDigits]);
  const auto low = static_cast<uint64_t>(magnitude) - high * digits::kPowersOfTen[kLowDigits];
  const int high_digits = std::max(high == 0 ? 0 : CountDigits(high), scale + 1 - kLowDigits);
  out = WriteSign(unscaled < 0, out);
  if (high_digits > 0) out = digits::WritePadded(high, high_digits, out);
  out = digits::WritePadded(low, kLowDigits, out);
  return scale == 0 ? out : InsertPoint(scale, out);
}

char* WriteDouble(double value, char* out) { return WriteFloating(value, out); }
char* WriteFloat(float value, char* out) { return WriteFloating(value, out); }

char* WriteDate(int32_t days, char* out) {
  const CivilDate date = CivilFromDays(days);
  const uint32_t year = date.year > 0 ? date.year : 1 - date.year;
  if (year < 10'000) {
    std::memcpy(out, &kPairs[year / 100], 2);
    out += 2;
  } else {
    out = digits::Write(year / 100, out);
  }
  out = WriteTriple(year % 100, date.month, date.day, '-', out);
  return date.year > 0 ? out : WriteText(" (BC)", out);
}

char* WriteTime(int64_t microseconds, char* out) {
  const uint64_t magnitude = Magnitude(microseconds);
  const uint64_t seconds = magnitude / kMicrosecondsPerSecond;
  constexpr uint64_t kHundredHours = 100 * 3600;
  out = WriteSign(microseconds < 0, out);
  if (seconds >= kHundredHours) out = digits::Write(seconds / kHundredHours, out);
  return WriteFraction(magnitude % kMicrosecondsPerSecond, 6, WriteClock(seconds % kHundredHours, out));
}

char* WriteTimestamp(int64_t microseconds, char* out) { return WriteTicks<1'000'000, 6>(microseconds, out); }
char* WriteTimestampTz(int64_t microseconds, char* out) { return WriteText("+00", WriteTimestamp(microseconds, out)); }
char* WriteTimestampNs(int64_t nanoseconds, char* out) { return WriteTicks<1'000'000'000, 9>(nanoseconds, out); }

char* WriteInterval(const Interval& value, char* out) {
  const char* start = out;
  out = WriteIntervalPart(value.months / 12, " year", start, out);
  out = WriteIntervalPart(value.months % 12, " month", start, out);
  out = WriteIntervalPart(value.days, " day", start, out);
  if (out != start && value.microseconds == 0) return out;
  if (out != start) *out++ = ' ';
  return WriteTime(value.microseconds, out);
}

namespace {

// Flattened, so that the loop holds the whole conversion. A NULL is written as 0 and left out, which spares a branch.
template <typename T, typename Write>
[[gnu::flatten]] char* WriteRun(const Column& column, size_t first, std::span<std::string_view> cells, char* out,
                                Write write) {
  const T* values = column.data<T>() + first;
  const uint8_t* valid = column.validity ? column.valid() + first : nullptr;
  for (size_t i = 0; i < cells.size(); ++i) {
    const bool present = valid == nullptr || valid[i] != 0;
    char* end = write(present ? values[i] : T{}, out);
    cells[i] = {out, present ? static_cast<size_t>(end - out) : 0};
    out = end;
  }
  return out;
}

template <typename T, char* (*kWrite)(T, char*), typename Stored = T>
char* WriteRun(const Column& column, size_t first, std::span<std::string_view> cells, char* out) {
  return WriteRun<Stored>(column, first, cells, out, [](Stored value, char* to) { return kWrite(value, to); });
}

}  // namespace

bool IsScalar(const Type& type) { return !type.is_nested() && type.storage() != Storage::kText; }

char* WriteScalars(const Column& column, size_t first, std::span<std::string_view> cells, char* out) {
  const size_t done = text::WriteVectors(column, first, cells, out);
  first += done;
  cells = cells.subspan(done);
  if (cells.empty()) return out;
  const auto decimal = [scale = column.type.scale()](auto value, char* to) { return WriteDecimal(value, scale, to); };
  switch (column.type.kind()) {
    case TypeKind::kInt:
      return WriteRun<int64_t, WriteInteger, int32_t>(column, first, cells, out);
    case TypeKind::kBigint:
      return WriteRun<int64_t, WriteInteger>(column, first, cells, out);
    case TypeKind::kFloat:
      return WriteRun<float, WriteFloat>(column, first, cells, out);
    case TypeKind::kDouble:
      return WriteRun<double, WriteDouble>(column, first, cells, out);
    case TypeKind::kDecimal:
      return column.type.storage() == Storage::kInt64 ? WriteRun<int64_t>(column, first, cells, out, decimal)
                                                      : WriteRun<Int128>(column, first, cells, out, decimal);
    case TypeKind::kDate:
      return WriteRun<int32_t, WriteDate>(column, first, cells, out);
    case TypeKind::kTime:
      return WriteRun<int64_t, WriteTime>(column, first, cells, out);
    case TypeKind::kTimestamp:
      return WriteRun<int64_t, WriteTimestamp>(column, first, cells, out);
    case TypeKind::kTimestampTz:
      return WriteRun<int64_t, WriteTimestampTz>(column, first, cells, out);
    case TypeKind::kTimestampNs:
      return WriteRun<int64_t, WriteTimestampNs>(column, first, cells, out);
    case TypeKind::kInterval:
      return WriteRun<const Interval&, WriteInterval, Interval>(column, first, cells, out);
    default:
      return WriteRun<bool, WriteBool, uint8_t>(column, first, cells, out);
  }
}

}  // namespace sluice
