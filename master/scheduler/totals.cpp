#include "master/scheduler/totals.h"

#include <algorithm>
#include <numeric>

namespace sluice::scheduler {
namespace {

void AddResult(const AttemptResult& result, std::vector<int64_t>& target_rows, JobStatus& status) {
  status.rows_read += result.rows_read;
  status.rejected += result.rejected;
  status.spilled_bytes += result.spilled_bytes;
  for (const auto& [name, count] : result.counters) status.counters[name] += count;
  for (const TargetReceipt& receipt : result.receipts) {
    if (receipt.target < target_rows.size()) target_rows[receipt.target] += receipt.rows;
  }
  for (const ExchangeOutput& output : result.outputs) {
    status.shuffled_bytes += std::accumulate(output.bucket_bytes.begin(), output.bucket_bytes.end(), int64_t{0});
  }
  for (size_t index = 0; index < std::min(result.activities.size(), status.activities.size()); ++index) {
    ActivityCounts& total = status.activities[index].counts;
    total.rows_in += result.activities[index].rows_in;
    total.rows_out += result.activities[index].rows_out;
    total.nanoseconds += result.activities[index].nanoseconds;
  }
}

// Each stage weighs as much as its estimated input.
void FillProgress(const Execution& execution, const std::vector<int64_t>& done_units, JobStatus& status) {
  constexpr double kMostBytes = 1e15;  // Estimates of joins have no bound of their own.
  double read = 0;
  double done = 0;
  double all = 0;
  for (StageId stage = 0; stage < done_units.size(); ++stage) {
    const Stage& planned = execution.plan().stages[stage];
    const double weight = std::max(1.0, planned.bytes);
    const double share = static_cast<double>(done_units[stage]) /
                         static_cast<double>(std::max<int64_t>(1, execution.ledger(stage).units()));
    done += weight * share;
    if (std::holds_alternative<ScanInput>(planned.input)) read += weight * share;
    all += weight;
  }
  status.progress = all == 0 ? 1 : std::min(1.0, done / all);
  status.read_bytes = static_cast<int64_t>(std::min(read, kMostBytes));
  status.pending_bytes = static_cast<int64_t>(std::clamp(all - done, 0.0, kMostBytes));
}

}  // namespace

void FillTotals(const Cluster& cluster, const Run& run, JobStatus& status) {
  const Plan& plan = run.execution.plan();
  status.rejected = status.spilled_bytes = status.shuffled_bytes = 0;
  status.rows_read = plan.spared.rows_read;
  status.counters = plan.spared.counters;
  status.cache_hits = std::ranges::count_if(plan.stages, &Stage::Cached);
  status.targets.clear();
  status.activities.clear();
  for (const ActivityLabel& label : plan.activities) status.activities.push_back({label, {}});

  std::vector<int64_t> target_rows(plan.targets.size());
  std::vector<int64_t> done_units;
  for (StageId stage = 0; stage < plan.stages.size(); ++stage) {
    const Ledger& ledger = run.execution.ledger(stage);
    done_units.push_back(ledger.accepted_units());
    if (plan.stages[stage].only_fills) continue;
    for (const auto& [begin, entry] : ledger.accepted()) AddResult(entry.result, target_rows, status);
  }
  for (size_t target = 0; target < target_rows.size(); ++target) {
    status.targets.emplace(plan.targets[target].dataset, target_rows[target]);
  }
  for (const auto& [finish_at, id] : run.by_finish) {
    const Attempt& attempt = cluster.attempts.at(id);
    done_units[attempt.stage] += attempt.claimed - attempt.portion.range.begin;
    if (plan.stages[attempt.stage].only_fills) continue;
    status.rows_read += attempt.rows_read;
    for (const auto& [activity, rows] : attempt.rows_out) {
      if (activity < status.activities.size()) status.activities[activity].counts.rows_out += rows;
    }
  }
  FillProgress(run.execution, done_units, status);
}

}  // namespace sluice::scheduler
