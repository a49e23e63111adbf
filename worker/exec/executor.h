// Runs the attempts of one job on one worker.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/base/memory_budget.h"
#include "common/base/range.h"
#include "common/plan/attempt.h"
#include "common/plan/plan.h"
#include "worker/exec/exchange_io.h"

namespace sluice {

// Shared between the thread that runs an attempt and the agent that watches it.
struct AttemptControl {
  explicit AttemptControl(Range units) : range(units) {}

  RangeTracker range;
  std::atomic<bool> cancelled = false;
  std::atomic<int64_t> batches = 0;  // Grows as long as any work is done, so that a hang can be told from a long unit.
  std::atomic<int64_t> rows_read = 0;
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
  AttemptResult Run(const AttemptSpec& spec, AttemptControl& control, ExchangeIo& exchanges);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
