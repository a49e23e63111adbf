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

int32_t CheckedDate(int64_t year, int64_t month, int64_t day) {
  const CivilDate date{static_cast<int32_t>(year), static_cast<int32_t>(month), static_cast<int32_t>(day)};
  if (date.year != year || date.month != month || date.day != day || !IsValidDate(date)) {
    FailRow("{}-{:02}-{:02} is not a date", year, month, day);
  }
  return DaysFromCivil(date);
}

int64_t AddInterval(int64_t timestamp, Interval interval) {
  int64_t added_days = interval.days;
  if (interval.months != 0) {
    const int32_t days = DayOfTimestamp(timestamp);
    const CivilDate date = CivilFromDays(days);
    CivilDate moved = MonthOfNumber(MonthNumber(date) + interval.months);
    moved.day = date.day <= 28 ? date.day : std::min(date.day, DaysInMonth(moved.year, moved.month));
    added_days += int64_t{DaysFromCivil(moved)} - days;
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
