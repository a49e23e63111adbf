// Numbers and moments taken apart, for the parsers and for inference, which also cares how they were written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/data/type.h"

namespace sluice::text {

// "-12.50e3". The views point into the text.
struct NumberToken {
  char sign = 0;
  std::string_view whole;
  bool has_point = false;
  std::string_view fraction;
  bool has_exponent = false;
  bool exponent_has_sign = false;
  int32_t exponent = 0;

  // Without zeros at either end.
  int64_t SignificantDigits() const;
  // The value times 10^scale, if that is an integer of at most `precision` digits.
  std::optional<Int128> Scaled(int precision, int scale) const;
};

std::optional<NumberToken> ScanNumber(std::string_view text);

// A number with a decimal point and without thousands marks.
struct PlainNumber {
  std::string text;
  char thousands_mark = 0;  // The one that was removed. A space stands for every kind of space.
};

// Nothing if the marks stand where they cannot. Whether the rest is a number is left to ScanNumber.
std::optional<PlainNumber> RemoveMarks(std::string_view text, char decimal_mark);

// Whether the nearest double, when printed, gives the same digits again.
bool FitsDouble(const NumberToken& number, std::string_view text);

// "2025-04-03T14:30:05.25+02:00"
struct MomentToken {
  int32_t days = 0;
  int64_t nanoseconds = 0;  // Since midnight.
  int32_t offset_seconds = 0;
  bool has_time = false;
  bool has_offset = false;
};

std::optional<MomentToken> ScanMoment(std::string_view text);

}  // namespace sluice::text
