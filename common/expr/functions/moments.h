// Arithmetic on timestamps that the date families share. What is out of range fails its row.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/data/type.h"
#include "common/text/calendar.h"

namespace sluice::expr {

int64_t CheckedTimestamp(Int128 microseconds);
int32_t CheckedDate(int64_t year, int64_t month, int64_t day);
inline int64_t TimestampOf(int32_t days, int64_t time = 0) {
  return CheckedTimestamp(Int128{days} * kMicrosecondsPerDay + time);
}

// Months since January of year 0, and back to the first day of one.
int64_t MonthNumber(int32_t days);
int32_t FirstDayOfMonth(int64_t month_number);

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
