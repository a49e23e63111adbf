// What a worker counts about itself, for its HTTP port.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "common/base/memory_budget.h"
#include "common/http/metric.h"
#include "common/plan/attempt.h"

namespace sluice {

// Any thread may read it. Only a worker's loop changes it.
class WorkerMeters {
 public:
  explicit WorkerMeters(int threads) : threads_(threads) {}

  void CountStart() { ++running_; }
  void CountEnd(const AttemptResult& result, bool was_cancelled);
  // Books the time since the last call, so that long tasks count while they run.
  void CountTime(double now);
  void set_ready(bool is_ready) { is_ready_ = is_ready; }

  // Whether it hears its master, and is not draining.
  bool is_ready() const { return is_ready_; }
  std::vector<Metric> Collect(const MemoryBudget& memory) const;

 private:
  const int threads_;
  double counted_at_ = 0;
  std::atomic<bool> is_ready_ = false;
  std::atomic<int> running_ = 0;
  std::atomic<double> busy_seconds_ = 0;
  std::atomic<int64_t> finished_ = 0;
  std::atomic<int64_t> failed_ = 0;
  std::atomic<int64_t> cancelled_ = 0;
  std::atomic<int64_t> rows_read_ = 0;
  std::atomic<int64_t> shuffled_bytes_ = 0;
  std::atomic<int64_t> spilled_bytes_ = 0;
};

}  // namespace sluice
