// What sources and targets on a database server can do beyond Source and Target. A connector inherits those that apply.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "common/connector/target.h"

namespace sluice {

// How far an incremental source has been read. Stored by the master and in target databases: members are only appended.
struct Cursor {
  int64_t generation = 0;  // Grows with every change. Of two copies, the later one counts.
  std::string dataset;
  std::string source;
  std::optional<std::string> value;  // The highest that was read, as text; none before the first row.
  bool closed = false;               // No row up to `value` is looked for again.
  std::vector<uint64_t> seen;        // Otherwise: the ascending hashes of the rows read within the lookback.
  int64_t lookback = INT64_MAX;      // The one that `seen` was made with.

  static auto Fields(auto& self) {
    return std::tie(self.generation, self.dataset, self.source, self.value, self.closed, self.seen, self.lookback);
  }
};

// What a successful commit makes of a cursor.
struct CursorMove {
  std::string name;
  int64_t from_generation = 0;  // Of the copy that is replaced. Any other there means that runs have overlapped.
  Cursor to;

  static auto Fields(auto& self) { return std::tie(self.name, self.from_generation, self.to); }
};

// A job holds its cursors as it holds its targets, by name. A job that finds a cursor taken is refused, not queued.
std::string CursorClaim(const CursorMove& move);
// The message for that; nothing if the claim is on a target.
std::optional<std::string> OverlapRefusal(std::string_view claim);
[[noreturn]] void ThrowRunsOverlap(const CursorMove& move);

class ServerEndpoint {
 public:
  virtual ~ServerEndpoint() = default;
  // How many attempts may use it at once.
  virtual int64_t max_connections() const = 0;
};

// A source whose content may change while it is read.
class ServerSource : public ServerEndpoint {
 public:
  struct Started {
    ConnectorSpec spec;             // In place of the source's own, with the same schema and units.
    Cursor next;                    // If it is incremental: the value, `closed` and `seen` after this run.
    std::function<void()> release;  // Gives up a snapshot, as destroying this does. May be empty.
  };

  virtual bool incremental() const = 0;
  // Fixes which rows this run reads.
  virtual Started Start(const Cursor& from) const = 0;
};

class ServerTarget : public ServerEndpoint {
 public:
  // Whether the table or collection was there when it was bound.
  virtual bool exists() const = 0;
};

// A target that publishes in a transaction, which Assemble leaves open and Publish commits.
class TransactionalTarget : public ServerTarget {
 public:
  // Takes back an Assemble, so that attempts can write again.
  virtual void Rollback(const StagingId& staging) const = 0;

  virtual bool can_keep_cursors() const = 0;
  virtual Cursor ReadCursor(const std::string& name) const = 0;
  // The spec of a target like this one, whose transaction also moves those cursors.
  virtual ConnectorSpec WithCursors(std::vector<CursorMove> moves) const = 0;
};

}  // namespace sluice
