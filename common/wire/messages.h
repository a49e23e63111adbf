// The messages between clients, the master and workers. Cap'n Proto stays behind this header.
//
// A worker's Report says all that it has, and the master's Orders all that it should have. Each replaces the one
// before it, so a message may be lost, doubled or late, and the next one mends that.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/plan/attempt.h"
#include "common/plan/plan.h"

namespace sluice {

inline constexpr uint32_t kProtocolVersion = 1;

using WorkerId = uint64_t;  // Random, and new each time that a worker starts.
using AttemptId = uint64_t;

// Sorts a master's Orders, through its restarts.
struct Stamp {
  uint64_t epoch = 0;
  uint64_t sequence = 0;

  auto operator<=>(const Stamp&) const = default;
};

struct WorkerProfile {
  std::string name;
  std::string address;  // Of its shuffle socket; empty for an embedded worker.
  int32_t threads = 1;
  int64_t memory_bytes = 0;
  int64_t cache_bytes = 0;
};

struct AttemptReport {
  AttemptId attempt = 0;
  std::string run;
  StageId stage = 0;
  Range range;  // What is left to it after its splits.
  int64_t claimed = 0;
  int64_t batches = 0;
  int64_t rows_read = 0;
  double seconds = 0;
  uint32_t split_answered = 0;                  // The serial of the last SplitRequest, granted or not.
  std::shared_ptr<const AttemptResult> result;  // Once it has ended.
  std::map<uint32_t, int64_t> rows_out;         // By activity, so far.
};

struct Report {
  WorkerId worker = 0;
  uint64_t sequence = 0;
  Stamp seen;  // Of the last Orders that it followed.
  WorkerProfile profile;
  bool draining = false;
  bool leaving = false;                  // This is its last report.
  double transfer_bytes_per_second = 0;  // Of what it has pulled from other workers; 0 if unknown.
  std::vector<AttemptReport> attempts;
  std::vector<std::string> runs;  // Those whose plan it holds.
};

// One producing attempt's output to an exchange.
struct InputPart {
  ExchangeId exchange = 0;
  AttemptId attempt = 0;
  std::string address;
};

struct Assignment {
  std::string run;
  StageId stage = 0;
  Range range;
  std::optional<int64_t> known_seam;
  std::vector<InputPart> inputs;  // In their rows' order.
};

// Asks an attempt for a share of the units that it has not claimed, unless that comes to fewer than `least_units`.
struct SplitRequest {
  uint32_t serial = 0;
  double share = 0;
  int64_t least_units = 1;
};

struct Task {
  AttemptId attempt = 0;
  std::shared_ptr<const Assignment> assignment;  // Until the worker has reported the attempt.
  SplitRequest split;
};

struct RunOrder {
  std::string run;
  std::shared_ptr<const std::string> plan;  // From EncodePlan, until the worker has reported the run.
  std::vector<ExchangeId> dropped;          // Exchanges that nothing will read any more.
  std::vector<AttemptId> discarded;         // Attempts whose outputs are of no use. Said only once.
};

// A worker cancels and forgets the attempts and runs that are not listed.
struct Orders {
  Stamp stamp;
  double idle_report_seconds = 0;
  double busy_report_seconds = 0;
  double lease_seconds = 0;
  std::vector<RunOrder> runs;
  std::vector<Task> tasks;
  // The cached files to keep, besides those of its runs. Said after a change, until the worker has heard it.
  std::optional<std::vector<std::string>> cached_files;
};

// From a client to the master (see requests.h), or from a worker to another's shuffle socket. May be repeated.
struct Request {
  uint64_t id = 0;
  std::string kind;
  std::string body;
};

struct Reply {
  uint64_t id = 0;
  std::optional<ErrorKind> error;  // Then `body` is its message.
  std::string body;
};

// The peer will not deal with the sender at all. Every version of the protocol can read this.
struct Refusal {
  std::string reason;
};

using Message = std::variant<Refusal, Report, Orders, Request, Reply>;

std::string EncodeMessage(const Message& message);

// Safe on any bytes. Throws an Error if they are malformed, or of another version of the protocol.
Message DecodeMessage(std::string_view bytes);

}  // namespace sluice
