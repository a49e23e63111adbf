// Reads a short text from left to right. A Take that does not match consumes nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/strings.h"
#include "common/text/digits.h"

namespace sluice::text {

class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }
  // 0 at the end.
  char Peek() const { return done() ? '\0' : rest_.front(); }

  bool Take(char wanted) {
    if (done() || rest_.front() != wanted) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // In any letter case.
  bool Take(std::string_view word) {
    if (!EqualsIgnoreCase(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  template <typename Predicate>
  std::string_view TakeWhile(Predicate wanted, size_t most = SIZE_MAX) {
    size_t count = 0;
    while (count < std::min(most, rest_.size()) && wanted(rest_[count])) ++count;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view TakeDigits() { return TakeWhile(digits::IsDigit); }
  bool SkipSpaces() {
    return !TakeWhile([](char next) { return next == ' ' || next == '\t'; }).empty();
  }

  // From `least` to `most` digits; `most` is at most 9.
  bool TakeNumber(size_t least, size_t most, int32_t& number) {
    Cursor ahead = *this;
    const std::string_view taken = ahead.TakeWhile(digits::IsDigit, most);
    if (taken.size() < least) return false;
    number = 0;
    for (const char digit : taken) number = number * 10 + (digit - '0');
    *this = ahead;
    return true;
  }

  // The digits after a second's decimal point. Further digits must be zeros, since nothing is rounded.
  bool TakeNanoseconds(int32_t& nanoseconds) {
    const size_t before = rest_.size();
    if (!TakeNumber(1, 9, nanoseconds)) return false;
    nanoseconds *= static_cast<int32_t>(digits::kPowersOfTen[9 - (before - rest_.size())]);
    TakeWhile([](char next) { return next == '0'; });
    return true;
  }

  // "Z", "UTC", "+02", "-0330" or "+05:45".
  bool TakeUtcOffset(int32_t& seconds) {
    seconds = 0;
    if (Take('Z') || Take("UTC") || Take("GMT")) return true;
    Cursor ahead = *this;
    const bool negative = ahead.Take('-');
    int32_t hours = 0;
    int32_t minutes = 0;
    if (!(negative || ahead.Take('+')) || !ahead.TakeNumber(2, 2, hours)) return false;
    if ((ahead.Take(':') || digits::IsDigit(ahead.Peek())) && !ahead.TakeNumber(2, 2, minutes)) return false;
    if ((ahead.Take(':') && !ahead.TakeNumber(2, 2, seconds)) || hours > 23 || minutes > 59 || seconds > 59)
      return false;
    seconds = (negative ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
    *this = ahead;
    return true;
  }

 private:
  std::string_view rest_;
};

}  // namespace sluice::text
