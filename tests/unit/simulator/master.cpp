// The simulated master's surroundings: its disk, its slow actions and its clients.
#include <algorithm>
#include <chrono>

#include "common/base/codec.h"
#include "master/scheduler/journal.h"
#include "tests/unit/simulator/world.h"

namespace sluice::simulator {
namespace {

using Disk = std::map<std::string, std::string>;

void Apply(const Record& record, Disk& disk) {
  if (record.change == Record::Change::kPut) {
    disk[record.key] = record.value;
  } else if (record.change == Record::Change::kErase) {
    disk.erase(record.key);
  } else {
    disk.erase(disk.lower_bound(record.key), disk.lower_bound(record.key + '\xff'));
  }
}

Disk WithUnsynced(Disk disk, const std::vector<Record>& unsynced) {
  for (const Record& record : unsynced) Apply(record, disk);
  return disk;
}

}  // namespace

void World::StartMaster() {
  scheduler_ = std::make_unique<Scheduler>(tuning_);
  const Disk disk = WithUnsynced(disk_, unsynced_);
  Started started{disk.contains(scheduler::kEpochKey) ? Decode<uint64_t>(disk.at(scheduler::kEpochKey)) : 0};
  started.wall_microseconds = static_cast<int64_t>(now * 1e6);
  for (const auto& [key, value] : disk) {
    if (key.starts_with(scheduler::kJournalPrefix)) started.journal.push_back({key, value});
    if (key.starts_with(scheduler::kDetailPrefix)) NoteEnd(scheduler::DecodeStatus(value));
  }
  const uint64_t life = master_life_;
  master_paused_until_ = 0;
  TellMaster(std::move(started));
  TickMaster(life);
}

void World::TickMaster(uint64_t life) {
  if (life == master_life_ && now >= master_paused_until_) TellMaster(Tick{});
  // The service sets its timer anew when a job comes, which a short one stands in for here.
  if (life == master_life_) After(std::min(0.02, scheduler_->tick_seconds()), [this, life] { TickMaster(life); });
}

void World::CrashMaster(bool loses_power) {
  if (!scheduler_) return;
  ++seen[loses_power ? "power loss" : "master killed"];
  scheduler_ = nullptr;
  ++master_life_;
  if (loses_power) unsynced_.clear();
  After(Uniform(0.01, 0.5), [this] { StartMaster(); });
}

void World::TellMaster(Event event) {
  if (!scheduler_) return;
  if (now < master_paused_until_) {
    // After the first tick, which is the worst order.
    return After(master_paused_until_ - now + 0.03, [this, event, life = master_life_] {
      if (life == master_life_) TellMaster(event);
    });
  }
  ++seen["master events"];
  const auto start = std::chrono::steady_clock::now();
  Effects effects = scheduler_->Step(std::move(event), now);
  master_cpu_seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  const bool crashes = !effects.records.empty() && Chance(faults.crash_at_write);
  if (!crashes || Chance(0.5)) Store(effects);
  if (crashes) return CrashMaster(Chance(0.5));
  for (auto& [worker, orders] : effects.orders) SendOrders(worker, std::move(orders));
  for (Action& action : effects.actions) StartAction(std::move(action));
  for (const JobStatus& status : effects.ended) NoteEnd(status);
  seen["workers given up"] += static_cast<int64_t>(effects.departed.size());
}

void World::Store(const Effects& effects) {
  unsynced_.insert(unsynced_.end(), effects.records.begin(), effects.records.end());
  if (!effects.sync) return;
  for (const Record& record : std::exchange(unsynced_, {})) Apply(record, disk_);
}

void World::Offer(ClientJob& job) {
  if (scheduler_ && now >= master_paused_until_) {
    const auto submission = std::make_shared<const Submission>(
        Submission{.rebalance = job.workload.rebalance, .split_bytes = job.workload.split_units});
    if (!job.outcome) TellMaster(Submitted{job.id, "", submission, static_cast<int64_t>(now * 1e6)});
    if (scheduler_ && !Chance(faults.lost_message)) return;
  }
  ++seen["submission repeated"];
  After(0.1, [this, &job] { Offer(job); });
}

void World::StartAction(Action action) {
  After(Uniform(0.001, 0.005), [this, action = std::move(action), life = master_life_] {
    if (life != master_life_) return;
    ActionDone done = Perform(action);
    if (action.kind == Action::Kind::kPublish && Chance(4 * faults.crash_at_write)) return CrashMaster(Chance(0.5));
    TellMaster(std::move(done));
  });
}

ActionDone World::Perform(const Action& action) {
  ClientJob& job = JobOfRun(action.run);
  ActionDone done{job.id};
  switch (action.kind) {
    case Action::Kind::kPlan:
      done.plan = std::make_shared<const Plan>(job.workload.MakePlan(!action.context.lessons.hints.empty()));
      done.targets = {job.workload.target};
      break;
    case Action::Kind::kPrepare:
      for (const auto& [run, receipts] : staging_) {
        const bool clashes = run != action.run && JobOfRun(run).workload.target == job.workload.target;
        if (clashes) violations.push_back("two runs are staging one target");
      }
      staging_[action.run];
      break;
    case Action::Kind::kAssemble:
      Assemble(action, done);
      break;
    case Action::Kind::kPublish:
      Publish(action, job);
      break;
    case Action::Kind::kDescribeFailure:
      done.message = action.failure.message;
      break;
    case Action::Kind::kClean:
      staging_.erase(action.run);
      break;
  }
  return done;
}

void World::Assemble(const Action& action, ActionDone& done) {
  Rows rows;
  for (size_t index = 0; index < action.results.size(); ++index) {
    for (const TargetReceipt& receipt : action.results[index].receipts) {
      const Rows& part = staging_.at(action.run).at(receipt.receipt);
      rows.insert(rows.end(), part.begin(), part.end());
      if (done.lost_results.empty() && Chance(faults.lost_staging)) done.lost_results.push_back(index);
    }
  }
  done.assembled = {Encode(rows)};
  if (done.lost_results.empty()) return;
  ++seen["staging lost"];
  done.error = ErrorKind::kFailed;
}

void World::Publish(const Action& action, ClientJob& job) {
  Rows rows = Decode<Rows>(action.assembled.at(0));
  if (!staging_.contains(action.run)) violations.push_back("published after its staging was cleaned");
  if (job.published_run) {
    ++seen["commit repeated"];
    if (job.published_run != action.run || job.published != rows) violations.push_back("published twice");
  }
  job.published_run = action.run;
  job.published = std::move(rows);
}

void World::NoteEnd(const JobStatus& status) {
  ClientJob& job = JobOfRun(status.id);
  if (job.outcome && job.outcome->state != status.state) violations.push_back("a job ended in two ways");
  if (job.outcome) return;
  job.outcome = status;
  job.ended_at = now;
  --unended_jobs_;
}

size_t World::CountLeftovers() const {
  size_t count = staging_.size();
  for (const auto& [key, value] : WithUnsynced(disk_, unsynced_)) count += key.starts_with(scheduler::kJournalPrefix);
  for (const auto& worker : workers) {
    if (worker->is_alive && !worker->is_deaf) count += worker->plans.size() + worker->outputs.size();
  }
  return count;
}

}  // namespace sluice::simulator
