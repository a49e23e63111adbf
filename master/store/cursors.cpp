#include "master/store/cursors.h"

#include "common/base/codec.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr std::string_view kPrefix = "cursor/1/";

}  // namespace

std::string CursorKey(const std::string& name) { return std::string(kPrefix) + name; }

Cursor DecodeCursor(const std::optional<std::string>& record) { return record ? Decode<Cursor>(*record) : Cursor{}; }

void CheckCursors(Store& store, std::span<const CursorMove> moves) {
  for (const CursorMove& move : moves) {
    if (DecodeCursor(store.Get(CursorKey(move.name))).generation != move.from_generation) ThrowRunsOverlap(move);
  }
}

void StoreCursors(Store& store, std::span<const CursorMove> moves) {
  std::vector<Record> records;
  for (const CursorMove& move : moves) records.push_back({CursorKey(move.name), Encode(move.to)});
  if (!records.empty()) store.Write(records);
}

std::map<std::string, Cursor> ListCursors(Store& store) {
  std::map<std::string, Cursor> cursors;
  for (const Record& record : store.Scan(kPrefix)) {
    (cursors[record.key.substr(kPrefix.size())] = Decode<Cursor>(record.value)).seen.clear();
  }
  return cursors;
}

std::string SetCursor(Store& store, const std::string& which, std::optional<std::string> value,
                      int64_t now_microseconds) {
  std::map<std::string, Cursor> cursors = ListCursors(store);
  std::vector<std::string> matches;
  std::vector<std::string> datasets;
  for (const auto& [name, cursor] : cursors) {
    if (name == which || cursor.dataset == which) matches.push_back(name);
    datasets.push_back(cursor.dataset);
  }
  if (matches.empty()) Throw(ErrorKind::kUsage, "there is no cursor {}{}", Quoted(which), DidYouMean(which, datasets));
  if (matches.size() > 1)
    Throw(ErrorKind::kUsage, "several cursors belong to a dataset {}; name one of {}", Quoted(which), Join(matches));
  CursorMove move{.name = matches.front(), .to = cursors[matches.front()]};
  move.to.generation = std::max(move.to.generation + 1, now_microseconds);
  move.to.closed = value.has_value();
  move.to.value = std::move(value);
  StoreCursors(store, {&move, 1});
  return move.name;
}

}  // namespace sluice
