// A strptime and strftime pattern, compiled once. It knows English names and no locale or time zone.
//
//   %Y %y year      %m month      %b %h %B its name   %d %e day     %j day of the year   %a %A the weekday's name
//   %H %I hour      %p AM or PM   %M minute           %S second     %g %f %n milli-, micro- and nanoseconds
//   %z UTC offset   %Z UTC        %F %x date          %T %X time    %c both              %% a percent sign
//   %w %u weekday   %U %W %V week %G the ISO week's year            %-d and the like: without padding
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// The texts of a pattern when all its numbers have their full width.
struct DateLayout {
  struct Slot {
    uint8_t offset = 0;
    uint8_t width = 0;  // 0 if the pattern lacks it.
  };

  std::string text;  // "00/00/0000", or empty if the pattern has no fixed layout.
  // A byte XORed with `text` passes 0x7F, once this is added, unless it is what belongs there.
  std::string headroom;
  Slot slots[6];  // Year, month, day, hour, minute and second.
};

// Immutable and thread-safe.
class DatePattern {
 public:
  // Throws a usage Error for an unknown directive.
  explicit DatePattern(std::string_view pattern);

  // Microseconds since 1970, in UTC if the text has an offset. Parts that the pattern lacks are those of 1900-01-01
  // 00:00. Nothing if the text does not match, names no real moment or is finer than a microsecond.
  std::optional<int64_t> Parse(std::string_view text) const;

  // Writes at most max_bytes(), and returns the end. A date has 0 for `time_microseconds`.
  char* Write(int32_t days, int64_t time_microseconds, char* out) const;
  size_t max_bytes() const;

  bool has_date() const { return has_date_; }
  bool has_time() const { return has_time_; }
  bool has_offset() const { return has_offset_; }
  // False if it has a week number, which only Write knows.
  bool can_parse() const { return can_parse_; }
  const DateLayout& layout() const { return layout_; }

  struct Step {
    char directive = 0;  // 0 for a literal.
    char literal = 0;
    bool padded = true;
  };

 private:
  void Compile(std::string_view pattern);
  void PlanDateLayout();
  std::optional<int64_t> ParseFixed(std::string_view text) const;
  std::optional<int64_t> ParseSteps(std::string_view text) const;

  std::vector<Step> steps_;
  DateLayout layout_;
  bool has_date_ = false;
  bool has_time_ = false;
  bool has_offset_ = false;
  bool can_parse_ = true;
};

}  // namespace sluice
