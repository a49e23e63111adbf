// The jobs that have ended.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "common/wire/status.h"
#include "master/store/store.h"

namespace sluice {

// For one thread. The scheduler writes the records; this reads and prunes them, and bounds their statistics.
class History {
 public:
  explicit History(Store& store) : store_(store) {}

  // The last few stay in memory too. Previews and checks stay only there.
  void Add(JobStatus status);
  std::optional<JobStatus> Find(const JobId& job) const;
  // In brief, newest first.
  std::vector<JobStatus> All() const;

 private:
  void Prune();

  Store& store_;
  std::deque<JobStatus> recent_;
};

}  // namespace sluice
