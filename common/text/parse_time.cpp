// The date and time half of parse_scalar.h and tokens.h.
#include "common/base/strings.h"
#include "common/text/calendar.h"
#include "common/text/cursor.h"
#include "common/text/parse_scalar.h"
#include "common/text/tokens.h"

namespace sluice {
namespace {

using text::Cursor;

constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

bool TakeDate(Cursor& cursor, int32_t& days) {
  CivilDate date;
  if (!cursor.TakeNumber(4, 7, date.year)) return false;
  const char mark = cursor.Peek() == '/' ? '/' : '-';
  if (!cursor.Take(mark) || !cursor.TakeNumber(1, 2, date.month)) return false;
  if (!cursor.Take(mark) || !cursor.TakeNumber(1, 2, date.day)) return false;
  if (cursor.rest().starts_with(" (") && cursor.Take(" (BC)")) date.year = 1 - date.year;
  if (!IsValidDate(date)) return false;
  days = DaysFromCivil(date);
  return true;
}

// ":MM", perhaps with ":SS" and a fraction.
bool TakeAfterHour(Cursor& cursor, int64_t& nanoseconds) {
  int32_t minute = 0;
  int32_t second = 0;
  int32_t fraction = 0;
  if (!cursor.Take(':') || !cursor.TakeNumber(2, 2, minute)) return false;
  if (cursor.Take(':')) {
    if (!cursor.TakeNumber(2, 2, second) || (cursor.Take('.') && !cursor.TakeNanoseconds(fraction))) return false;
  }
  nanoseconds = (minute * 60 + second) * kNanosecondsPerSecond + fraction;
  return minute < 60 && second < 60;
}

// Up to 24:00, the end of the day.
bool TakeTime(Cursor& cursor, int64_t& nanoseconds) {
  int32_t hour = 0;
  if (!cursor.TakeNumber(1, 2, hour) || !TakeAfterHour(cursor, nanoseconds)) return false;
  nanoseconds += hour * 3600 * kNanosecondsPerSecond;
  return nanoseconds <= kMicrosecondsPerDay * 1000;
}

std::optional<int64_t> ParseTicks(std::string_view text, int64_t tick_nanoseconds) {
  const std::optional<text::MomentToken> moment = text::ScanMoment(Trim(text));
  if (!moment || moment->nanoseconds % tick_nanoseconds != 0) return std::nullopt;
  const int64_t seconds = int64_t{moment->days} * 86'400 - moment->offset_seconds;
  const Int128 ticks =
      Int128{seconds} * (kNanosecondsPerSecond / tick_nanoseconds) + moment->nanoseconds / tick_nanoseconds;
  return ticks == static_cast<int64_t>(ticks) ? std::optional(static_cast<int64_t>(ticks)) : std::nullopt;
}

struct IntervalUnit {
  std::string_view names;  // Each between bars.
  int32_t months;
  int32_t days;
  int64_t microseconds;
};

constexpr IntervalUnit kIntervalUnits[] = {
    {"|millennium|millennia|", 12'000, 0, 0},
    {"|century|centuries|", 1200, 0, 0},
    {"|decade|decades|", 120, 0, 0},
    {"|year|years|yr|yrs|y|", 12, 0, 0},
    {"|quarter|quarters|", 3, 0, 0},
    {"|month|months|mon|mons|", 1, 0, 0},
    {"|week|weeks|w|", 0, 7, 0},
    {"|day|days|d|", 0, 1, 0},
    {"|hour|hours|hr|hrs|h|", 0, 0, kMicrosecondsPerHour},
    {"|minute|minutes|min|mins|m|", 0, 0, kMicrosecondsPerMinute},
    {"|second|seconds|sec|secs|s|", 0, 0, kMicrosecondsPerSecond},
    {"|millisecond|milliseconds|msec|ms|", 0, 0, 1000},
    {"|microsecond|microseconds|usec|us|", 0, 0, 1},
};

// Wide enough that adding up cannot overflow.
struct IntervalSum {
  Int128 months = 0;
  Int128 days = 0;
  Int128 microseconds = 0;
};

constexpr int kAmountPlaces = 6;
constexpr int64_t kAmountOne = 1'000'000;

// What is left of a month becomes days, at 30 a month, and what is left of a day becomes time.
bool AddUnit(Int128 amount, std::string_view name, IntervalSum& sum) {
  const std::string key = "|" + AsciiLower(name) + "|";
  for (const IntervalUnit& unit : kIntervalUnits) {
    if (unit.names.find(key) == std::string_view::npos) continue;
    const Int128 months = amount * unit.months;
    const Int128 days = amount * unit.days + months % kAmountOne * 30;
    const Int128 microseconds = amount * unit.microseconds + days % kAmountOne * kMicrosecondsPerDay;
    sum.months += months / kAmountOne;
    sum.days += days / kAmountOne;
    sum.microseconds += microseconds / kAmountOne;
    return microseconds % kAmountOne == 0;
  }
  return false;
}

// "3 days" or "-04:05:06".
bool TakeIntervalPart(Cursor& cursor, IntervalSum& sum) {
  const int sign = cursor.Take('-') ? -1 : 1;
  if (sign > 0) cursor.Take('+');
  const std::string_view written = cursor.TakeWhile([](char next) { return digits::IsDigit(next) || next == '.'; });
  const std::optional<Int128> amount = ParseDecimal(written, digits::kMaxDigits + kAmountPlaces, kAmountPlaces);
  if (!amount) return false;
  if (cursor.Peek() == ':') {
    int64_t nanoseconds = 0;
    if (!TakeAfterHour(cursor, nanoseconds) || nanoseconds % 1000 != 0) return false;
    sum.microseconds += sign * nanoseconds / 1000;
    return AddUnit(sign * *amount, "hour", sum);
  }
  cursor.SkipSpaces();
  const std::string_view name =
      cursor.TakeWhile([](char next) { return (next | 0x20) >= 'a' && (next | 0x20) <= 'z'; });
  return AddUnit(sign * *amount, name.empty() && cursor.done() ? "second" : name, sum);
}

}  // namespace

std::optional<text::MomentToken> text::ScanMoment(std::string_view text) {
  Cursor cursor(text);
  MomentToken moment;
  if (!TakeDate(cursor, moment.days)) return std::nullopt;
  moment.has_time = cursor.Take('T') || cursor.SkipSpaces();
  if (moment.has_time) {
    if (!TakeTime(cursor, moment.nanoseconds)) return std::nullopt;
    cursor.SkipSpaces();
    moment.has_offset = !cursor.done() && cursor.TakeUtcOffset(moment.offset_seconds);
  }
  return cursor.done() ? std::optional(moment) : std::nullopt;
}

std::optional<int32_t> ParseDate(std::string_view text) {
  const std::optional<text::MomentToken> moment = text::ScanMoment(Trim(text));
  return moment && moment->nanoseconds == 0 ? std::optional(moment->days) : std::nullopt;
}

std::optional<int64_t> ParseTime(std::string_view text) {
  Cursor cursor(Trim(text));
  int64_t nanoseconds = 0;
  if (!TakeTime(cursor, nanoseconds) || !cursor.done() || nanoseconds % 1000 != 0) return std::nullopt;
  return nanoseconds / 1000;
}

std::optional<int64_t> ParseTimestamp(std::string_view text) { return ParseTicks(text, 1000); }
std::optional<int64_t> ParseTimestampNs(std::string_view text) { return ParseTicks(text, 1); }

std::optional<Interval> ParseInterval(std::string_view text) {
  Cursor cursor(Trim(text));
  IntervalSum sum;
  int sign = 1;
  do {
    if (!TakeIntervalPart(cursor, sum) || sum.microseconds != static_cast<int64_t>(sum.microseconds))
      return std::nullopt;
    cursor.SkipSpaces();
    if (cursor.rest().size() == 3 && cursor.Take("ago")) sign = -1;
  } while (!cursor.done());
  sum = {sum.months * sign, sum.days * sign, sum.microseconds * sign};
  const Interval interval{static_cast<int32_t>(sum.months), static_cast<int32_t>(sum.days),
                          static_cast<int64_t>(sum.microseconds)};
  const bool fits =
      interval.months == sum.months && interval.days == sum.days && interval.microseconds == sum.microseconds;
  return fits ? std::optional(interval) : std::nullopt;
}

}  // namespace sluice
