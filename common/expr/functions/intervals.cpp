// Intervals, and the arithmetic of dates and timestamps.
#include <cmath>

#include "common/expr/functions/moments.h"
#include "common/expr/kernel.h"

namespace sluice::expr {
namespace {

constexpr int kDaysInIntervalMonth = 30;

Interval CheckedInterval(Int128 months, Int128 days, Int128 microseconds) {
  const Interval result{static_cast<int32_t>(months), static_cast<int32_t>(days), static_cast<int64_t>(microseconds)};
  if (result.months != months || result.days != days || !FitsInt64(microseconds)) FailOverflow(TypeKind::kInterval);
  return result;
}

template <int kMonths, int kDays, int64_t kMicroseconds>
Interval Units(int64_t count) {
  return CheckedInterval(Int128{count} * kMonths, Int128{count} * kDays, Int128{count} * kMicroseconds);
}

Int128 Whole(double value) {
  if (!(std::abs(value) < 0x1p100)) FailOverflow(TypeKind::kInterval);
  return static_cast<Int128>(value);
}

template <int64_t kMicroseconds>
Interval FractionalUnits(double count) {
  return CheckedInterval(0, 0, Whole(std::rint(count * kMicroseconds)));
}

Interval Sum(Interval left, Interval right) {
  return CheckedInterval(Int128{left.months} + right.months, Int128{left.days} + right.days,
                         Int128{left.microseconds} + right.microseconds);
}

Interval Times(Interval value, int64_t factor) {
  return CheckedInterval(Int128{factor} * value.months, Int128{factor} * value.days,
                         Int128{factor} * value.microseconds);
}

// A fraction of a month becomes days, and a fraction of a day becomes time.
Interval Scaled(Interval value, double factor) {
  const auto tidy = [](double number) { return std::rint(number * 1e6) / 1e6; };
  const double months = value.months * factor;
  const double days = value.days * factor;
  const double extra_days = tidy((months - std::trunc(months)) * kDaysInIntervalMonth);
  const double seconds = tidy((days - std::trunc(days) + extra_days - std::trunc(extra_days)) * 86'400);
  const double carried_days = std::trunc(seconds / 86'400);
  const double microseconds =
      static_cast<double>(value.microseconds) * factor + (seconds - carried_days * 86'400) * kMicrosecondsPerSecond;
  return CheckedInterval(Whole(months), Whole(days) + Whole(extra_days) + Whole(carried_days),
                         Whole(std::rint(microseconds)));
}

Interval Divided(Interval value, int64_t divisor) {
  if (divisor == 0) FailRow("division by zero");
  const Int128 days = Int128{value.months} % divisor * kDaysInIntervalMonth + value.days;
  const Int128 microseconds = (days % divisor * kMicrosecondsPerDay + value.microseconds) / divisor;
  return CheckedInterval(Int128{value.months} / divisor, days / divisor, microseconds);
}

int32_t AddDays(int32_t date, int64_t days) {
  if (__builtin_add_overflow(date, days, &date)) FailOverflow(TypeKind::kDate);
  return date;
}

int64_t DaysBetween(int32_t later, int32_t earlier) noexcept { return int64_t{later} - earlier; }

// As in DuckDB, a timestamptz that goes back does so by the time first.
int64_t AddToInstant(int64_t instant, Interval interval) {
  if (interval.months >= 0 && interval.days >= 0 && interval.microseconds >= 0) return AddInterval(instant, interval);
  return AddInterval(AddInterval(instant, {0, 0, interval.microseconds}), {interval.months, interval.days});
}

int64_t AddToTime(int64_t time, Interval interval) {
  return TimeOfTimestamp(time + interval.microseconds % kMicrosecondsPerDay);
}

Interval Distance(int64_t later, int64_t earlier) {
  const int64_t microseconds = CheckedTimestamp(Int128{later} - earlier);
  return CheckedInterval(0, microseconds / kMicrosecondsPerDay, microseconds % kMicrosecondsPerDay);
}

// Field by field, borrowing the length of the earlier month.
Interval Age(int64_t later, int64_t earlier) {
  if (later < earlier) return Times(Age(earlier, later), -1);
  const CivilDate start = CivilFromDays(DayOfTimestamp(earlier));
  const CivilDate end = CivilFromDays(DayOfTimestamp(later));
  const int64_t time = TimeOfTimestamp(later) - TimeOfTimestamp(earlier);
  const int32_t days = end.day - start.day - (time < 0);
  return {(end.year - start.year) * 12 + end.month - start.month - (days < 0),
          days < 0 ? days + DaysInMonth(start.year, start.month) : days, TimeOfTimestamp(time)};
}

// clang-format off
constexpr Function kFunctions[] = {
    {"to_decades(bigint) -> interval", "INTERVAL n DECADE", kPerRow<Units<120, 0, 0>>, 1, MayFail},
    {"to_years(bigint) -> interval", "INTERVAL n YEAR", kPerRow<Units<12, 0, 0>>, 1, MayFail},
    {"to_quarters(bigint) -> interval", "INTERVAL n QUARTER", kPerRow<Units<3, 0, 0>>, 1, MayFail},
    {"to_months(bigint) -> interval", "INTERVAL n MONTH", kPerRow<Units<1, 0, 0>>, 1, MayFail},
    {"to_weeks(bigint) -> interval", "INTERVAL n WEEK", kPerRow<Units<0, 7, 0>>, 1, MayFail},
    {"to_days(bigint) -> interval", "INTERVAL n DAY", kPerRow<Units<0, 1, 0>>, 1, MayFail},
    {"to_hours(bigint) -> interval", "INTERVAL n HOUR", kPerRow<Units<0, 0, kMicrosecondsPerHour>>, 1, MayFail},
    {"to_minutes(bigint) -> interval", "INTERVAL n MINUTE", kPerRow<Units<0, 0, kMicrosecondsPerMinute>>, 1, MayFail},
    {"to_seconds(double) -> interval", "INTERVAL n SECOND",
     kPerRow<FractionalUnits<kMicrosecondsPerSecond>>, 3, MayFail},
    {"to_milliseconds(double) -> interval", "INTERVAL n MILLISECOND", kPerRow<FractionalUnits<1000>>, 3, MayFail},
    {"to_microseconds(bigint) -> interval", "INTERVAL n MICROSECOND", kPerRow<Units<0, 0, 1>>, 1},
    {"+(date, bigint) -> date", "", kPerRow<AddDays>, 0.5, MayFail, kInjective},
    {"+(bigint, date) = $2 + $1"},
    {"+(timestamp, interval) -> timestamp", "", kPerRow<AddInterval>, 4, MayFail},
    {"+(timestamptz, interval) -> timestamptz", "", kPerRow<AddToInstant>, 4, MayFail},
    {"+(interval, instant) = $2 + $1"},
    {"+(time, interval) -> time", "", kPerRow<AddToTime>, 1},
    {"+(interval, time) = $2 + $1"},
    {"+(interval, interval) -> interval", "", kPerRow<Sum>, 1, MayFail},
    {"-(date, date) -> bigint", "", kPerRow<DaysBetween>, 0.3, kNeverFails, kInjective},
    {"-(date, bigint) = $1 + -$2"},
    {"-(instant, instant) -> interval", "", kPerRow<Distance>, 2, MayFail},
    {"-(instant, interval) = $1 + -$2"},
    {"-(time, interval) = $1 + -$2"},
    {"-(interval, interval) = $1 + -$2"},
    {"negate(interval) = $1 * -1"},
    {"*(interval, bigint) -> interval", "", kPerRow<Times>, 1, MayFail},
    {"*(interval, double) -> interval", "", kPerRow<Scaled>, 15, MayFail},
    {"*(bigint, interval) = $2 * $1"},
    {"*(double, interval) = $2 * $1"},
    {"/(interval, bigint) -> interval", "", kPerRow<Divided>, 15, MayFail},
    {"date_add(any, any) = $1 + $2", "a date or timestamp plus an interval"},
    {"age(instant, instant) -> interval", "the first minus the second in years, months and days; of one, from today",
     kPerRow<Age>, 6},
};
// clang-format on

}  // namespace

Family IntervalFunctions() { return kFunctions; }

}  // namespace sluice::expr
