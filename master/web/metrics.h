// A master's metrics. Anyone may read them, so of a job they show nothing but numbers and its workflow's bare name.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "common/http/metric.h"
#include "master/service/service.h"

namespace sluice {

// Thread-safe.
class MasterMetrics {
 public:
  // `history` has the jobs that ended before this process began. They give times of last success, but are not counted.
  explicit MasterMetrics(const std::vector<JobStatus>& history);

  void CountEnded(const JobStatus& job);
  std::vector<Metric> Collect(const ClusterStatus& cluster) const;

 private:
  struct Workflow {
    double last_success_time = 0;
    double last_end_time = 0;
    double last_seconds = 0;
    double last_rows = 0;
    double last_rejected = 0;
    double failing = 0;
  };

  void Remember(const JobStatus& job);
  void AddWorkflows(std::vector<Metric>& metrics) const;

  mutable std::mutex mutex_;
  Metric::Values ended_;
  std::vector<double> totals_;
  std::vector<std::pair<double, uint64_t>> duration_buckets_;
  double duration_seconds_ = 0;
  std::map<std::string, Workflow> workflows_;
};

}  // namespace sluice
