#include "common/expr/functions/moments.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/expr/kernel.h"

namespace sluice::expr {
namespace {

struct PartNames {
  std::string_view names;  // With a space after each; the first is the function.
  int64_t months = 0;
  int64_t microseconds = 0;
};

constexpr PartNames kParts[] = {
    {"day days d dayofmonth ", 0, kMicrosecondsPerDay},
    {"month months mon mons ", 1},
    {"year years yr yrs y ", 12},
    {"week weeks w weekofyear ", 0, 7 * kMicrosecondsPerDay},
    {"quarter quarters ", 3},
    {"hour hours hr hrs h ", 0, kMicrosecondsPerHour},
    {"minute minutes min mins m ", 0, kMicrosecondsPerMinute},
    {"second seconds sec secs s ", 0, kMicrosecondsPerSecond},
    {"millisecond milliseconds ms msec msecs ", 0, 1000},
    {"microsecond microseconds us usec usecs ", 0, 1},
    {"decade decades dec decs ", 120},
    {"century centuries cent c ", 1200},
    {"millennium millennia millenniums mil mils ", 12'000},
    {"dayofweek dow weekday "},
    {"isodow "},
    {"dayofyear doy "},
    {"isoyear "},
    {"yearweek "},
    {"epoch "},
    {"era "},
    {"julian "},
};

}  // namespace

int64_t CheckedTimestamp(Int128 microseconds) {
  if (!FitsInt64(microseconds)) FailOverflow(TypeKind::kTimestamp);
  return static_cast<int64_t>(microseconds);
}

int32_t CheckedDate(int64_t year, int64_t month, int64_t day) {
  const CivilDate date{static_cast<int32_t>(year), static_cast<int32_t>(month), static_cast<int32_t>(day)};
  if (date.year != year || date.month != month || date.day != day || !IsValidDate(date)) {
    FailRow("{}-{:02}-{:02} is not a date", year, month, day);
  }
  return DaysFromCivil(date);
}

int64_t MonthNumber(int32_t days) {
  const CivilDate date = CivilFromDays(days);
  return int64_t{date.year} * 12 + date.month - 1;
}

int32_t FirstDayOfMonth(int64_t month_number) {
  return CheckedDate(FloorDivide(month_number, 12), FloorModulo(month_number, 12) + 1, 1);
}

int64_t AddInterval(int64_t timestamp, Interval interval) {
  int64_t added_days = interval.days;
  if (interval.months != 0) {
    const int32_t days = DayOfTimestamp(timestamp);
    const CivilDate date = CivilFromDays(days);
    const int64_t number = int64_t{date.year} * 12 + date.month - 1 + interval.months;
    const auto year = static_cast<int32_t>(FloorDivide(number, 12));
    const auto month = static_cast<int32_t>(FloorModulo(number, 12) + 1);
    added_days += int64_t{CheckedDate(year, month, std::min(date.day, DaysInMonth(year, month)))} - days;
  }
  return CheckedTimestamp(Int128{added_days} * kMicrosecondsPerDay + timestamp + interval.microseconds);
}

DatePart::DatePart(std::string_view name) {
  const std::string word = Format(" {} ", AsciiLower(name));
  std::vector<std::string> known;
  for (const PartNames& part : kParts) {
    function = part.names.substr(0, part.names.find(' '));
    months = part.months;
    microseconds = part.microseconds;
    if (Format(" {}", part.names).find(word) != std::string::npos) return;
    known.emplace_back(function);
  }
  Throw(ErrorKind::kUsage, "{} is not a part of a date{}", Quoted(name), DidYouMean(name, known));
}

}  // namespace sluice::expr
