// What a ShuffleStore holds, and the requests that workers make of each other's stores.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <variant>

#include "common/base/descriptor.h"
#include "worker/shuffle/shuffle.h"

namespace sluice {
namespace shuffle {

// One attempt's output to one exchange. Immutable once it is in the store.
struct Output {
  using Piece = std::variant<Batch, Extent>;

  Output(ShuffleStore::State& store, uint32_t bucket_count);
  ~Output();

  // The bytes of a piece in the file. Throws InputLost for `attempt` if they are damaged.
  Buffer ReadPiece(const Extent& extent, uint64_t attempt) const;

  ShuffleStore::State& store;
  std::vector<std::vector<Piece>> buckets;
  Reservation memory;
  std::string path;  // Empty while there is no file.
};

using OutputKey = std::tuple<std::string, ExchangeId, uint64_t>;  // Run, exchange, attempt.

// A place among the pieces of several outputs, in the order in which a consumer reads them.
struct Cursor {
  uint32_t bucket = 0;
  uint32_t producer = 0;  // An index into PullRequest::attempts.
  uint32_t piece = 0;

  auto operator<=>(const Cursor&) const = default;
  static auto Fields(auto& self) { return std::tie(self.bucket, self.producer, self.piece); }
};

inline constexpr uint64_t kMaxReplyBytes = 12 << 20;

// Asks for the pieces from a place on. The answer runs on into later buckets, which saves round trips.
struct PullRequest {
  std::string run;
  ExchangeId exchange = 0;
  std::vector<uint64_t> attempts;
  Cursor from;
  uint64_t bytes = 0;       // The reply ends with the first piece that passes this size...
  uint32_t end_bucket = 0;  // ...or before this bucket.

  static auto Fields(auto& self) {
    return std::tie(self.run, self.exchange, self.attempts, self.from, self.bytes, self.end_bucket);
  }
};

struct PullReply {
  std::map<Cursor, std::string> pieces;
  Cursor end;  // The first place that the reply does not cover.
  std::optional<uint64_t> lost_attempt;
  std::string problem;

  static auto Fields(auto& self) { return std::tie(self.pieces, self.end, self.lost_attempt, self.problem); }
};

}  // namespace shuffle

struct ShuffleStore::State {
  // Throws InputLost if it is not here.
  std::shared_ptr<const shuffle::Output> Find(const shuffle::OutputKey& key);

  MemoryBudget& memory;
  std::string scratch_folder;
  std::atomic<int64_t> held_bytes = 0;
  std::atomic<uint64_t> files_made = 0;

  std::mutex mutex;
  std::map<shuffle::OutputKey, std::shared_ptr<const shuffle::Output>> outputs;
};

}  // namespace sluice
