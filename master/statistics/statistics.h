// What the optimiser knows of the data: sampled on a first run, and then corrected by each run's real counts.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/plan/attempt.h"
#include "master/optimizer/optimizer.h"

namespace sluice {

// A record's key is this and a hash in hexadecimal.
inline constexpr std::string_view kStatisticsPrefix = "statistics/1/";

class Statistics {
 public:
  using ReadRecord = std::function<std::optional<std::string>(const std::string& key)>;

  // `read_record` may be empty. A record counts only while the sources behind its activity are unchanged.
  Statistics(const Workflow& written, const ReadRecord& read_record);

  const Shares& shares() const { return shares_; }

  // ActivityLabel::statistics_key for a node of the optimised workflow.
  std::string KeyFor(const Optimized& optimized, NodeId id) const;

 private:
  // Of each node as written, with all that comes before it.
  std::vector<uint64_t> work_;
  std::vector<uint64_t> inputs_;
  Shares shares_;
};

// The store's records, by key, in which a finished run's real counts correct the estimates of the next.
std::map<std::string, std::string> StatisticsRecords(const Plan& plan, const std::vector<ActivityCounts>& counts);

}  // namespace sluice
