// The number half of parse_scalar.h and tokens.h.
#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>
#include <limits>

#include "common/base/strings.h"
#include "common/text/cursor.h"
#include "common/text/parse_scalar.h"
#include "common/text/tokens.h"

namespace sluice {
namespace text {
namespace {

char TakeSign(Cursor& cursor) {
  if (cursor.Take('-')) return '-';
  return cursor.Take('+') ? '+' : '\0';
}

char TakeThousandsMark(Cursor& cursor, char decimal_mark) {
  const char other = decimal_mark == '.' ? ',' : '.';
  if (cursor.Take(other)) return other;
  if (cursor.done() || cursor.Peek() == decimal_mark) return 0;
  if (cursor.Take('\'') || cursor.Take("\u2019")) return '\'';
  return cursor.Take(' ') || cursor.Take("\u00A0") || cursor.Take("\u202F") ? ' ' : '\0';
}

std::string SignificantText(const NumberToken& number) {
  std::string all = std::string(number.whole).append(number.fraction);
  all.erase(all.find_last_not_of('0') + 1);
  return all.erase(0, all.find_first_not_of('0'));
}

bool SameDigits(const NumberToken& number, const char* begin, const char* end) {
  const std::optional<NumberToken> printed = ScanNumber({begin, end});
  return printed && SignificantText(*printed) == SignificantText(number);
}

}  // namespace

int64_t NumberToken::SignificantDigits() const { return static_cast<int64_t>(SignificantText(*this).size()); }

std::optional<Int128> NumberToken::Scaled(int precision, int scale) const {
  // The digits that stand before the point once it has moved.
  int64_t kept = static_cast<int64_t>(whole.size()) + exponent + scale;
  int used = 0;
  Int128 value = 0;
  for (const std::string_view part : {whole, fraction}) {
    for (const char digit : part) {
      if (kept <= 0 && digit != '0') return std::nullopt;
      if (kept <= 0) continue;
      --kept;
      if ((value != 0 || digit != '0') && ++used > precision) return std::nullopt;
      value = value * 10 + (digit - '0');
    }
  }
  if (value != 0 && kept > 0) {
    if (used + kept > precision) return std::nullopt;
    value *= PowerOfTen(static_cast<int>(kept));
  }
  return sign == '-' ? -value : value;
}

std::optional<NumberToken> ScanNumber(std::string_view text) {
  Cursor cursor(text);
  NumberToken number;
  number.sign = TakeSign(cursor);
  number.whole = cursor.TakeDigits();
  number.has_point = cursor.Take('.');
  number.fraction = cursor.TakeDigits();
  if (number.whole.empty() && number.fraction.empty()) return std::nullopt;
  number.has_exponent = cursor.Take('e') || cursor.Take('E');
  if (number.has_exponent) {
    const char sign = TakeSign(cursor);
    number.exponent_has_sign = sign != 0;
    if (!cursor.TakeNumber(1, 6, number.exponent)) return std::nullopt;
    if (sign == '-') number.exponent = -number.exponent;
  }
  return cursor.done() ? std::optional(number) : std::nullopt;
}

std::optional<PlainNumber> RemoveMarks(std::string_view text, char decimal_mark) {
  Cursor cursor(text);
  PlainNumber plain;
  if (const char sign = TakeSign(cursor)) plain.text += sign;
  const std::string_view first = cursor.TakeDigits();
  plain.text += first;
  while (const char mark = TakeThousandsMark(cursor, decimal_mark)) {
    const std::string_view group = cursor.TakeDigits();
    if (first.empty() || first.size() > 3 || first.front() == '0' || group.size() != 3) return std::nullopt;
    if (plain.thousands_mark != 0 && plain.thousands_mark != mark) return std::nullopt;
    plain.thousands_mark = mark;
    plain.text += group;
  }
  if (cursor.Take(decimal_mark)) plain.text += '.';
  plain.text += cursor.rest();
  return plain;
}

bool FitsDouble(const NumberToken& number, std::string_view text) {
  using Limits = std::numeric_limits<double>;
  const auto written = static_cast<int64_t>(number.whole.size() + number.fraction.size());
  if (written <= Limits::digits10 && std::abs(number.exponent) < Limits::max_exponent10 - 2 * written) return true;
  const int64_t significant = number.SignificantDigits();
  if (significant == 0) return true;
  const std::optional<double> value = ParseDouble(text);
  if (significant > Limits::max_digits10 || !value) return false;
  // Programs print either the shortest digits or a fixed number of them.
  char printed[40];
  constexpr auto kScientific = std::chars_format::scientific;
  const int places = static_cast<int>(significant) - 1;
  return SameDigits(number, printed, std::to_chars(printed, std::end(printed), *value, kScientific).ptr) ||
         SameDigits(number, printed, std::to_chars(printed, std::end(printed), *value, kScientific, places).ptr);
}

}  // namespace text

namespace {

template <typename T>
std::optional<T> ParseFloating(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value = 0;
  const auto result = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  // Out of range also stands for a number so small that 0 is the nearest.
  const bool parsed = result.ec == std::errc() || (result.ec == std::errc::result_out_of_range && value == 0);
  return parsed && result.ptr == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::optional<bool> ParseBool(std::string_view text) {
  constexpr std::string_view kWords[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "off", "on", "0", "1"};
  text = Trim(text);
  for (size_t i = 0; i < std::size(kWords); ++i) {
    if (text.size() == kWords[i].size() && EqualsIgnoreCase(text, kWords[i])) return i % 2 == 1;
  }
  return std::nullopt;
}

std::optional<int64_t> ParseInteger(std::string_view text) {
  const std::optional<Int128> value = ParseDecimal(text, digits::kMaxDigits, 0);
  if (!value || *value < INT64_MIN || *value > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(*value);
}

std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale) {
  const std::optional<text::NumberToken> number = text::ScanNumber(Trim(text));
  return number ? number->Scaled(precision, scale) : std::nullopt;
}

std::optional<double> ParseDouble(std::string_view text) { return ParseFloating<double>(text); }
std::optional<float> ParseFloat(std::string_view text) { return ParseFloating<float>(text); }

}  // namespace sluice
