#include "common/text/date_pattern.h"

#include <span>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/text/calendar.h"
#include "common/text/cursor.h"
#include "common/text/digits.h"

namespace sluice {
namespace {

using text::Cursor;

constexpr std::string_view kDateDirectives = "YymbhBdej";
constexpr std::string_view kTimeDirectives = "HIpMSgfn";
constexpr std::string_view kOffsetDirectives = "zZ";
constexpr std::string_view kWeekdayDirectives = "aAwu";
constexpr std::string_view kWeekDirectives = "UWVG";
// In the order of DateLayout::slots.
constexpr std::string_view kSlotDirectives = "YmdHMS";
constexpr size_t kMaxStepBytes = 10;

bool Contains(std::string_view directives, char directive) { return directives.find(directive) != directives.npos; }

std::string_view Expansion(char directive) {
  if (directive == 'F' || directive == 'x') return "%Y-%m-%d";
  if (directive == 'T' || directive == 'X') return "%H:%M:%S";
  return directive == 'c' ? "%Y-%m-%d %H:%M:%S" : "";
}

struct Parts {
  CivilDate date{1900, 1, 1};
  int32_t hour = 0;
  int32_t minute = 0;
  int32_t second = 0;
  int32_t nanoseconds = 0;
  int32_t offset_seconds = 0;
  int32_t day_of_year = 0;
  bool twelve_hour_clock = false;
  bool afternoon = false;
};

inline std::optional<int64_t> ToMicroseconds(const Parts& parts) {
  if (!IsValidDate(parts.date) || parts.hour > 23 || parts.minute > 59 || parts.second > 59) return std::nullopt;
  if (parts.nanoseconds % 1000 != 0 || parts.day_of_year > 365 + IsLeapYear(parts.date.year)) return std::nullopt;
  const int32_t days = parts.day_of_year > 0 ? DaysFromCivil({parts.date.year, 1, 1}) + parts.day_of_year - 1
                                             : DaysFromCivil(parts.date);
  const int32_t hour = parts.twelve_hour_clock ? parts.hour % 12 + (parts.afternoon ? 12 : 0) : parts.hour;
  const int32_t seconds = hour * 3600 + parts.minute * 60 + parts.second - parts.offset_seconds;
  return days * kMicrosecondsPerDay + seconds * kMicrosecondsPerSecond + parts.nanoseconds / 1000;
}

// A whole name or its first three letters. `number` counts from 1.
bool TakeName(Cursor& cursor, std::span<const char* const> names, int32_t& number) {
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string_view name = names[i];
    if ((cursor.Peek() | 0x20) != (name.front() | 0x20) || !cursor.Take(name.substr(0, 3))) continue;
    cursor.Take(name.substr(3));
    number = static_cast<int32_t>(i) + 1;
    return true;
  }
  return false;
}

bool TakeStep(DatePattern::Step step, Cursor& cursor, Parts& parts) {
  int32_t weekday = 0;
  switch (step.directive) {
    case 0:
      return step.literal == ' ' ? cursor.SkipSpaces() : cursor.Take(step.literal);
    case 'Y':  // With fewer digits, 03/04/25 would silently fall in the first century.
      return cursor.TakeNumber(4, 4, parts.date.year);
    case 'y':
      if (!cursor.TakeNumber(1, 2, parts.date.year)) return false;
      parts.date.year += parts.date.year < 69 ? 2000 : 1900;
      return true;
    case 'm':
      return cursor.TakeNumber(1, 2, parts.date.month);
    case 'b':
    case 'h':
    case 'B':
      return TakeName(cursor, kMonthNames, parts.date.month);
    case 'd':
    case 'e':
      return cursor.TakeNumber(1, 2, parts.date.day);
    case 'j':
      return cursor.TakeNumber(1, 3, parts.day_of_year) && parts.day_of_year > 0;
    case 'a':
    case 'A':
      return TakeName(cursor, kWeekdayNames, weekday);
    case 'w':
    case 'u':
      return cursor.TakeNumber(1, 1, weekday) && weekday <= 7;
    case 'H':
      return cursor.TakeNumber(1, 2, parts.hour);
    case 'I':
      parts.twelve_hour_clock = true;
      return cursor.TakeNumber(1, 2, parts.hour) && parts.hour >= 1 && parts.hour <= 12;
    case 'p':
      parts.twelve_hour_clock = true;
      parts.afternoon = cursor.Take("PM");
      return parts.afternoon || (parts.hour <= 12 && cursor.Take("AM"));
    case 'M':
      return cursor.TakeNumber(1, 2, parts.minute);
    case 'S':
      return cursor.TakeNumber(1, 2, parts.second);
    case 'g':
    case 'f':
    case 'n':
      return cursor.TakeNanoseconds(parts.nanoseconds);
    case 'z':
    case 'Z':
      return cursor.TakeUtcOffset(parts.offset_seconds);
    default:
      return false;
  }
}

char* WriteText(std::string_view text, char* out) { return out + text.copy(out, text.size()); }

char* WriteNumber(int64_t number, size_t width, char* out) {
  if (number < 0) *out++ = '-';
  const uint64_t magnitude = number < 0 ? -number : number;
  return magnitude < digits::kPowersOfTen[width] ? digits::WritePadded(magnitude, width, out)
                                                 : digits::Write(magnitude, out);
}

char* WriteStep(DatePattern::Step step, int32_t days, CivilDate date, int64_t time, char* out) {
  const auto number = [&](int64_t value, size_t width) { return WriteNumber(value, step.padded ? width : 1, out); };
  const int64_t hour = time / kMicrosecondsPerHour;
  switch (step.directive) {
    case 'Y':
      return number(date.year, 4);
    case 'y':
      return number(FloorModulo(date.year, 100), 2);
    case 'm':
      return number(date.month, 2);
    case 'b':
    case 'h':
      return WriteText({kMonthNames[date.month - 1], 3}, out);
    case 'B':
      return WriteText(kMonthNames[date.month - 1], out);
    case 'd':
      return number(date.day, 2);
    case 'e':
      return number(date.day, 1);
    case 'j':
      return number(DayOfYear(days), 3);
    case 'a':
      return WriteText({kWeekdayNames[Weekday(days)], 3}, out);
    case 'A':
      return WriteText(kWeekdayNames[Weekday(days)], out);
    case 'w':
      return number(Weekday(days), 1);
    case 'u':
      return number((Weekday(days) + 6) % 7 + 1, 1);
    case 'U':
      return number((DayOfYear(days) + 6 - Weekday(days)) / 7, 2);
    case 'W':
      return number((DayOfYear(days) + 6 - (Weekday(days) + 6) % 7) / 7, 2);
    case 'V':
      return number(IsoWeekOf(days).week, 2);
    case 'G':
      return number(IsoWeekOf(days).year, 4);
    case 'H':
      return number(hour, 2);
    case 'I':
      return number((hour + 11) % 12 + 1, 2);
    case 'p':
      return WriteText(hour < 12 ? "AM" : "PM", out);
    case 'M':
      return number(time / kMicrosecondsPerMinute % 60, 2);
    case 'S':
      return number(time / kMicrosecondsPerSecond % 60, 2);
    case 'g':
      return number(time % kMicrosecondsPerSecond / 1000, 3);
    case 'f':
      return number(time % kMicrosecondsPerSecond, 6);
    case 'n':
      return number(time % kMicrosecondsPerSecond * 1000, 9);
    case 'z':
      return WriteText("+00", out);
    case 'Z':
      return WriteText("UTC", out);
    default:
      *out = step.literal;
      return out + 1;
  }
}

}  // namespace

DatePattern::DatePattern(std::string_view pattern) {
  Compile(pattern);
  PlanDateLayout();
}

void DatePattern::Compile(std::string_view pattern) {
  for (Cursor cursor(pattern); !cursor.done();) {
    const bool is_directive = cursor.Take('%');
    const bool padded = !(is_directive && cursor.Take('-'));
    const char next = cursor.Peek();
    cursor.Take(next);
    if (!is_directive || next == '%') {
      steps_.push_back({.literal = next});
      continue;
    }
    if (!Expansion(next).empty()) {
      Compile(Expansion(next));
      continue;
    }
    if (Contains(kDateDirectives, next)) {
      has_date_ = true;
    } else if (Contains(kTimeDirectives, next)) {
      has_time_ = true;
    } else if (Contains(kOffsetDirectives, next)) {
      has_offset_ = true;
    } else if (Contains(kWeekDirectives, next)) {
      can_parse_ = false;
    } else if (!Contains(kWeekdayDirectives, next)) {
      Throw(ErrorKind::kUsage, "the date format {} has an unknown directive; write it like '%d.%m.%Y %H:%M:%S'",
            Quoted(pattern));
    }
    steps_.push_back({.directive = next, .padded = padded});
  }
}

void DatePattern::PlanDateLayout() {
  std::string layout;
  for (const Step step : steps_) {
    if (step.directive == 0 && step.literal != '0') {
      layout += step.literal;
      continue;
    }
    const size_t slot = kSlotDirectives.find(step.directive);
    if (slot == kSlotDirectives.npos || layout_.slots[slot].width != 0 || layout.size() > UINT8_MAX) return;
    layout_.slots[slot] = {static_cast<uint8_t>(layout.size()), static_cast<uint8_t>(step.directive == 'Y' ? 4 : 2)};
    layout.append(layout_.slots[slot].width, '0');
  }
  if (layout.size() < sizeof(uint64_t) || layout_.slots[0].width == 0 || layout_.slots[1].width == 0 ||
      layout_.slots[2].width == 0)
    return;
  for (const char expected : layout) layout_.headroom += expected == '0' ? '\x76' : '\x7F';
  layout_.text = std::move(layout);
}

std::optional<int64_t> DatePattern::ParseFixed(std::string_view text) const {
  const auto faults_at = [&](size_t offset) {
    const uint64_t values = digits::LoadWord(text.data() + offset) ^ digits::LoadWord(layout_.text.data() + offset);
    return (values + digits::LoadWord(layout_.headroom.data() + offset)) | values;
  };
  uint64_t faults = faults_at(text.size() - 8);
  for (size_t offset = 0; offset + 8 < text.size(); offset += 8) faults |= faults_at(offset);
  if ((faults & 0x8080808080808080) != 0) return ParseSteps(text);
  const auto pair = [&](size_t offset) { return text[offset] * 10 + text[offset + 1] - 11 * '0'; };
  const auto slot = [&](size_t index) {
    return layout_.slots[index].width == 0 ? 0 : pair(layout_.slots[index].offset);
  };
  return ToMicroseconds(
      {{slot(0) * 100 + pair(layout_.slots[0].offset + 2), slot(1), slot(2)}, slot(3), slot(4), slot(5)});
}

std::optional<int64_t> DatePattern::ParseSteps(std::string_view text) const {
  Cursor cursor(Trim(text));
  Parts parts;
  bool after_space = true;
  for (const Step step : steps_) {
    if (!(after_space && step.literal == ' ') && !TakeStep(step, cursor, parts)) return std::nullopt;
    after_space = step.literal == ' ';
  }
  return cursor.done() ? ToMicroseconds(parts) : std::nullopt;
}

std::optional<int64_t> DatePattern::Parse(std::string_view text) const {
  return !text.empty() && text.size() == layout_.text.size() ? ParseFixed(text) : ParseSteps(text);
}

char* DatePattern::Write(int32_t days, int64_t time_microseconds, char* out) const {
  const CivilDate date = CivilFromDays(days);
  for (const Step step : steps_) out = WriteStep(step, days, date, time_microseconds, out);
  return out;
}

size_t DatePattern::max_bytes() const { return steps_.size() * kMaxStepBytes + sizeof(uint64_t); }

}  // namespace sluice
