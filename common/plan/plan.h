// The physical plan: all that a worker knows of a workflow. The journal stores it, so members are only appended.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "common/connector/server.h"
#include "common/expr/expr.h"
#include "common/plan/cached.h"

namespace sluice {

// An index into the Plan's list of that name.
using StageId = uint32_t;
using ExchangeId = uint32_t;

// What happens to a row that fails a condition.
enum class OnFail : uint8_t { kDrop, kReject, kFail };

enum class JoinKind : uint8_t {
  kInner,
  kLeft,
  kRight,  // Right and full joins need a build side that is not broadcast.
  kFull,
  kSemi,
  kAnti,
  kMark,    // Adds a bool column: whether the row has a match.
  kLookup,  // A left join in which a build key found twice fails the job, whether or not a row asks for it.
};

// Converts more of the scan's columns, for the rows that are left. Comes before any operation that repeats or holds
// back rows.
struct LoadOp {
  std::vector<uint32_t> columns;  // Indexes into ScanRequest::columns.
  static auto Fields(auto& self) { return std::tie(self.columns); }
};

// Keeps the rows where the condition is true.
struct SelectOp {
  ExprPtr condition;
  OnFail on_fail = OnFail::kDrop;
  std::string column;  // For a reject.
  std::string reason;
  static auto Fields(auto& self) { return std::tie(self.condition, self.on_fail, self.column, self.reason); }
};

// Adds columns; later ones see earlier ones. Without any, it only narrows the batch to the operation's output.
struct ComputeOp {
  std::vector<std::pair<ColumnRef, ExprPtr>> columns;
  static auto Fields(auto& self) { return std::tie(self.columns); }
};

// One row for each element of a list.
struct UnnestOp {
  ColumnId list = 0;
  ColumnRef element;
  ColumnRef ordinal;  // A bigint from 1; id 0 if unwanted.
  static auto Fields(auto& self) { return std::tie(self.list, self.element, self.ordinal); }
};

// Probes a table built from an exchange: all of a gather (a broadcast join), or the bucket being run of a hash
// exchange. Output follows the probe rows' order, and then the build rows'.
struct JoinOp {
  JoinKind kind = JoinKind::kInner;
  ExchangeId build = 0;
  std::vector<ColumnId> probe_keys;  // Of the same types as the build keys. None means every pair.
  std::vector<ColumnId> build_keys;
  bool nulls_match = false;    // As in set operations.
  ExprPtr residual;            // A further condition on a pair, or null.
  ColumnRef mark;              // For kMark.
  std::string build_name;      // For messages.
  bool only_prepares = false;  // A semi join that shrinks the build side of its activity's real one.
  static auto Fields(auto& self) {
    return std::tie(self.kind, self.build, self.probe_keys, self.build_keys, self.nulls_match, self.residual, self.mark,
                    self.build_name, self.only_prepares);
  }
};

// kPartial may emit a key many times; a kFinal after an exchange on the keys merges what it emitted.
enum class Phase : uint8_t { kComplete, kPartial, kFinal };

// Emits groups in the order of their first rows, and without keys exactly one row (in kPartial, at most one).
// Between phases the rows are the keys, then each call's PartialLayout().
struct AggregateOp {
  Phase phase = Phase::kComplete;
  std::vector<ColumnId> keys;
  std::vector<AggregateCall> calls;
  std::vector<Layout> partials;  // For each call, unless kComplete.
  static auto Fields(auto& self) { return std::tie(self.phase, self.keys, self.calls, self.partials); }
};

// Keeps the first row of each key by `order`, and of ties the one that arrived first. With `partial` it may keep more.
struct FirstRowOp {
  std::vector<ColumnId> keys;
  std::vector<SortKey> order;
  bool partial = false;
  static auto Fields(auto& self) { return std::tie(self.keys, self.order, self.partial); }
};

// A stable sort, then rows `offset` to `offset + limit`. Without keys it streams, and a full limit ends the reading.
struct SortOp {
  std::vector<SortKey> keys;
  int64_t offset = 0;
  int64_t limit = -1;  // None.
  static auto Fields(auto& self) { return std::tie(self.keys, self.offset, self.limit); }
};

struct FrameBound {
  enum class Kind : uint8_t { kUnboundedPreceding, kPreceding, kCurrent, kFollowing, kUnboundedFollowing };
  Kind kind = Kind::kCurrent;
  Value distance;
  static auto Fields(auto& self) { return std::tie(self.kind, self.distance); }
};

// An aggregate over a frame, or row_number, rank, dense_rank, percent_rank, cume_dist, ntile, lag, lead, first_value,
// last_value or nth_value, whose arguments are all columns.
struct WindowCall {
  AggregateCall call;
  bool by_rows = false;  // ROWS rather than RANGE.
  FrameBound from{.kind = FrameBound::Kind::kUnboundedPreceding};
  FrameBound to;
  bool ignore_nulls = false;
  static auto Fields(auto& self) { return std::tie(self.call, self.by_rows, self.from, self.to, self.ignore_nulls); }
};

// Adds a column for each call. Rows leave grouped by partition and sorted by `order`, then by `ties`.
struct WindowOp {
  std::vector<ColumnId> partition;
  std::vector<SortKey> order;
  std::vector<SortKey> ties;
  std::vector<WindowCall> calls;
  static auto Fields(auto& self) { return std::tie(self.partition, self.order, self.ties, self.calls); }
};

// Sends its output columns, which match the exchange's by place.
struct ExchangeOp {
  ExchangeId exchange = 0;
  static auto Fields(auto& self) { return std::tie(self.exchange); }
};

// Writes its output columns, which match the target's by place. A column may stand twice.
struct WriteOp {
  uint32_t target = 0;
  static auto Fields(auto& self) { return std::tie(self.target); }
};

// Copies its output columns into the cache, as far as there is room.
struct KeepOp {
  uint32_t fill = 0;  // Tells the plan's new entries apart.
  static auto Fields(auto& self) { return std::tie(self.fill); }
};

// A node in a stage's tree. Each batch that it emits goes to all its consumers, so shared work is done once.
struct Operation {
  std::variant<LoadOp, SelectOp, ComputeOp, UnnestOp, JoinOp, AggregateOp, FirstRowOp, SortOp, WindowOp, ExchangeOp,
               WriteOp, KeepOp>
      op;
  int32_t input = -1;     // An earlier operation of the stage, or -1 for the stage's input.
  Layout output;          // Any of its input's columns and those that it makes; the rest are dropped here.
  uint32_t activity = 0;  // The index in Plan::activities under which its rows, time and bad rows count.
  ColumnId position = 0;  // The input column that holds a bad row's position; 0 if there is none.
  int32_t spot = -1;      // Under which the cache counts its cost (see master/cache/trace.h), if at all.

  static auto Fields(auto& self) {
    return std::tie(self.op, self.input, self.output, self.activity, self.position, self.spot);
  }
};

// Rows on their way between stages, in buckets. A bucket's rows are read in the order of their producers (by stage,
// then range), so their order does not depend on the cuts.
struct Exchange {
  enum class Kind : uint8_t {
    kGather,  // One bucket.
    kHash,    // By the hash of `keys`; equal keys of equal types meet in the same bucket of any such exchange.
    kRange,   // By `keys`, so that the buckets in turn are sorted. The bounds come from the rows of `sample`.
    kKeep,    // By the producer's progress, so that the buckets in turn keep the rows' order. Has one producer stage.
    kSample,  // One bucket that keeps about `sample_share` of the rows, chosen by the hash of all their columns.
  };

  Kind kind = Kind::kGather;
  Layout columns;
  uint32_t buckets = 1;
  std::vector<SortKey> keys;
  ExchangeId sample = 0;  // For kRange: a kSample exchange of the key columns.
  double sample_share = 1;
  // If positive: the size at which the plan's choice to broadcast this is wrong, so that the job is planned again.
  int64_t max_bytes = 0;

  static auto Fields(auto& self) {
    return std::tie(self.kind, self.columns, self.buckets, self.keys, self.sample, self.sample_share, self.max_bytes);
  }
};

// Its units are the source's. It emits no column but `position`; LoadOps bring in the rest.
struct ScanInput {
  uint32_t source = 0;
  ScanRequest request;
  ColumnId position = 0;  // A bigint: the source's position_base plus the reader's position. 0 if unwanted.
  uint32_t activity = 0;
  std::optional<CachedInput> cached;  // The source then only locates bad rows, and `activity` may be of any kind.
  static auto Fields(auto& self) {
    return std::tie(self.source, self.request, self.position, self.activity, self.cached);
  }
};

// Its units are the buckets. The operations run to their end, and start afresh, for each bucket.
struct ExchangeInput {
  ExchangeId exchange = 0;
  static auto Fields(auto& self) { return std::tie(self.exchange); }
};

// What runs fused between exchanges. It starts when all producers of the exchanges that it reads have finished.
struct Stage {
  std::variant<ScanInput, ExchangeInput> input;
  std::vector<Operation> operations;
  int64_t units = 1;
  double bytes = 0;                  // An estimate of the input, for sizing the first tasks.
  bool deterministic = true;         // Whether a range that runs again gives the same rows.
  int64_t max_attempts = INT64_MAX;  // At once, for the sake of a server's connections.
  int32_t spot = -1;                 // As in Operation, for a scan and its loads.
  bool only_fills = false;           // It serves the cache alone, so neither its counts nor its failures are the job's.

  // Null unless it scans a source itself, and not cached rows.
  const ScanInput* SourceScan() const;
  const CachedInput* Cached() const;
  // The exchanges that it reads (input, build sides, samples) and writes, ascending.
  std::vector<ExchangeId> Reads(const std::vector<Exchange>& exchanges) const;
  std::vector<ExchangeId> Writes() const;

  static auto Fields(auto& self) {
    return std::tie(self.input, self.operations, self.units, self.bytes, self.deterministic, self.max_attempts,
                    self.spot, self.only_fills);
  }
};

struct PlannedSource {
  ConnectorSpec spec;
  std::string dataset;
  int64_t position_base = 0;  // Ascending, so that a position names its source.
  static auto Fields(auto& self) { return std::tie(self.spec, self.dataset, self.position_base); }
};

// Its rows are those of its WriteOps, in the order of their stages and then of their ranges. A stage has at most one.
struct PlannedTarget {
  ConnectorSpec spec;
  std::string dataset;
  static auto Fields(auto& self) { return std::tie(self.spec, self.dataset); }
};

struct ActivityLabel {
  std::string dataset;
  std::string step;  // "read", "check", ...
  std::string text;  // "x > 0"
  int32_t line = 0;
  std::string statistics_key;  // Under which a run's real counts are remembered; empty for none.
  static auto Fields(auto& self) {
    return std::tie(self.dataset, self.step, self.text, self.line, self.statistics_key);
  }
};

// Bad rows are kept up to `max_rows` and `max_share` of the rows read.
struct RejectPolicy {
  ConnectorSpec target;  // Of RejectSchema().
  int64_t max_rows = INT64_MAX;
  double max_share = 1;
  static auto Fields(auto& self) { return std::tie(self.target, self.max_rows, self.max_share); }
};

// dataset, step, file, line, column, reason, raw
Schema RejectSchema();

// What the scans that the cache spares a job would have counted.
struct ScanTally {
  int64_t rows_read = 0;
  Counters counters;

  void Add(int64_t rows, const Counters& more);
  static auto Fields(auto& self) { return std::tie(self.rows_read, self.counters); }
};

struct Plan {
  std::vector<PlannedSource> sources;
  std::vector<PlannedTarget> targets;
  std::vector<Exchange> exchanges;
  std::vector<Stage> stages;  // Producers come before their consumers.
  std::vector<ActivityLabel> activities;
  std::optional<RejectPolicy> rejects;  // Without it, the first bad row fails the job.
  std::string explanation;              // For people: an encoded Explanation.
  std::vector<CursorMove> cursors;      // For the master's store, once the targets are published.
  ScanTally spared;
  std::string cache_notes;  // The master's own, on what to learn from the run.

  // Not stored: they give up the snapshots that the master holds for the sources, as destroying them does.
  std::vector<std::function<void()>> releases;

  static auto Fields(auto& self) {
    return std::tie(self.sources, self.targets, self.exchanges, self.stages, self.activities, self.rejects,
                    self.explanation, self.cursors, self.spared, self.cache_notes);
  }
};

// Encode and Decode, compiled once.
std::string EncodePlan(const Plan& plan);
Plan DecodePlan(std::string_view bytes);

}  // namespace sluice
