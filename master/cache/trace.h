// What the cache remembers of a plan: the spots where rows could be kept, what it cost to get to each, and how often
// the plan has run. The store holds traces and entries, so members are only appended.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/plan/attempt.h"
#include "master/cache/signatures.h"

namespace sluice::cache {

// The version of the stored data behind each source, by the digest of where it lies.
using Versions = std::map<Digest, Digest>;

struct SpotColumn {
  double bytes = 0;                // Of one value; an estimate.
  std::optional<ScanColumn> read;  // In a source, unless it holds the positions.

  static auto Fields(auto& self) { return std::tie(self.bytes, self.read); }
};

using SpotColumns = std::map<Digest, SpotColumn>;

// A source, or the end of a run of operations: where rows branch, leave a view, or leave their stage.
struct Spot {
  Digest key;  // Signature::rows; empty if they cannot be cached.
  bool is_source = false;
  bool is_root = false;  // A target or a check, which a run must reach.
  std::vector<uint32_t> inputs;
  SpotColumns columns;  // That the plan uses.

  bool is_measured = false;
  double rows = 0;
  double nanoseconds = 0;     // Of its own operations.
  bool has_bad_rows = false;  // Each run must report them, so nothing that follows is cached.
  double size_factor = 1;     // What filling has shown about the estimate.

  static auto Fields(auto& self) {
    return std::tie(self.key, self.is_source, self.is_root, self.inputs, self.columns, self.is_measured, self.rows,
                    self.nanoseconds, self.has_bad_rows, self.size_factor);
  }
};

struct Trace {
  Digest shape;             // Tells it from other traces.
  std::vector<Spot> spots;  // Each after its inputs.
  Versions versions;
  int64_t runs = 0;
  int64_t run_microseconds = 0;  // Of the last.

  // For each spot, whether a run has to get there, if it takes those that are `served` from the cache.
  std::vector<bool> Needed(const std::vector<bool>& served) const;
  // The sources and other spots that one depends on, itself included.
  std::vector<uint32_t> Lineage(uint32_t spot) const;

  static auto Fields(auto& self) {
    return std::tie(self.shape, self.spots, self.versions, self.runs, self.run_microseconds);
  }
};

struct Entry {
  std::string name;
  Digest key;
  std::vector<Digest> columns;  // Ascending, and so in the parts.
  std::string dataset;
  std::string step;
  Versions versions;
  int64_t expiry_microseconds = INT64_MAX;
  int64_t position_base = 0;
  std::map<Digest, ScanTally> tallies;  // By the key of each source behind it.

  std::vector<CachePart> parts;
  int64_t hits = 0;
  int64_t used_microseconds = 0;

  int64_t rows() const;
  int64_t bytes() const;
  bool Serves(const Spot& spot) const;

  static auto Fields(auto& self) {
    return std::tie(self.name, self.key, self.columns, self.dataset, self.step, self.versions, self.expiry_microseconds,
                    self.position_base, self.tallies, self.parts, self.hits, self.used_microseconds);
  }
};

// Where a spot stands in the plan at hand.
struct Site {
  StageId stage = 0;
  int32_t operation = -1;  // The last of the spot's; -1 for a source.
  uint32_t activity = 0;
  std::vector<Digest> columns;  // Of the operation's output, or of the scan's request.
  Versions versions;            // Only for a source, like the age.
  int64_t max_age_microseconds = 0;
};

struct Survey {
  Trace trace;  // Without runs or measurements.
  std::vector<Site> sites;
};

// Also notes in the plan which spot each operation belongs to.
Survey SurveyPlan(const Workflow& workflow, Plan& plan);

// Updates the spots whose operations have run.
void Measure(const Plan& plan, std::span<const AttemptResult> results, Trace& trace);

}  // namespace sluice::cache
