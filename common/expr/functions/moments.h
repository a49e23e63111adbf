// Arithmetic on timestamps that the date families share. What is out of range fails its row.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/expr/exact.h"
#include "common/text/calendar.h"

namespace sluice::expr {

inline int64_t CheckedTimestamp(Int128 microseconds) {
  if (!FitsInt64(microseconds)) FailOverflow(TypeKind::kTimestamp);
  return static_cast<int64_t>(microseconds);
}
int32_t CheckedDate(int64_t year, int64_t month, int64_t day);
inline int64_t TimestampOf(int32_t days, int64_t time = 0) {
  return CheckedTimestamp(Int128{days} * kMicrosecondsPerDay + time);
}

// Months since January of year 0, and back to the first day of one.
inline int64_t MonthNumber(CivilDate date) { return int64_t{date.year} * 12 + date.month - 1; }
inline int64_t MonthNumber(int32_t days) { return MonthNumber(CivilFromDays(days)); }
inline CivilDate MonthOfNumber(int64_t month_number) {
  const auto shifted = static_cast<uint64_t>(month_number + int64_t{kMaxYear} * 12);
  if (shifted > uint64_t{kMaxYear} * 24) FailOverflow(TypeKind::kDate);
  return {static_cast<int32_t>(shifted / 12) - kMaxYear, static_cast<int32_t>(shifted % 12) + 1, 1};
}
inline int32_t FirstDayOfMonth(int64_t month_number) { return DaysFromCivil(MonthOfNumber(month_number)); }

// Months first, keeping the day where the month has it; then days; then time.
int64_t AddInterval(int64_t timestamp, Interval interval);

// A part of a date by any of its names: 'month', 'months', 'mon'.
struct DatePart {
  // Throws a usage Error for an unknown name.
  explicit DatePart(std::string_view name);

  std::string_view function;  // The one that extracts it.
  int64_t months = 0;         // Its length, if it is a unit: one of these two.
  int64_t microseconds = 0;
};

}  // namespace sluice::expr
