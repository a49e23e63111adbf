#include "common/connector/incremental.h"

#include <algorithm>
#include <ctime>

#include "common/base/strings.h"
#include "common/connector/declared.h"
#include "common/data/compare.h"
#include "common/data/hash.h"
#include "common/text/calendar.h"
#include "common/text/format.h"
#include "common/text/parse.h"
#include "common/text/parse_scalar.h"

namespace sluice {
namespace {

constexpr int64_t kDefaultLookbackMicroseconds = 5 * kMicrosecondsPerMinute;
// An id from a sequence is drawn before its row commits.
constexpr int64_t kDefaultLookbackIds = 10'000;
// The hashes travel in the plan.
constexpr size_t kMaxListedRows = 1'000'000;
// Stands for NULL, which so stays within every lookback.
constexpr Int128 kNullCursor = Int128{1} << 126;

constexpr OptionSpec kOptions[] = {
    {"cursor", OptionSpec::Shape::kText, "A number, date or time column that grows when a row is written.", {}, true},
    {"lookback", OptionSpec::Shape::kText,
     "How late a row may commit: a time such as 10m, a number for a number cursor, or none. By default 5m for times, "
     "and 10000 for an id."},
    {"key", OptionSpec::Shape::kList, "The columns that tell rows apart; the primary key by default."},
};

bool IsTime(const Type& type) { return type.is(TypeKind::kTimestamp) || type.is(TypeKind::kTimestampTz); }

int64_t LookbackOf(const Option* option, const Type& type) {
  int64_t lookback = type.is_numeric() ? 0 : kDefaultLookbackMicroseconds;
  if (option != nullptr && type.is_numeric()) {
    if (__builtin_mul_overflow(option->AsInteger(), PowerOfTen(type.scale()), &lookback)) {
      option->Fail("'lookback' is too large for a cursor of type {}", type.ToString());
    }
  } else if (option != nullptr) {
    const std::optional<Interval> span = option->AsText() == "0" ? Interval{} : ParseInterval(option->text);
    if (!span) option->Fail("'lookback' takes a time such as 30s, 10m or 2h, or none; not {}", Quoted(option->text));
    lookback = static_cast<int64_t>(TotalMicroseconds(*span));
  }
  if (lookback < 0) option->Fail("'lookback' cannot be negative");
  return type.is(TypeKind::kDate) ? (lookback + kMicrosecondsPerDay - 1) / kMicrosecondsPerDay : lookback;
}

Int128 CursorAt(const Column& column, size_t row) {
  if (column.IsNull(row)) return kNullCursor;
  if (column.type.storage() == Storage::kInt32) return column.data<int32_t>()[row];
  return column.type.storage() == Storage::kInt64 ? column.data<int64_t>()[row] : column.data<Int128>()[row];
}

// A changed row has a new cursor value, and so a new hash.
std::vector<uint64_t> Hashes(const Incremental& incremental, const DecodedBatch& batch) {
  std::vector<Column> columns;
  for (const uint32_t field : incremental.fields()) {
    // As text, so that the stored hashes still hold when a column is widened.
    columns.push_back(FormatColumn(batch.fields[field]));
  }
  std::vector<uint64_t> hashes;
  HashRows(columns, batch.rows, hashes);
  return hashes;
}

// Whether it is so long ago, in any time zone, that nothing stamped with it can still commit.
bool IsLongPast(const Incremental& incremental, Int128 value) {
  const Int128 unit = incremental.type.is(TypeKind::kDate) ? kMicrosecondsPerDay : 1;
  const Int128 now = Int128{std::time(nullptr)} * kMicrosecondsPerSecond;
  return !incremental.type.is_numeric() && (value + incremental.lookback + 1) * unit + kMicrosecondsPerDay < now;
}

void DropOldCandidates(Incremental& incremental) {
  const Int128 least = incremental.to.value_or(0) - incremental.lookback;
  std::erase_if(incremental.candidates, [&](const auto& candidate) { return candidate.first < least; });
}

}  // namespace

std::span<const OptionSpec> IncrementalOptions() { return kOptions; }

Incremental Incremental::Bind(const Option& options, const Schema& schema, std::span<const std::string> primary_key) {
  if (options.is_map()) options.CheckKeys({kOptions});
  const std::vector<std::string> names = NamesOf(schema);
  const Option& name = options.is_map() ? options.Get("cursor") : options;
  Incremental incremental{.cursor = FindColumn(names, name)};
  const Type& type = incremental.type = schema[incremental.cursor].type;
  if (!IsTime(type) && !type.is(TypeKind::kDate) && !type.is_integer() && !type.is(TypeKind::kDecimal)) {
    name.Fail(
        "a cursor must be an integer, a decimal, a date or a timestamp, but {} is {}; give its type under 'columns'",
        Quoted(name.text), type.ToString());
  }
  const Option* lookback = options.Find("lookback");
  incremental.looks_back = lookback == nullptr || !EqualsIgnoreCase(lookback->AsText(), "none");
  if (!incremental.looks_back) return incremental;
  incremental.lookback = LookbackOf(lookback, type);
  if (const Option* keys = options.Find("key")) {
    for (const Option& key : keys->AsList()) incremental.keys.push_back(FindColumn(names, key));
  } else {
    for (const std::string& key : primary_key) incremental.keys.push_back(FindColumn(names, {.text = key}));
  }
  if (incremental.keys.empty()) {
    options.Fail("there is no primary key by which to know a row that was read before; name the columns under 'key'");
  }
  const bool is_id = type.is_integer() && incremental.keys == std::vector{incremental.cursor};
  if (lookback == nullptr && is_id) incremental.lookback = kDefaultLookbackIds;
  return incremental;
}

std::vector<uint32_t> Incremental::fields() const {
  std::vector<uint32_t> all = {cursor};
  all.insert(all.end(), keys.begin(), keys.end());
  return all;
}

std::optional<Value> Incremental::least() const {
  return from ? std::optional(Value::Integer(type, from_closed ? *from : *from - from_lookback)) : std::nullopt;
}

void Incremental::Resume(const Cursor& stored) {
  from_closed = stored.closed;
  seen = stored.seen;
  from_lookback = std::min(lookback, stored.lookback);
  if (!stored.value) return;
  RowErrors errors;
  const Column parsed = ParseColumn(Value::OfText(*stored.value).Repeat(1), type, {}, errors);
  if (!errors.empty()) {
    Throw(ErrorKind::kFailed, "the cursor of {} stands at {}, which is no {}; set or reset it with `sluice cursors`",
          stored.dataset, Quoted(*stored.value), type.ToString());
  }
  to = from = CursorAt(parsed, 0);
}

void Incremental::Raise(const Value& highest) {
  if (!highest.is_null) to = std::max(to.value_or(highest.integer), highest.integer);
}

std::optional<Value> Incremental::least_listed() const {
  return to ? std::optional(Value::Integer(type, *to - lookback)) : std::nullopt;
}

void Incremental::List(const DecodedBatch& batch) {
  const std::vector<uint64_t> hashes = Hashes(*this, batch);
  for (size_t row = 0; row < batch.rows; ++row) {
    const Int128 value = CursorAt(batch.fields[cursor], row);
    if (value != kNullCursor) to = std::max(to.value_or(value), value);
    if (looks_back || value == kNullCursor) candidates.emplace_back(value, hashes[row]);
  }
  if (candidates.size() < 2 * kMaxListedRows) return;
  DropOldCandidates(*this);
  if (candidates.size() <= kMaxListedRows) return;
  std::ranges::sort(candidates, std::greater());
  highest_overflow = std::max(highest_overflow.value_or(-kNullCursor), candidates[kMaxListedRows].first);
  candidates.resize(kMaxListedRows);
}

Cursor Incremental::Finish() {
  DropOldCandidates(*this);
  const bool overflowed =
      candidates.size() > kMaxListedRows || (highest_overflow && *highest_overflow >= to.value_or(0) - lookback);
  // A cursor that was closed, as one set by hand is, stays so until it moves.
  to_closed = to && (!looks_back || (from_closed && to == from) || (overflowed && IsLongPast(*this, *to)));
  if (to_closed) std::erase_if(candidates, [](const auto& candidate) { return candidate.first != kNullCursor; });
  if ((overflowed && !to_closed) || highest_overflow == kNullCursor || candidates.size() > kMaxListedRows) {
    Throw(
        ErrorKind::kFailed,
        "more than {} rows have no cursor value, or one within the lookback of the highest, which is too many to tell "
        "apart; shorten 'lookback', or set it to none if no row commits late",
        kMaxListedRows);
  }
  for (const auto& candidate : candidates) listed.push_back(candidate.second);
  std::ranges::sort(listed);
  candidates = {};
  return {.value = to ? std::optional(FormatValue(Value::Integer(type, *to))) : std::nullopt,
          .closed = to_closed,
          .seen = listed,
          .lookback = lookback};
}

void Incremental::KeepNew(DecodedBatch& batch) const {
  std::vector<uint64_t> hashes;
  const auto is_among = [&](const std::vector<uint64_t>& sorted, uint32_t row) {
    if (hashes.empty()) hashes = Hashes(*this, batch);
    return std::ranges::binary_search(sorted, hashes[row]);
  };
  const auto is_new = [&](uint32_t row) {
    const Int128 value = CursorAt(batch.fields[cursor], row);
    if (value == kNullCursor) return is_among(listed, row) && !is_among(seen, row);
    if (!to || value > *to || (!to_closed && value >= *to - lookback && !is_among(listed, row))) return false;
    if (!from || value > *from) return true;
    return !from_closed && value >= *from - from_lookback && !is_among(seen, row);
  };
  std::vector<uint32_t> kept;
  std::vector<int64_t> positions;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if (!is_new(row)) continue;
    kept.push_back(row);
    positions.push_back(batch.positions.empty() ? batch.first_position + row : batch.positions[row]);
  }
  if (kept.size() == batch.rows) return;
  for (Column& column : batch.fields) {
    if (column.size > 0) column = column.Take(kept);
  }
  for (RowErrors& errors : batch.errors) {
    std::erase_if(errors, [&](const RowError& error) { return !std::ranges::binary_search(kept, error.row); });
    for (RowError& error : errors)
      error.row = static_cast<uint32_t>(std::ranges::lower_bound(kept, error.row) - kept.begin());
  }
  batch.rows = kept.size();
  batch.positions = std::move(positions);
}

}  // namespace sluice
