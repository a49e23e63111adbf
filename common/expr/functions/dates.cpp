// Making, rounding, reading and writing dates and timestamps, and time zones.
#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <dlfcn.h>

#include <algorithm>
#include <cmath>

#include "common/base/strings.h"
#include "common/expr/functions/moments.h"
#include "common/expr/kernel.h"
#include "common/text/date_pattern.h"

namespace sluice::expr {
namespace {

constexpr int64_t kMicrosecondsPerWeek = 7 * kMicrosecondsPerDay;
// Buckets count from here unless told: 2000-01-03, a Monday, or for months 2000-01-01.
constexpr int64_t kBucketOrigin = 10'959 * kMicrosecondsPerDay;

int64_t MicrosecondsOfSeconds(double seconds) {
  const double microseconds = std::rint(seconds * kMicrosecondsPerSecond);
  if (!(std::abs(microseconds) < 0x1p63)) FailOverflow(TypeKind::kTimestamp);
  return static_cast<int64_t>(microseconds);
}

int64_t MakeTime(int64_t hour, int64_t minute, double second) {
  const bool end_of_day = hour == 24 && minute == 0 && second == 0;
  if (!end_of_day && !(hour >= 0 && hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second <= 60)) {
    FailRow("{}:{:02}:{:02} is not a time", hour, minute, second);
  }
  return hour * kMicrosecondsPerHour + minute * kMicrosecondsPerMinute + MicrosecondsOfSeconds(second);
}

int64_t FromMicroseconds(int64_t microseconds) noexcept { return microseconds; }

struct Unit : DatePart {
  explicit Unit(std::string_view name) : DatePart(name) {
    if (months == 0 && microseconds == 0) {
      Throw(ErrorKind::kUsage, "{} is not a unit of time such as 'day' or 'month'", Quoted(name));
    }
  }
};

int64_t MonthBucket(int64_t months, int64_t timestamp, int64_t origin_month) {
  const int64_t month = MonthNumber(DayOfTimestamp(timestamp));
  return TimestampOf(FirstDayOfMonth(month - FloorModulo(month - origin_month, months)));
}

int64_t TimeBucket(int64_t width, int64_t timestamp, int64_t origin) {
  const int64_t distance = CheckedTimestamp(Int128{timestamp} - origin);
  return CheckedTimestamp(Int128{timestamp} - FloorModulo(distance, width));
}

int64_t Truncate(const Unit& unit, int64_t timestamp) {
  if (unit.microseconds == kMicrosecondsPerDay) return TimestampOf(DayOfTimestamp(timestamp));
  if (unit.months == 1)
    return TimestampOf(DayOfTimestamp(timestamp) + 1 - CivilFromDays(DayOfTimestamp(timestamp)).day);
  if (unit.months != 0) return MonthBucket(unit.months, timestamp, 0);
  return TimeBucket(unit.microseconds, timestamp, kBucketOrigin);
}

int64_t BucketFrom(Interval width, int64_t timestamp, int64_t origin) {
  const int64_t microseconds = TimestampOf(width.days, width.microseconds);
  if (width.months > 0 && microseconds == 0) {
    return MonthBucket(width.months, timestamp, MonthNumber(DayOfTimestamp(origin)));
  }
  if (width.months != 0 || microseconds <= 0)
    FailRow("a bucket must be a positive number of months, or of days and time");
  return TimeBucket(microseconds, timestamp, origin);
}

int64_t Bucket(Interval width, int64_t timestamp) { return BucketFrom(width, timestamp, kBucketOrigin); }

// The boundaries between the two; weeks are whole spans of seven days.
int64_t Difference(const Unit& unit, int64_t start, int64_t end) {
  const int32_t start_day = DayOfTimestamp(start);
  const int32_t end_day = DayOfTimestamp(end);
  if (unit.months != 0) return MonthNumber(end_day) / unit.months - MonthNumber(start_day) / unit.months;
  if (unit.microseconds == kMicrosecondsPerWeek) return (end_day - start_day) / 7;
  return CheckedTimestamp(Int128{FloorDivide(end, unit.microseconds)} - FloorDivide(start, unit.microseconds));
}

// The whole units between the two.
int64_t Elapsed(const Unit& unit, int64_t start, int64_t end) {
  if (unit.months == 0) return CheckedTimestamp(Int128{end} - start) / unit.microseconds;
  if (start > end) return -Elapsed(unit, end, start);
  const auto months = static_cast<int32_t>(MonthNumber(DayOfTimestamp(end)) - MonthNumber(DayOfTimestamp(start)));
  return (months - (AddInterval(start, {.months = months}) > end)) / unit.months;
}

Text Write(Arena& arena, int32_t days, int64_t time, const DatePattern& pattern) {
  char room[512];
  char* start = pattern.max_bytes() <= sizeof(room) ? room : arena.Allocate(pattern.max_bytes());
  return arena.Copy(std::string_view(start, pattern.Write(days, time, start)));
}

Text WriteDate(Arena& arena, int32_t days, const DatePattern& pattern) { return Write(arena, days, 0, pattern); }

Text WriteTimestamp(Arena& arena, int64_t timestamp, const DatePattern& pattern) {
  return Write(arena, DayOfTimestamp(timestamp), TimeOfTimestamp(timestamp), pattern);
}

// The patterns of a strptime call, to be tried in order.
struct Patterns {
  explicit Patterns(const Expr& call) {
    const Value& given = ConstantArgument(call, 1, "format");
    std::vector<std::string> quoted;
    for (const Value& item : given.type.is(TypeKind::kList) ? given.items : std::vector{given}) {
      if (!all.emplace_back(item.text).can_parse()) {
        Throw(ErrorKind::kUsage, "{} cannot read the week number in {}", call.name, Quoted(item.text));
      }
      quoted.push_back(Quoted(item.text));
    }
    description = Join(quoted, " or ");
  }

  std::vector<DatePattern> all;
  std::string description;
};

template <bool kFails>
Column Read(Call& call) {
  const auto& patterns = call.State<Patterns>(0, call.expr());
  Column result = call.NewResult();
  for (size_t row = 0; row < call.rows(); ++row) {
    std::optional<int64_t> timestamp;
    const std::string_view text = call[0].data<Text>()[row].view();
    for (size_t i = 0; i < patterns.all.size() && !timestamp; ++i) timestamp = patterns.all[i].Parse(text);
    result.data<int64_t>()[row] = timestamp.value_or(0);
    if (timestamp || result.IsNull(row)) continue;
    if (kFails) {
      call.Fail(row, Format("{} is not a date in the format {}", Quoted(text), patterns.description));
    } else {
      call.SetNull(row);
    }
  }
  return result;
}

void ReadType(Expr& call) {
  const bool has_offset = std::ranges::any_of(Patterns(call).all, &DatePattern::has_offset);
  call.type = has_offset ? TypeKind::kTimestampTz : TypeKind::kTimestamp;
}

// The tzdata that is installed beside the libraries, since the machine's own may be older, or missing.
std::string ZoneFolder() {
  Dl_info library{};
  SLUICE_CHECK(dladdr(reinterpret_cast<void*>(&absl::Now), &library) != 0);
  const std::string_view path = library.dli_fname;
  return Format("{}/../share/zoneinfo", path.substr(0, path.rfind('/')));
}

struct Zone {
  explicit Zone(std::string_view name) {
    static const std::string kFolder = ZoneFolder();
    const bool is_plain = !name.empty() && name[0] >= 'A' && name[0] <= 'Z' && name.find('.') == name.npos;
    if (EqualsIgnoreCase(name, "utc") || (is_plain && absl::LoadTimeZone(Format("{}/{}", kFolder, name), &zone)))
      return;
    Throw(ErrorKind::kUsage, "unknown time zone {}; write it like 'Europe/Paris'", Quoted(name));
  }

  absl::TimeZone zone;
};

int64_t ToLocal(int64_t instant, const Zone& zone) {
  const int offset_seconds = zone.zone.At(absl::FromUnixMicros(instant)).offset;
  return CheckedTimestamp(Int128{instant} + offset_seconds * kMicrosecondsPerSecond);
}

// A time that the clocks skip has the offset from before the change, and one that they repeat the offset after it.
int64_t FromLocal(int64_t local, const Zone& zone) {
  const absl::TimeZone::TimeInfo info = zone.zone.At(absl::CivilSecond() + FloorDivide(local, kMicrosecondsPerSecond));
  const int64_t seconds = absl::ToUnixSeconds(std::max(info.pre, info.post));
  return CheckedTimestamp(Int128{seconds} * kMicrosecondsPerSecond + FloorModulo(local, kMicrosecondsPerSecond));
}

// clang-format off
constexpr Function kFunctions[] = {
    {"make_date(bigint, bigint, bigint) -> date", "from year, month and day", kPerRow<CheckedDate>, 3, MayFail},
    {"make_time(bigint, bigint, double) -> time", "from hour, minute and second", kPerRow<MakeTime>, 3, MayFail},
    {"make_timestamp(bigint, bigint, bigint, bigint, bigint, double) = make_date($1, $2, $3) + make_time($4, $5, $6)",
     "from all six, or from microseconds since 1970"},
    {"make_timestamp(bigint) -> timestamp", "", kPerRow<FromMicroseconds>, 0.3, kNeverFails, kInjective},
    {"make_timestamp_ms(bigint) = make_timestamp($1 * 1000)", "from milliseconds since 1970"},
    {"to_timestamp(double) -> timestamptz", "from seconds since 1970", kPerRow<MicrosecondsOfSeconds>, 2, MayFail},
    {"date(any) = cast($1 as date)", "the same as a cast to date"},
    {"+(date, time) -> timestamp", "", kPerRow<TimestampOf>, 1, MayFail},
    {"+(time, date) = $2 + $1"},
    {"date_trunc datetrunc(text, instant) -> $2", "the start of its year, month, week, day, hour, ...",
     kPerRow<Truncate>, 5, MayFail},
    {"time_bucket(interval, instant) -> $2", "the start of its bucket of that width; a third argument is the origin",
     kPerRow<Bucket>, 4, MayFail},
    {"time_bucket(interval, instant, instant) -> $2", "", kPerRow<BucketFrom>, 4, MayFail},
    {"time_bucket(interval, date) = time_bucket($1, $2::timestamp)::date"},
    {"time_bucket(interval, date, date) = time_bucket($1, $2::timestamp, $3::timestamp)::date"},
    {"date_diff datediff(text, instant, instant) -> bigint", "the boundaries of a unit from the first to the second",
     kPerRow<Difference>, 5, MayFail},
    {"date_diff datediff(text, time, time) -> bigint", "", kPerRow<Difference>, 5},
    {"date_sub datesub(text, instant, instant) -> bigint", "the whole units from the first to the second",
     kPerRow<Elapsed>, 8, MayFail},
    {"date_sub datesub(text, time, time) -> bigint", "", kPerRow<Elapsed>, 8},
    {"strftime(instant, text) -> text", "written in a format such as '%d.%m.%Y'", kPerRow<WriteTimestamp>, 25},
    {"strftime(date, text) -> text", "", kPerRow<WriteDate>, 20},
    {"strftime(text, instant) = strftime($2, $1)"},
    {"strptime(text, text) -> ?", "a timestamp read by a format, or by the first that fits of a list of them",
     {Read<true>}, 12, MayFail, kReadsLiterals, ReadType},
    {"strptime(text, text[]) -> ?", "", {Read<true>}, 25, MayFail, kReadsLiterals, ReadType},
    {"try_strptime(text, text) -> ?", "the same, or NULL", {Read<false>}, 12, kNeverFails, kReadsLiterals, ReadType},
    {"try_strptime(text, text[]) -> ?", "", {Read<false>}, 25, kNeverFails, kReadsLiterals, ReadType},
    {"at_time_zone(timestamp, text) -> timestamptz", "x AT TIME ZONE z: from that zone's clocks to an instant, or back",
     kPerRow<FromLocal>, 40, MayFail},
    {"at_time_zone(timestamptz, text) -> timestamp", "", kPerRow<ToLocal>, 30, MayFail},
    {"timezone(text, instant) = $2 at time zone $1", "the same, with the zone first"},
};
// clang-format on

}  // namespace

Family DateFunctions() { return kFunctions; }

}  // namespace sluice::expr
