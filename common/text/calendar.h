// The proleptic Gregorian calendar, in days since 1970-01-01. Year 0 is 1 BC.
#pragma once

#include <cstdint>

namespace sluice {

inline constexpr int64_t kMicrosecondsPerSecond = 1'000'000;
inline constexpr int64_t kMicrosecondsPerMinute = 60 * kMicrosecondsPerSecond;
inline constexpr int64_t kMicrosecondsPerHour = 60 * kMicrosecondsPerMinute;
inline constexpr int64_t kMicrosecondsPerDay = 24 * kMicrosecondsPerHour;

// The days of every year up to this far from year 0 fit an int32_t.
inline constexpr int32_t kMaxYear = 5'800'000;

inline constexpr const char* kMonthNames[] = {"January", "February", "March",     "April",   "May",      "June",
                                              "July",    "August",   "September", "October", "November", "December"};
inline constexpr const char* kWeekdayNames[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                "Thursday", "Friday", "Saturday"};

struct CivilDate {
  int32_t year = 1970;
  int32_t month = 1;  // 1 to 12.
  int32_t day = 1;    // From 1.

  bool operator==(const CivilDate&) const = default;
};

// Both round toward negative infinity. The divisor is positive.
constexpr int64_t FloorDivide(int64_t value, int64_t divisor) { return value / divisor - (value % divisor < 0); }
constexpr int64_t FloorModulo(int64_t value, int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

constexpr bool IsLeapYear(int32_t year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

constexpr int32_t DaysInMonth(int32_t year, int32_t month) {
  return month == 2 ? 28 + IsLeapYear(year) : 30 + ((month + month / 8) & 1);
}

constexpr bool IsValidDate(CivilDate date) {
  return date.year >= -kMaxYear && date.year <= kMaxYear && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
         date.day <= DaysInMonth(date.year, date.month);
}

namespace calendar {

// The arithmetic counts from a March, so that the leap day comes last, and from so long ago that it needs no sign.
inline constexpr uint64_t kDaysIn400Years = 146'097;
inline constexpr uint64_t kShiftYears = 400 * 15'000;
inline constexpr uint64_t kShiftDays = kDaysIn400Years * 15'000 + 719'468;

}  // namespace calendar

// The date is valid.
constexpr int32_t DaysFromCivil(CivilDate date) {
  const uint32_t early = date.month <= 2;
  const uint64_t year = static_cast<uint32_t>(date.year + calendar::kShiftYears - early);
  const uint32_t month = date.month + 12 * early - 3;
  const uint64_t century = year / 100;
  const uint64_t days = year * 1461 / 4 - century + century / 4 + (153 * month + 2) / 5 + date.day - 1;
  return static_cast<int32_t>(days - calendar::kShiftDays);
}

constexpr CivilDate CivilFromDays(int32_t days) {
  const uint64_t quarters = 4 * (days + calendar::kShiftDays) + 3;
  const auto century = static_cast<uint32_t>(quarters / calendar::kDaysIn400Years);
  const uint32_t quarters_in_century = static_cast<uint32_t>(quarters % calendar::kDaysIn400Years) | 3;
  const uint32_t day_of_year = quarters_in_century % 1461 / 4;
  const uint32_t month = (5 * day_of_year + 2) / 153;
  const uint32_t early = month >= 10;
  return {static_cast<int32_t>(100 * century + quarters_in_century / 1461 + early - calendar::kShiftYears),
          static_cast<int32_t>(month + 3 - 12 * early), static_cast<int32_t>(day_of_year - (153 * month + 2) / 5 + 1)};
}

// 0 for Sunday to 6 for Saturday.
constexpr int32_t Weekday(int32_t days) { return static_cast<int32_t>(FloorModulo(int64_t{days} + 4, 7)); }

// From 1.
constexpr int32_t DayOfYear(int32_t days) {
  const CivilDate date = CivilFromDays(days);
  return (275 * date.month / 9) - (date.month > 2 ? 2 - IsLeapYear(date.year) : 0) + date.day - 30;
}

struct IsoWeek {
  int32_t year = 0;
  int32_t week = 0;  // 1 to 53.
};

// A week belongs to the year of its Thursday.
constexpr IsoWeek IsoWeekOf(int32_t days) {
  const auto thursday = static_cast<int32_t>(int64_t{days} - (Weekday(days) + 6) % 7 + 3);
  return {CivilFromDays(thursday).year, (DayOfYear(thursday) + 6) / 7};
}

// The two parts of a timestamp in microseconds.
constexpr int32_t DayOfTimestamp(int64_t timestamp) {
  return static_cast<int32_t>(FloorDivide(timestamp, kMicrosecondsPerDay));
}
constexpr int64_t TimeOfTimestamp(int64_t timestamp) { return FloorModulo(timestamp, kMicrosecondsPerDay); }

}  // namespace sluice
