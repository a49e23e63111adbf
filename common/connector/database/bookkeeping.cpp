#include "common/connector/database/bookkeeping.h"

#include <absl/strings/escaping.h>

#include "common/base/codec.h"
#include "common/text/calendar.h"

namespace sluice::database {
namespace {

constexpr std::string_view kCommits = "sluice_commits";
constexpr std::string_view kCursors = "sluice_cursors";
// Far longer than any master stays down in the middle of a commit.
constexpr int64_t kMarkerLifeMicroseconds = 90 * kMicrosecondsPerDay;
// Opens the `state` of a row of sluice_cursors.
constexpr std::string_view kCursorFormat = "1:";

std::string TableOf(const Destination& destination, std::string_view name) {
  return destination.dialect().Table(destination.Beside(std::string(name)));
}

void CreateUnlessThere(Connection& connection, const Destination& destination, std::string_view name,
                       const std::string& columns) {
  const auto exists = [&] { return FindTable(connection, destination.Beside(std::string(name))).exists; };
  if (exists()) return;
  try {
    connection.Execute(Format("create table {} ({})", TableOf(destination, name), columns));
  } catch (const Error&) {
    // Another job may have been first.
    if (!exists()) throw;
  }
}

}  // namespace

void CreateBookkeeping(Connection& connection, const Destination& destination) {
  CreateUnlessThere(connection, destination, kCommits, "id varchar(64) primary key, committed bigint not null");
  if (destination.cursors.empty()) return;
  const std::string text = destination.dialect().ColumnFor({"", TypeKind::kText}, 0).declaration;
  CreateUnlessThere(
      connection, destination, kCursors,
      Format("id varchar(64) primary key, generation bigint not null, dataset {0}, value {0}, state {0}", text));
}

bool TryMarkCommit(Connection& connection, const Destination& destination, const StagingId& staging,
                   int64_t now_microseconds) {
  const Dialect& dialect = destination.dialect();
  const std::string table = TableOf(destination, kCommits);
  if (connection.Execute(
          dialect.InsertIfNew(table, Format("{}, {}", dialect.TextLiteral(staging), now_microseconds))) == 0) {
    return false;
  }
  connection.Execute(Format("delete from {} where committed < {}", table, now_microseconds - kMarkerLifeMicroseconds));
  return true;
}

Cursor ReadStoredCursor(Connection& connection, const Destination& destination, const std::string& name) {
  if (!FindTable(connection, destination.Beside(std::string(kCursors))).exists) return {};
  const Cell state = QueryCell(connection, Format("select state from {} where id = {}", TableOf(destination, kCursors),
                                                  destination.dialect().TextLiteral(name)));
  if (!state) return {};
  std::string bytes;
  if (!state->starts_with(kCursorFormat) || !absl::Base64Unescape(state->substr(kCursorFormat.size()), &bytes)) {
    Throw(ErrorKind::kFailed, "the row {} of {} is damaged, or comes from a newer version of sluice", name, kCursors);
  }
  return Decode<Cursor>(bytes);
}

void MoveCursors(Connection& connection, const Destination& destination) {
  const Dialect& dialect = destination.dialect();
  const std::string table = TableOf(destination, kCursors);
  for (const CursorMove& move : destination.cursors) {
    const auto& [name, from_generation, to] = move;
    const std::string id = dialect.TextLiteral(name);
    connection.Execute(
        dialect.InsertIfNew(table, Format("{}, 0, {}, null, null", id, dialect.TextLiteral(to.dataset))));
    const int64_t moved = connection.Execute(
        Format("update {} set generation = {}, value = {}, state = '{}{}' where id = {} and generation = {}", table,
               to.generation, to.value ? dialect.TextLiteral(*to.value) : "null", kCursorFormat,
               absl::Base64Escape(Encode(to)), id, from_generation));
    if (moved == 0) ThrowRunsOverlap(move);
  }
}

}  // namespace sluice::database
