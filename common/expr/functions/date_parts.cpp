// The parts of dates, times, timestamps and intervals. A timestamptz is taken in UTC.
#include "common/expr/binder.h"
#include "common/expr/functions/moments.h"
#include "common/expr/kernel.h"

namespace sluice::expr {
namespace {

int64_t Year(int32_t days) noexcept { return CivilFromDays(days).year; }
int64_t Month(int32_t days) noexcept { return CivilFromDays(days).month; }
int64_t Day(int32_t days) noexcept { return CivilFromDays(days).day; }
int64_t DayOfWeek(int32_t days) noexcept { return Weekday(days); }
int64_t DayInYear(int32_t days) noexcept { return DayOfYear(days); }
int64_t Week(int32_t days) noexcept { return IsoWeekOf(days).week; }
int64_t IsoYear(int32_t days) noexcept { return IsoWeekOf(days).year; }
int64_t Quarter(int32_t days) noexcept { return (Month(days) + 2) / 3; }
int64_t IsoDayOfWeek(int32_t days) noexcept { return (Weekday(days) + 6) % 7 + 1; }

// The first century has the years 1 to 100, and there is no century 0.
template <int kYears>
int64_t Period(int32_t days) noexcept {
  const int64_t year = Year(days);
  return year > 0 ? (year - 1) / kYears + 1 : year / kYears - 1;
}

Text DayName(int32_t days) { return Text(kWeekdayNames[Weekday(days)]); }
Text MonthName(int32_t days) { return Text(kMonthNames[Month(days) - 1]); }
int32_t LastDay(int32_t days) { return FirstDayOfMonth(MonthNumber(days) + 1) - 1; }

// Of a time or a timestamp: how many whole `kUnit`s have passed in the current `kWithin`.
template <int64_t kUnit, int64_t kWithin>
int64_t ClockPart(int64_t microseconds) noexcept {
  return FloorModulo(microseconds, kWithin) / kUnit;
}

constexpr Kernel kHour = kPerRow<ClockPart<kMicrosecondsPerHour, kMicrosecondsPerDay>>;
constexpr Kernel kMinute = kPerRow<ClockPart<kMicrosecondsPerMinute, kMicrosecondsPerHour>>;
constexpr Kernel kMicrosecond = kPerRow<ClockPart<1, kMicrosecondsPerMinute>>;

template <int64_t kUnit>
int64_t CountIn(int64_t microseconds) noexcept {
  return microseconds / kUnit;
}

double Epoch(int64_t microseconds) noexcept { return static_cast<double>(microseconds) / kMicrosecondsPerSecond; }

int64_t MonthsOf(Interval interval) noexcept { return interval.months; }
int64_t DaysOf(Interval interval) noexcept { return interval.days; }
int64_t MicrosecondsOf(Interval interval) noexcept { return interval.microseconds; }

// A year counts 365.25 days, and a month 30.
double EpochOfInterval(Interval interval) noexcept {
  const int years = interval.months / 12;
  const double days = 365.25 * years + 30 * (interval.months % 12) + interval.days;
  return days * 86'400 + Epoch(interval.microseconds);
}

void NamedPart(Expr& call) {
  call = *MakeCall(DatePart(ConstantArgument(call, 0, "part").text).function, {call.arguments[1]});
}

// clang-format off
constexpr Function kFunctions[] = {
    {"date_part datepart(text, any) -> ?", "the part of that name; also extract(part FROM x)",
     {}, 0, kNeverFails, kStrict, NamedPart},
    {"year(date) -> bigint", "the year", kPerRow<Year>, 1.5},
    {"year(instant) = year($1::date)"},
    {"year(interval) = interval_months($1) // 12"},
    {"quarter(date) -> bigint", "1 to 4", kPerRow<Quarter>, 1.5},
    {"quarter(instant) = quarter($1::date)"},
    {"month(date) -> bigint", "1 to 12", kPerRow<Month>, 1.5},
    {"month(instant) = month($1::date)"},
    {"month(interval) = interval_months($1) % 12"},
    {"day dayofmonth(date) -> bigint", "1 to 31", kPerRow<Day>, 1.5},
    {"day dayofmonth(instant) = day($1::date)"},
    {"day dayofmonth(interval) -> bigint", "", kPerRow<DaysOf>, 0.5},
    {"dayofweek weekday(date) -> bigint", "0 for Sunday to 6", kPerRow<DayOfWeek>, 1},
    {"dayofweek weekday(instant) = dayofweek($1::date)"},
    {"isodow(date) -> bigint", "1 for Monday to 7", kPerRow<IsoDayOfWeek>, 1},
    {"isodow(instant) = isodow($1::date)"},
    {"dayofyear(date) -> bigint", "1 to 366", kPerRow<DayInYear>, 3},
    {"dayofyear(instant) = dayofyear($1::date)"},
    {"week weekofyear(date) -> bigint", "the ISO week, 1 to 53", kPerRow<Week>, 5},
    {"week weekofyear(instant) = week($1::date)"},
    {"isoyear(date) -> bigint", "the year of the ISO week", kPerRow<IsoYear>, 3},
    {"isoyear(instant) = isoyear($1::date)"},
    {"yearweek(any) = isoyear($1) * 100 + week($1)", "both, as in 202514"},
    {"decade(any) = year($1) // 10", "the year without its last digit"},
    {"century(date) -> bigint", "21 from 2001 on", kPerRow<Period<100>>, 2},
    {"century(instant) = century($1::date)"},
    {"millennium(date) -> bigint", "3 from 2001 on", kPerRow<Period<1000>>, 2},
    {"millennium(instant) = millennium($1::date)"},
    {"era(any) = cast(year($1) > 0 as bigint)", "1 for AD, 0 for BC"},
    {"julian(instant) = 2440588 + epoch($1) / 86400", "the Julian day number"},
    {"dayname(date) -> text", "Monday to Sunday", kPerRow<DayName>, 5},
    {"dayname(instant) = dayname($1::date)"},
    {"monthname(date) -> text", "January to December", kPerRow<MonthName>, 5},
    {"monthname(instant) = monthname($1::date)"},
    {"last_day(date) -> date", "the last day of its month", kPerRow<LastDay>, 5, MayFail},
    {"last_day(instant) = last_day($1::date)"},
    {"hour(instant) -> bigint", "0 to 23", kHour, 1},
    {"hour(time) -> bigint", "", kPerRow<CountIn<kMicrosecondsPerHour>>, 1},
    {"hour(interval) = interval_microseconds($1) // 3600000000"},
    {"minute(instant) -> bigint", "0 to 59", kMinute, 1},
    {"minute(time) -> bigint", "", kMinute, 1},
    {"minute(interval) = interval_microseconds($1) // 60000000 % 60"},
    {"second(any) = microsecond($1) // 1000000", "0 to 59"},
    {"millisecond(any) = microsecond($1) // 1000", "within the minute"},
    {"microsecond(instant) -> bigint", "within the minute", kMicrosecond, 1},
    {"microsecond(time) -> bigint", "", kMicrosecond, 1},
    {"microsecond(interval) = interval_microseconds($1) % 60000000"},
    {"interval_months(interval) -> bigint", "", kPerRow<MonthsOf>, 0.5},
    {"interval_microseconds(interval) -> bigint", "", kPerRow<MicrosecondsOf>, 0.5},
    {"epoch(instant) -> double", "seconds since 1970, or in an interval", kPerRow<Epoch>, 1},
    {"epoch(time) -> double", "", kPerRow<Epoch>, 1},
    {"epoch(interval) -> double", "", kPerRow<EpochOfInterval>, 2},
    {"epoch_ms(instant) -> bigint", "milliseconds since 1970; of a number, the reverse", kPerRow<CountIn<1000>>, 1},
    {"epoch_ms(bigint) = make_timestamp($1 * 1000)"},
    {"epoch_us(instant) -> bigint", "microseconds since 1970", kPerRow<CountIn<1>>, 0.3, kNeverFails, kInjective},
    {"epoch_ns(instant) = epoch_us($1) * 1000", "nanoseconds since 1970"},
    {"epoch_ns(timestamp_ns) -> bigint", "", kPerRow<CountIn<1>>, 0.3, kNeverFails, kInjective},
};
// clang-format on

}  // namespace

Family DatePartFunctions() { return kFunctions; }

}  // namespace sluice::expr
