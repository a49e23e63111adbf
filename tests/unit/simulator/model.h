// Jobs for the simulator: real plans over made-up rows, with the answer known.
//
// A row is a number. Whatever the scheduler could get wrong (a gap, an overlap, a wrong seam, a mix of two runs of a
// stage whose output depends on its cuts) makes the rows that are published differ from those expected.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "common/plan/plan.h"

namespace sluice::simulator {

using Rows = std::vector<int64_t>;

inline constexpr int64_t kGarbage = -1;  // What a reader makes of a wrong seam.

enum class Shape : uint8_t {
  kCopy,       // scan -> write
  kShuffle,    // scan -> hash -> write
  kHotJoin,    // As kShuffle, with most rows in one bucket.
  kRandom,     // As kShuffle, but a row's bucket differs each time that it is made.
  kShared,     // scan -> keep -> write
  kBroadcast,  // scan -> gather; scan -> join -> write
  kChain,      // scan -> hash -> hash -> write
  kLimit,      // scan -> limit -> write
  kCount,
};

struct Workload {
  Shape shape = Shape::kCopy;
  int64_t units = 1000;
  int64_t record_units = 1;  // A record starts at each multiple of this.
  int64_t block_units = 10;  // Claimed at a time.
  uint32_t buckets = 8;
  double seconds = 1;  // Of each stage, on one thread of speed 1.
  double wrong_guess_share = 0;
  std::string target = "out";
  bool rebalance = true;
  int64_t split_units = 0;

  // Units at which something goes wrong; negative for none.
  int64_t bad_unit = -1;
  int64_t later_bad_unit = -1;
  int64_t outgrowing_unit = -1;  // Until the job has been bound again.
  int64_t crashing_unit = -1;

  Plan MakePlan(bool has_hint) const;
  // The first record at or after a unit.
  int64_t SeamAt(int64_t unit) const;
  // `progress` is the first unit of the producer's block, and `salt` differs with each attempt.
  uint32_t BucketOf(const Plan& plan, ExchangeId exchange, int64_t row, int64_t progress, uint64_t salt) const;
  Rows AllRows() const;
  int64_t limit() const { return units / record_units / 3 + 1; }
  bool IsRight(Rows published) const;
};

}  // namespace sluice::simulator
