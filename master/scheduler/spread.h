// Spreads hot keys. A bucket that is far larger than the others becomes several units, each of which reads the rows of
// some of its producers and all of any join's other side. The slices follow the producers, so rows keep their order.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "common/plan/plan.h"

namespace sluice::scheduler {

// Whether running a bucket in slices gives the rows that running it whole would.
bool CanRunInSlices(const Plan& plan, const Stage& stage);

// The buckets that hold many times the usual bytes, and at least `least_bytes`.
std::vector<int64_t> HotBuckets(const std::vector<int64_t>& bucket_bytes, int64_t least_bytes);

// Maps a ledger's units to a stage's. Without hot buckets they are the same. The journal stores it.
struct Spread {
  struct Place {
    int64_t shift = 0;  // The ledger's unit, less the stage's.
    int64_t end = 0;    // No attempt goes past this unit of the ledger.
    int64_t slice = 0;
    int64_t slices = 1;
  };

  std::map<int64_t, int64_t> slices;  // By hot bucket.

  int64_t extra_units() const;
  Place Locate(int64_t unit) const;

  static auto Fields(auto& self) { return std::tie(self.slices); }
};

}  // namespace sluice::scheduler
