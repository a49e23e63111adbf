// Runs the attempts of one job on one worker.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/base/memory_budget.h"
#include "common/base/range.h"
#include "common/plan/attempt.h"
#include "common/plan/plan.h"
#include "worker/cache/cache_folder.h"
#include "worker/exec/exchange_io.h"

namespace sluice {

// The rows that each activity of a running attempt has given so far. The attempt copies them only when they have been
// asked for, so an answer is as old as the question before it.
class LiveRows {
 public:
  // By activity, leaving out those without rows.
  using Counts = std::map<uint32_t, int64_t>;

  Counts Ask() const {
    const std::scoped_lock lock(mutex_);
    is_asked_ = true;
    return counts_;
  }

  void Offer(const std::vector<ActivityCounts>& activities) {
    if (!is_asked_.load(std::memory_order_relaxed)) return;
    const std::scoped_lock lock(mutex_);
    is_asked_ = false;
    for (uint32_t activity = 0; activity < activities.size(); ++activity) {
      if (activities[activity].rows_out > 0) counts_[activity] = activities[activity].rows_out;
    }
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_asked_ = true;
  Counts counts_;
};

// Shared between the thread that runs an attempt and the agent that watches it.
struct AttemptControl {
  explicit AttemptControl(Range units) : range(units) {}

  RangeTracker range;
  std::atomic<bool> cancelled = false;
  std::atomic<int64_t> batches = 0;  // Grows as long as any work is done, so that a hang can be told from a long unit.
  std::atomic<int64_t> rows_read = 0;
  LiveRows rows_out;
};

struct AttemptSpec {
  uint64_t attempt = 0;
  StageId stage = 0;
  std::optional<int64_t> known_seam;
};

// Thread-safe. Attempts share the opened sources and targets, and the tables of broadcast joins.
class Executor {
 public:
  // `run` is as in StagingIdOf. Spill files go in `scratch_folder`. `threads` attempts share the budget.
  Executor(std::shared_ptr<const Plan> plan, std::string run, MemoryBudget& memory, std::string scratch_folder,
           int threads);
  ~Executor();

  // Never throws: a failure, or a cancellation (as kTransient), is in the result.
  AttemptResult Run(const AttemptSpec& spec, AttemptControl& control, ExchangeIo& exchanges, const CacheAccess& cache);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
