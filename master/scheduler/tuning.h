// The scheduler's limits and time scales.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sluice {

struct Tuning {
  double lease_seconds = 15;         // A worker that is not heard for this long is lost, with its outputs.
  double stall_seconds = 900;        // An attempt that does nothing for this long runs again, with twice the patience.
  int most_tries = 4;                // Of one range.
  double retry_delay_seconds = 0.2;  // After the first failure; it doubles.
  int64_t least_hot_bucket_bytes = 4'000'000;

  // Whether a job outlives the process. An embedded run journals only what the next one needs to tidy up after it.
  bool resumable = true;
  int awaited_slots = 0;  // Work is not cut up before this many threads have joined.

  // A worker that is not heard for this long gets no work, and its ranges run elsewhere too.
  double silence_seconds() const { return lease_seconds / 10; }
  double idle_report_seconds() const { return std::min(1.0, lease_seconds / 40); }
  // Grows with the cluster, so that the master hears of progress some thousands of times a second at most.
  double busy_report_seconds(size_t workers) const {
    return std::min(idle_report_seconds(), std::max(0.02, static_cast<double>(workers) / 4000));
  }
};

}  // namespace sluice
