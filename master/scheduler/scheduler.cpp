#include "master/scheduler/scheduler.h"

#include <algorithm>
#include <limits>
#include <list>

#include "master/scheduler/cluster.h"
#include "master/scheduler/job.h"
#include "master/scheduler/placement.h"
#include "master/scheduler/reports.h"

namespace sluice {
namespace {

constexpr double kBusyTickSeconds = 0.01;

WorkerStatus StatusOf(const scheduler::Worker& worker, double now) {
  WorkerStatus::State state = worker.draining ? WorkerStatus::State::kDraining : WorkerStatus::State::kActive;
  if (worker.silent) state = WorkerStatus::State::kSilent;
  return {worker.profile.name,
          state,
          worker.profile.address,
          worker.profile.threads,
          static_cast<int32_t>(worker.attempts.size()),
          worker.profile.memory_bytes,
          worker.speed,
          worker.transfer_bytes_per_second,
          worker.busy_seconds,
          now - worker.joined_at};
}

}  // namespace

class Scheduler::Machine {
 public:
  explicit Machine(const Tuning& tuning) : tuning(tuning) {}

  Effects Step(Event event, double now) {
    AdvanceClock(now);
    std::visit([this](auto& held) { Handle(std::move(held)); }, event);
    for (auto& [name, run] : cluster.runs) cluster.Settle(run);
    // Twice, so that a job can take the targets that a later one has just freed.
    for (int pass = 0; pass < 2; ++pass) {
      for (scheduler::Job& job : jobs) job.Advance();
      if (jobs.remove_if([](const scheduler::Job& job) { return job.has_ended(); }) == 0) break;
    }
    scheduler::PlaceWork(cluster);
    cluster.SendOrders();
    return std::exchange(effects, {});
  }

  scheduler::Job* Find(const JobId& id) {
    const auto found = std::find_if(jobs.begin(), jobs.end(), [&](const auto& job) { return job.id() == id; });
    return found == jobs.end() ? nullptr : &*found;
  }

  const Tuning tuning;
  Effects effects;
  scheduler::Cluster cluster{tuning, effects};
  scheduler::TargetOwners owners;
  std::list<scheduler::Job> jobs;  // Oldest first.

 private:
  // The cluster's clock stands still while the master does.
  void AdvanceClock(double now) {
    const double gap_seconds = now - std::exchange(last_step_at_, now);
    cluster.now += std::clamp(gap_seconds, 0.0, 2 * tuning.idle_report_seconds());
  }

  void Handle(Started started) {
    process_ = started.process;
    cluster.StartEpoch(started.last_epoch + 1);
    for (scheduler::SavedJob& saved : scheduler::ReadJournal(started.journal)) {
      // Those of embedded runs are left to the service.
      if (saved.submission) jobs.emplace_back(cluster, owners, std::move(saved), started.wall_microseconds);
    }
  }

  void Handle(Submitted submitted) {
    if (Find(submitted.job) == nullptr) jobs.emplace_back(cluster, owners, std::move(submitted), process_);
  }

  void Handle(const CancelAsked& asked) {
    if (scheduler::Job* job = Find(asked.job)) job->Cancel();
  }

  void Handle(const Report& report) { scheduler::FollowReport(cluster, report); }

  void Handle(ActionDone done) {
    if (scheduler::Job* job = Find(done.job)) job->Finish(std::move(done));
  }

  void Handle(CacheChanged changed) { cluster.SetCachedFiles(std::move(changed.files)); }

  void Handle(Tick /*tick*/) { scheduler::CheckLeases(cluster); }

  double last_step_at_ = std::numeric_limits<double>::infinity();
  std::string process_;
};

Scheduler::Scheduler(const Tuning& tuning) : machine_(std::make_unique<Machine>(tuning)) {}

Scheduler::~Scheduler() = default;

Effects Scheduler::Step(Event event, double now) { return machine_->Step(std::move(event), now); }

double Scheduler::tick_seconds() const {
  const double idle_seconds = machine_->tuning.idle_report_seconds();
  return machine_->jobs.empty() ? idle_seconds : std::min(idle_seconds, kBusyTickSeconds);
}

std::optional<JobStatus> Scheduler::Status(const JobId& job) const {
  const scheduler::Job* found = machine_->Find(job);
  return found == nullptr ? std::nullopt : std::optional(found->Status());
}

std::vector<JobStatus> Scheduler::Jobs() const {
  std::vector<JobStatus> statuses;
  for (const scheduler::Job& job : machine_->jobs) statuses.push_back(scheduler::Brief(job.Status()));
  return statuses;
}

std::vector<WorkerStatus> Scheduler::Workers() const {
  std::vector<WorkerStatus> statuses;
  for (const auto& [id, worker] : machine_->cluster.roster.all()) {
    if (worker.greeted) statuses.push_back(StatusOf(worker, machine_->cluster.now));
  }
  return statuses;
}

}  // namespace sluice
