#include "master/web/metrics.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "common/io/file_store.h"

namespace sluice {
namespace {

// Past this many, the workflow that has not run for the longest is forgotten.
constexpr size_t kMostWorkflows = 100;
constexpr size_t kMostLabelBytes = 80;
constexpr double kDurationBounds[] = {0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 14400, INFINITY};

int64_t RowsWritten(const JobStatus& job) {
  int64_t rows = 0;
  for (const auto& [dataset, count] : job.targets) rows += count;
  return job.state == JobState::kSucceeded ? rows : 0;
}

template <int64_t JobStatus::* kMember>
int64_t CountOf(const JobStatus& job) {
  return job.*kMember;
}

struct Total {
  std::string_view name;
  std::string_view help;
  int64_t (*count)(const JobStatus& job);
};

constexpr Total kTotals[] = {
    {"sluice_rows_read_total", "Rows read by jobs that have ended.", CountOf<&JobStatus::rows_read>},
    {"sluice_rows_written_total", "Rows that jobs have published.", RowsWritten},
    {"sluice_rows_rejected_total", "Bad rows of jobs that have ended.", CountOf<&JobStatus::rejected>},
    {"sluice_read_bytes_total", "Bytes of sources, as planned, that ended jobs read.", CountOf<&JobStatus::read_bytes>},
    {"sluice_shuffled_bytes_total", "Bytes passed between stages.", CountOf<&JobStatus::shuffled_bytes>},
    {"sluice_spilled_bytes_total", "Bytes that went to disk for want of memory.", CountOf<&JobStatus::spilled_bytes>},
    {"sluice_splits_total", "Tasks that gave part of their range to an idle thread.", CountOf<&JobStatus::splits>},
    {"sluice_retries_total", "Ranges that ran again.", CountOf<&JobStatus::retries>},
    {"sluice_cache_hits_total", "Results that were taken from the cache.", CountOf<&JobStatus::cache_hits>},
};

// Prometheus refuses a whole scrape for one label that is not UTF-8, and a file's name may be any bytes.
std::string LabelOf(std::string_view name) {
  std::string label;
  for (const unsigned char byte : name.substr(0, kMostLabelBytes)) {
    label += byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte)) : Format("%{:02X}", byte);
  }
  return label;
}

std::string WorkflowLabel(const JobStatus& job) {
  const std::string_view name = NameOf(job.workflow);
  return LabelOf(name.substr(0, name.rfind('.')));
}

template <typename State>
Metric::Values Zeros(std::initializer_list<State> states) {
  Metric::Values values;
  for (const State state : states) values[std::string(StateName(state))] = 0;
  return values;
}

void AddJobs(const std::vector<JobStatus>& jobs, std::vector<Metric>& metrics) {
  Metric::Values states = Zeros({JobState::kPlanning, JobState::kWaiting, JobState::kRunning, JobState::kCommitting});
  int64_t pending_bytes = 0;
  double oldest_seconds = 0;
  for (const JobStatus& job : jobs) {
    ++states[std::string(StateName(job.state))];
    pending_bytes += job.pending_bytes;
    oldest_seconds = std::max(oldest_seconds, job.seconds);
  }
  metrics.push_back({Metric::Kind::kGauge, "sluice_jobs", "Jobs under way.", "state", states});
  metrics.push_back(GaugeMetric("sluice_pending_bytes", "Estimated input that jobs have yet to read.", pending_bytes));
  metrics.push_back(GaugeMetric("sluice_oldest_job_seconds", "The age of the oldest job under way.", oldest_seconds));
}

void AddWorkers(const std::vector<WorkerStatus>& workers, std::vector<Metric>& metrics) {
  using State = WorkerStatus::State;
  Metric::Values states = Zeros({State::kActive, State::kDraining, State::kSilent});
  Metric::Values speeds;
  int threads = 0;
  int running = 0;
  for (const WorkerStatus& worker : workers) {
    ++states[std::string(StateName(worker.state))];
    speeds[LabelOf(worker.name)] = worker.speed;
    if (worker.state != State::kActive) continue;
    threads += worker.threads;
    running += std::min(worker.running, worker.threads);
  }
  metrics.push_back({Metric::Kind::kGauge, "sluice_workers", "Connected workers.", "state", states});
  metrics.push_back({Metric::Kind::kGauge, "sluice_relative_speed",
                     "The speed of a connected worker's threads, where 1 is that of the others.", "worker", speeds});
  metrics.push_back(GaugeMetric("sluice_threads", "Threads of active workers.", threads));
  metrics.push_back(GaugeMetric("sluice_busy_threads", "Threads of active workers that have a task.", running));
}

}  // namespace

MasterMetrics::MasterMetrics(const std::vector<JobStatus>& history)
    : ended_(Zeros({JobState::kSucceeded, JobState::kFailed, JobState::kCancelled})), totals_(std::size(kTotals)) {
  for (const double bound : kDurationBounds) duration_buckets_.emplace_back(bound, 0);
  std::for_each(history.rbegin(), history.rend(), [this](const JobStatus& job) { Remember(job); });
}

void MasterMetrics::CountEnded(const JobStatus& job) {
  if (job.purpose != Purpose::kRun) return;
  const std::scoped_lock lock(mutex_);
  ++ended_[std::string(StateName(job.state))];
  for (size_t index = 0; index < totals_.size(); ++index) {
    totals_[index] += static_cast<double>(kTotals[index].count(job));
  }
  for (auto& [bound, count] : duration_buckets_) count += job.seconds <= bound ? 1 : 0;
  duration_seconds_ += job.seconds;
  Remember(job);
}

void MasterMetrics::Remember(const JobStatus& job) {
  if (job.purpose != Purpose::kRun || job.state == JobState::kCancelled) return;
  Workflow& workflow = workflows_[WorkflowLabel(job)];
  workflow.last_end_time = static_cast<double>(job.submitted_microseconds) / 1e6 + job.seconds;
  workflow.failing = job.state == JobState::kFailed ? 1 : 0;
  if (job.state == JobState::kSucceeded) {
    workflow.last_success_time = workflow.last_end_time;
    workflow.last_seconds = job.seconds;
    workflow.last_rows = static_cast<double>(RowsWritten(job));
    workflow.last_rejected = static_cast<double>(job.rejected);
  }
  if (workflows_.size() <= kMostWorkflows) return;
  workflows_.erase(
      std::ranges::min_element(workflows_, {}, [](const auto& held) { return held.second.last_end_time; }));
}

void MasterMetrics::AddWorkflows(std::vector<Metric>& metrics) const {
  const auto add = [&](std::string_view name, std::string_view help, double Workflow::* member) {
    Metric& metric = metrics.emplace_back(Metric{Metric::Kind::kGauge, name, help, "workflow"});
    for (const auto& [label, workflow] : workflows_) metric.values[label] = workflow.*member;
  };
  add("sluice_workflow_last_success_timestamp_seconds", "When it last succeeded; 0 for never.",
      &Workflow::last_success_time);
  add("sluice_workflow_failing", "1 if its last run failed.", &Workflow::failing);
  add("sluice_workflow_last_duration_seconds", "How long its last success took.", &Workflow::last_seconds);
  add("sluice_workflow_last_rows_written", "Rows that its last success published.", &Workflow::last_rows);
  add("sluice_workflow_last_rows_rejected", "Bad rows of its last success.", &Workflow::last_rejected);
}

std::vector<Metric> MasterMetrics::Collect(const ClusterStatus& cluster) const {
  std::vector<Metric> metrics;
  AddJobs(cluster.jobs, metrics);
  AddWorkers(cluster.workers, metrics);
  const std::scoped_lock lock(mutex_);
  metrics.push_back({Metric::Kind::kCounter, "sluice_jobs_ended_total", "Runs that have ended.", "state", ended_});
  metrics.push_back({.kind = Metric::Kind::kHistogram,
                     .name = "sluice_job_duration_seconds",
                     .help = "From a run's submission to its end.",
                     .values = {{"", duration_seconds_}},
                     .buckets = duration_buckets_});
  for (size_t index = 0; index < totals_.size(); ++index) {
    metrics.push_back(CounterMetric(kTotals[index].name, kTotals[index].help, totals_[index]));
  }
  AddWorkflows(metrics);
  return metrics;
}

}  // namespace sluice
