// The second pass of CellParser. Each reads only the plainest spelling of its type, a word at a time, and returns
// false for anything else. The 32 bytes after a cell are readable.
#pragma once

#include <fast_float/fast_float.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "common/data/type.h"
#include "common/text/calendar.h"
#include "common/text/digits.h"

namespace sluice::text {

inline bool TakeMinus(std::string_view& cell) {
  const bool negative = *cell.data() == '-' && !cell.empty();
  cell.remove_prefix(negative);
  return negative;
}

inline int64_t WithSign(uint64_t magnitude, bool negative) {
  return static_cast<int64_t>((magnitude ^ -static_cast<uint64_t>(negative)) + negative);
}

// `007` is a code, and no number.
inline bool HasLeadingZero(const char* whole, size_t count) { return (*whole == '0') & (count > 1); }

template <typename T>
inline bool ParsePlainInteger(std::string_view cell, T& value) {
  const bool negative = TakeMinus(cell);
  if (cell.size() - 1 >= digits::kMaxDigits) return false;
  uint64_t faults = HasLeadingZero(cell.data(), cell.size() + negative);
  const uint64_t magnitude = digits::Read(cell.data(), cell.size(), faults);
  value = static_cast<T>(WithSign(magnitude, negative));
  return (faults | magnitude >> (8 * sizeof(T) - 1)) == 0;
}

// The value is the mantissa times 10^exponent.
struct SplitNumber {
  uint64_t mantissa = 0;
  int64_t exponent = 0;
  bool negative = false;
};

// How many digits a cell starts with, up to 16.
inline size_t CountLeadingDigits(std::string_view cell) {
  size_t count = std::countr_zero(digits::NonDigits(digits::LoadWord(cell.data()) ^ digits::kZeros)) / 8;
  if (count == 8) count += std::countr_zero(digits::NonDigits(digits::LoadWord(cell.data() + 8) ^ digits::kZeros)) / 8;
  return std::min(count, cell.size());
}

// "-12.5" or "12".
inline bool SplitFraction(std::string_view cell, char mark, SplitNumber& number) {
  number.negative = TakeMinus(cell);
  const size_t whole = CountLeadingDigits(cell);
  if (whole == 0) return false;
  uint64_t faults = HasLeadingZero(cell.data(), whole);
  number.mantissa = digits::Read(cell.data(), whole, faults);
  if (whole == cell.size()) return faults == 0;
  const size_t places = cell.size() - whole - 1;
  if (places - 1 >= digits::kMaxDigits - (number.mantissa == 0 ? 0 : whole) || cell[whole] != mark) return false;
  number.mantissa =
      number.mantissa * digits::kPowersOfTen[places] + digits::Read(cell.data() + whole + 1, places, faults);
  number.exponent = -static_cast<int64_t>(places);
  return faults == 0;
}

// "-1.25e-07", where the caller has seen the `e`.
inline bool SplitScientific(std::string_view cell, char mark, SplitNumber& number) {
  const char* tail = cell.data() + cell.size() - 4;
  uint64_t faults = tail[1] != '-' && tail[1] != '+';
  const uint64_t exponent = digits::ReadShort(tail + 2, 2, faults);
  if (faults != 0 || !SplitFraction({cell.data(), tail}, mark, number)) return false;
  number.exponent += WithSign(exponent, tail[1] == '-');
  return true;
}

// Whether `value`, the double nearest to the number, rounds to its digits again. False also if that is hard to tell.
inline bool PrintsBack(const SplitNumber& number, double value) {
  constexpr int64_t kMaxPlaces = 27;
  static constexpr auto kPowersOfFive = [] {
    std::array<uint64_t, kMaxPlaces + 1> powers{1};
    for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 5;
    return powers;
  }();
  if (number.mantissa < digits::kPowersOfTen[15]) return true;
  if (number.mantissa >= digits::kPowersOfTen[17] || number.exponent > 0 || number.exponent < -kMaxPlaces) return false;
  // The double is exactly `significand` times 2^binary_exponent, so this scales it by 10^places without error.
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
  const int64_t binary_exponent = static_cast<int64_t>(bits >> 52) - 1075;
  const int64_t shift = number.exponent - binary_exponent;
  if (shift < 1) return false;
  const UInt128 scaled = UInt128{significand} * kPowersOfFive[-number.exponent];
  return (static_cast<uint64_t>(scaled >> (shift - 1)) + 1) / 2 == number.mantissa;
}

inline double NearestDouble(const SplitNumber& number) {
  // The library's short cut ends at 2^53, amid the numbers of 16 digits, where its branch would be mispredicted.
  if (number.mantissa < digits::kPowersOfTen[15]) {
    return fast_float::integer_times_pow10(number.mantissa, static_cast<int>(number.exponent));
  }
  double value = 0;
  fast_float::to_float(
      false, fast_float::compute_float<fast_float::binary_format<double>>(number.exponent, number.mantissa), value);
  return value;
}

struct PlainDouble {
  char mark;
  bool lossless;  // Refuses digits that a double cannot give back.

  bool operator()(std::string_view cell, double& value) const {
    SplitNumber number;
    const bool is_scientific = cell.size() > 4 && (cell[cell.size() - 4] | 0x20) == 'e';
    if (!(is_scientific ? SplitScientific(cell, mark, number) : SplitFraction(cell, mark, number))) return false;
    const double magnitude = NearestDouble(number);
    value = std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) | uint64_t{number.negative} << 63);
    return !lossless || PrintsBack(number, magnitude);
  }
};

struct PlainDecimal {
  int64_t precision;
  int64_t scale;
  char mark;
  int64_t least_places;  // The scale, or 0 if a value may have fewer.

  template <typename T>
  bool operator()(std::string_view cell, T& value) const {
    SplitNumber number;
    if (!SplitFraction(cell, mark, number)) return sizeof(T) == sizeof(Int128) && ParseLong(cell, value);
    const int64_t missing_places = scale + number.exponent;
    if (missing_places < 0 || -number.exponent < least_places || missing_places > kMaxShortDecimalDigits) return false;
    const int64_t room = std::min<int64_t>(precision - missing_places, digits::kMaxDigits);
    if (number.mantissa >= digits::kPowersOfTen[room] ||
        (number.mantissa == 0 && number.negative && number.exponent == 0))
      return false;
    const T magnitude = static_cast<T>(number.mantissa) * static_cast<T>(digits::kPowersOfTen[missing_places]);
    value = number.negative ? -magnitude : magnitude;
    return true;
  }

  // More digits than a word holds.
  template <typename T>
  bool ParseLong(std::string_view cell, T& value) const {
    const bool negative = TakeMinus(cell);
    const std::string_view whole = cell.substr(0, cell.find(mark));
    const std::string_view fraction = cell.substr(std::min(whole.size() + 1, cell.size()));
    const auto places = static_cast<int64_t>(fraction.size());
    if (whole.empty() || cell.back() == mark || places < least_places || places > scale) return false;
    if (static_cast<int64_t>(whole.size()) - (whole == "0") > precision - scale) return false;
    uint64_t faults = HasLeadingZero(whole.data(), whole.size());
    UInt128 magnitude = 0;
    for (std::string_view part : {whole, fraction}) {
      while (!part.empty()) {
        const size_t count = std::min(part.size(), digits::kMaxDigits);
        magnitude = magnitude * digits::kPowersOfTen[count] + digits::Read(part.data(), count, faults);
        part.remove_prefix(count);
      }
    }
    magnitude *= PowerOfTen(static_cast<int>(scale - places));
    value = static_cast<T>(negative ? -magnitude : magnitude);
    return faults == 0;
  }
};

inline bool ParsePlainBool(std::string_view cell, uint8_t& value) {
  const uint64_t lower = digits::LoadWord(cell.data()) | 0x2020202020;
  value = cell.size() == 4;
  return (value & (static_cast<uint32_t>(lower) == 0x65757274)) |          // "true"
         ((cell.size() == 5) & ((lower & 0xFFFFFFFFFF) == 0x65736C6166));  // "false"
}

// Reads "ab:cd:ef" with any mark. The three numbers are left in bytes 0, 3 and 6.
inline uint64_t ReadTriple(const char* from, char mark, uint64_t& faults) {
  const uint64_t layout = 0x3030003030003030 | static_cast<uint64_t>(mark) * 0x0000010000010000;
  const uint64_t values = digits::LoadWord(from) ^ layout;
  faults |= ((values + 0x76767F76767F7676) | values) & 0x8080808080808080;
  return values * 10 + (values >> 8);
}

// "2025-04-03"
inline int32_t ReadDate(const char* from, uint64_t& faults) {
  const uint64_t triple = ReadTriple(from + 2, '-', faults);
  const uint32_t millennium = static_cast<unsigned char>(from[0] - '0');
  const uint32_t century = static_cast<unsigned char>(from[1] - '0');
  const uint32_t year = millennium * 1000 + century * 100 + (triple & 0xFF);
  const uint32_t month = triple >> 24 & 0xFF;
  const uint32_t day = triple >> 48 & 0xFF;
  // By month, from 0 to 15. The 29th of February is left to the general parser.
  static constexpr uint8_t kLengths[16] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  static constexpr uint16_t kSinceMarch[16] = {0, 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275};
  faults |= (millennium - 1 > 8) | (century > 9) | (month > 12) | (day - 1 >= kLengths[month & 15]);
  const uint32_t years = year - (month <= 2);
  const uint32_t centuries = years / 100;
  constexpr int32_t kFirstMarch = DaysFromCivil({0, 3, 1});
  return static_cast<int32_t>(years * 1461 / 4 - centuries + centuries / 4 + kSinceMarch[month & 15] + day - 1) +
         kFirstMarch;
}

// "14:30:05", with up to six places.
inline bool ParsePlainTime(std::string_view cell, int64_t& microseconds) {
  uint64_t faults = 0;
  const uint64_t triple = ReadTriple(cell.data(), ':', faults);
  // Adding 128 less each limit sets a byte's top bit if the number reaches it.
  faults |= ((triple & 0x00FF0000FF0000FF) + 0x0044000044000068) & 0x0080000080000080;
  microseconds = static_cast<int64_t>((triple & 0xFF) * 3600 + (triple >> 24 & 0xFF) * 60 + (triple >> 48 & 0xFF)) *
                 kMicrosecondsPerSecond;
  if (cell.size() == 8) return faults == 0;
  const size_t places = cell.size() - 9;
  if (places - 1 >= 6 || cell[8] != '.') return false;
  microseconds +=
      static_cast<int64_t>(digits::ReadShort(cell.data() + 9, places, faults) * digits::kPowersOfTen[6 - places]);
  return faults == 0;
}

inline bool ParsePlainTimestamp(std::string_view cell, int64_t& microseconds) {
  if (cell.size() < 19 || !ParsePlainTime({cell.data() + 11, cell.size() - 11}, microseconds)) return false;
  uint64_t faults = cell[10] != ' ' && cell[10] != 'T';
  microseconds += ReadDate(cell.data(), faults) * kMicrosecondsPerDay;
  return faults == 0;
}

// With "Z", "+02" or "+02:00".
inline bool ParsePlainTimestampTz(std::string_view cell, int64_t& microseconds) {
  if (cell.size() < 20) return false;
  if (cell.back() == 'Z') return ParsePlainTimestamp({cell.data(), cell.size() - 1}, microseconds);
  const bool has_minutes = cell[cell.size() - 3] == ':';
  const char* offset = cell.data() + cell.size() - (has_minutes ? 6 : 3);
  uint64_t faults = *offset != '+' && *offset != '-';
  const uint64_t hours = digits::ReadShort(offset + 1, 2, faults);
  const uint64_t minutes = has_minutes ? digits::ReadShort(offset + 4, 2, faults) : 0;
  if (faults != 0 || hours > 23 || minutes > 59 || !ParsePlainTimestamp({cell.data(), offset}, microseconds))
    return false;
  microseconds -= WithSign(hours * 60 + minutes, *offset == '-') * kMicrosecondsPerMinute;
  return true;
}

}  // namespace sluice::text
