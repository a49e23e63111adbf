#include "worker/service/meters.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sluice {

void WorkerMeters::CountEnd(const AttemptResult& result, bool was_cancelled) {
  --running_;
  std::atomic<int64_t>& outcome = result.failure ? failed_ : finished_;
  ++(was_cancelled ? cancelled_ : outcome);
  rows_read_ += result.rows_read;
  spilled_bytes_ += result.spilled_bytes;
  for (const ExchangeOutput& output : result.outputs) {
    shuffled_bytes_ += std::accumulate(output.bucket_bytes.begin(), output.bucket_bytes.end(), int64_t{0});
  }
}

void WorkerMeters::CountTime(double now) {
  busy_seconds_ += std::min(running_.load(), threads_) * (now - std::exchange(counted_at_, now));
}

std::vector<Metric> WorkerMeters::Collect(const MemoryBudget& memory) const {
  const Metric::Values outcomes = {{"finished", static_cast<double>(finished_)},
                                   {"failed", static_cast<double>(failed_)},
                                   {"cancelled", static_cast<double>(cancelled_)}};
  return {
      GaugeMetric("sluice_worker_ready", "1 while it hears its master and is not draining.", is_ready()),
      GaugeMetric("sluice_worker_threads", "Tasks that it can run at a time.", threads_),
      GaugeMetric("sluice_worker_running_tasks", "Tasks that it is running.", running_.load()),
      GaugeMetric("sluice_worker_memory_used_bytes", "Memory that counts against its limit.", memory.used_bytes()),
      GaugeMetric("sluice_worker_memory_limit_bytes", "Past this, work spills to disk.", memory.limit_bytes()),
      {Metric::Kind::kCounter, "sluice_worker_tasks_total", "Tasks that have ended.", "outcome", outcomes},
      CounterMetric("sluice_worker_busy_seconds_total", "Time for which its threads had tasks.", busy_seconds_.load()),
      CounterMetric("sluice_worker_rows_read_total", "Rows read by tasks that have ended.", rows_read_.load()),
      CounterMetric("sluice_worker_shuffled_bytes_total", "Bytes written for later stages.", shuffled_bytes_.load()),
      CounterMetric("sluice_worker_spilled_bytes_total", "Bytes that went to disk.", spilled_bytes_.load()),
  };
}

}  // namespace sluice
