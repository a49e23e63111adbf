// What one attempt reports. It stays provisional until the master accepts its range and proves its seams.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/range.h"
#include "common/connector/source.h"
#include "common/plan/cached.h"

namespace sluice {

struct BadRow {
  uint32_t activity = 0;
  int64_t position = -1;  // As in ScanInput; -1 for a row that has no one source, such as a group.
  std::string column;
  std::string reason;
  std::string values;  // The columns at hand as a JSON object, for when the raw text cannot be read again.

  static auto Fields(auto& self) {
    return std::tie(self.activity, self.position, self.column, self.reason, self.values);
  }
};

struct ActivityCounts {
  int64_t rows_in = 0;
  int64_t rows_out = 0;
  int64_t nanoseconds = 0;

  static auto Fields(auto& self) { return std::tie(self.rows_in, self.rows_out, self.nanoseconds); }
};

struct OperationCounts {
  int64_t rows_out = 0;
  int64_t nanoseconds = 0;
  int64_t bad_rows = 0;

  static auto Fields(auto& self) { return std::tie(self.rows_out, self.nanoseconds, self.bad_rows); }
};

inline constexpr const char* kShuffleDiskCounter = "shuffle bytes on disk";

struct TargetReceipt {
  uint32_t target = 0;
  int64_t rows = 0;
  std::string receipt;

  static auto Fields(auto& self) { return std::tie(self.target, self.rows, self.receipt); }
};

struct ExchangeOutput {
  uint32_t exchange = 0;
  std::vector<int64_t> bucket_bytes;

  static auto Fields(auto& self) { return std::tie(self.exchange, self.bucket_bytes); }
};

struct AttemptFailure {
  enum class Kind : uint8_t {
    kFailed,          // The job fails.
    kBadRow,          // The job fails, naming `bad_row`.
    kTransient,       // The range runs again.
    kSchemaOutgrown,  // The job is bound again with `hint` for the stage's source.
    kInputLost,       // The exchange output of attempt `lost_attempt` is gone or damaged.
    kCacheLost,       // The job starts over without the cache's entry that `hint` names.
  };

  Kind kind = Kind::kFailed;
  std::string message;
  BadRow bad_row;
  std::string hint;
  uint64_t lost_attempt = 0;

  static auto Fields(auto& self) {
    return std::tie(self.kind, self.message, self.bad_row, self.hint, self.lost_attempt);
  }
};

struct AttemptResult {
  Range covered;
  std::optional<Seams> seams;  // From a reader that guesses; after a failure only `begin` holds.
  std::optional<AttemptFailure> failure;

  int64_t rows_read = 0;  // From a source, bad records included.
  std::vector<TargetReceipt> receipts;
  std::vector<ExchangeOutput> outputs;
  int64_t rejected = 0;
  std::string rejects_receipt;             // For ReadStagedRejects, if any row was rejected.
  std::vector<ActivityCounts> activities;  // As in Plan::activities.
  Counters counters;
  int64_t spilled_bytes = 0;
  // A limit was full before the end of a scan's range, so that nothing after it in the source can matter. `covered` is
  // the whole range, but `seams->end` does not hold.
  bool ended_early = false;
  uint32_t stage = 0;
  std::vector<OperationCounts> operations;  // Of the stage's input, and then of each of its operations.
  std::map<uint32_t, CachePart> kept;       // By KeepOp::fill, unless it gave up.

  static auto Fields(auto& self) {
    return std::tie(self.covered, self.seams, self.failure, self.rows_read, self.receipts, self.outputs, self.rejected,
                    self.rejects_receipt, self.activities, self.counters, self.spilled_bytes, self.ended_early,
                    self.stage, self.operations, self.kept);
  }
};

}  // namespace sluice
