#include "master/service/history.h"

#include <algorithm>

#include "common/base/descriptor.h"
#include "master/scheduler/journal.h"
#include "master/statistics/statistics.h"

namespace sluice {
namespace {

constexpr size_t kKeptJobs = 500;
constexpr size_t kRecentJobs = 16;
// Pruning reads the whole history, so only one job in so many does it. Embedded runs share no counter.
constexpr uint64_t kJobsPerPruning = 32;

// Workflows with a date in their paths leave new statistics at every run. These only improve estimates, so a pruning
// looks at one part of them, and drops it if it is overfull.
constexpr uint64_t kStatisticsParts = 256;
constexpr size_t kMostStatisticsInPart = 256;

void PruneStatistics(Store& store, uint64_t part) {
  const std::string prefix = Format("{}{:02x}", kStatisticsPrefix, part);
  std::vector<Record> records = store.Scan(prefix);
  if (records.size() <= kMostStatisticsInPart) return;
  for (Record& record : records) record = {record.key, "", Record::Change::kErase};
  store.Write(records, Store::Durability::kSurvivesKill);
}

}  // namespace

void History::Add(JobStatus status) {
  if (const uint64_t lot = Checksum(status.id); lot % kJobsPerPruning == 0) {
    Prune();
    PruneStatistics(store_, lot / kJobsPerPruning % kStatisticsParts);
  }
  recent_.push_back(std::move(status));
  if (recent_.size() > kRecentJobs) recent_.pop_front();
}

std::optional<JobStatus> History::Find(const JobId& job) const {
  for (const JobStatus& status : recent_) {
    if (status.id == job) return status;
  }
  const std::optional<std::string> stored = store_.Get(scheduler::kDetailPrefix + job);
  return stored ? std::optional(scheduler::DecodeStatus(*stored)) : std::nullopt;
}

std::vector<JobStatus> History::All() const {
  std::vector<JobStatus> statuses;
  for (const Record& record : store_.Scan(scheduler::kHistoryPrefix)) {
    statuses.push_back(scheduler::DecodeStatus(record.value));
  }
  // By their ends, so that a long job is not pruned as soon as it is over.
  const auto ended_at = [](const JobStatus& status) {
    return static_cast<double>(status.submitted_microseconds) / 1e6 + status.seconds;
  };
  std::sort(statuses.begin(), statuses.end(),
            [&](const JobStatus& left, const JobStatus& right) { return ended_at(left) > ended_at(right); });
  return statuses;
}

void History::Prune() {
  const std::vector<JobStatus> statuses = All();
  std::vector<Record> erasures;
  for (size_t index = kKeptJobs; index < statuses.size(); ++index) {
    for (const char* prefix : {scheduler::kHistoryPrefix, scheduler::kDetailPrefix}) {
      erasures.push_back({prefix + statuses[index].id, "", Record::Change::kErase});
    }
  }
  store_.Write(erasures, Store::Durability::kSurvivesKill);
}

}  // namespace sluice
