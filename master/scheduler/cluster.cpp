#include "master/scheduler/cluster.h"

#include <algorithm>

#include "common/base/codec.h"

namespace sluice::scheduler {
namespace {

constexpr double kGuessedBytesPerSecond = 400e6;
constexpr size_t kMostSpans = 2000;
constexpr int kAttemptBitsPerEpoch = 36;  // So that attempts of different masters never share an id.

using Origin = AttemptSpan::Origin;
using Outcome = AttemptSpan::Outcome;

}  // namespace

double Run::UnitsPerByte(StageId stage) const {
  return static_cast<double>(execution.ledger(stage).units()) / std::max(1.0, execution.bytes(stage));
}

double Run::Rate(StageId stage, const Worker& worker) const {
  return paces[stage].speeds.Rate(worker, kGuessedBytesPerSecond * UnitsPerByte(stage));
}

double Run::StandardRate(StageId stage) const {
  return paces[stage].speeds.StandardRate(kGuessedBytesPerSecond * UnitsPerByte(stage));
}

void Cluster::StartEpoch(uint64_t epoch) {
  stamp_.epoch = epoch;
  next_attempt_ = ((epoch - 1) << kAttemptBitsPerEpoch) + 1;
  if (!tuning.resumable) return;
  effects.records.push_back({kEpochKey, Encode(epoch)});
  effects.sync = true;
}

Run& Cluster::Open(Run run) {
  const std::string name = run.name;
  Run& opened = runs.emplace(name, std::move(run)).first->second;
  opened.paces.resize(opened.execution.plan().stages.size());
  // The workers that hold a resumed run's outputs have one lease in which to come back.
  for (StageId stage = 0; stage < opened.paces.size(); ++stage) {
    for (const auto& [begin, entry] : opened.execution.ledger(stage).accepted()) {
      Worker* worker = roster.Find(entry.worker);
      if (worker == nullptr) {
        worker = &roster.Add({entry.worker, {"at " + entry.address, entry.address}, now, 0, stamp_, now});
      }
      Enrol(opened, *worker);
    }
  }
  return opened;
}

void Cluster::Close(Run& run) {
  while (!run.attempts.empty()) Cancel(attempts.at(*run.attempts.begin()));
  for (const WorkerId id : run.workers) {
    Worker& worker = roster.at(id);
    worker.runs.erase(run.name);
    worker.discarded.erase(run.name);
    Touch(id);
    if (!run.interrupted.contains(id) || worker.silent) continue;
    worker.closing.emplace(run.name, stamp_);
    ++closing_[run.name];
  }
  runs.erase(std::string(run.name));
}

void Cluster::StopWaitingFor(Worker& worker, const std::string& run) {
  if (--closing_.at(run) == 0) closing_.erase(run);
  worker.closing.erase(std::string(run));
}

void Cluster::Start(Run& run, StageId stage, Worker& worker, const Portion& portion) {
  Assignment assignment = run.execution.Assign(stage, portion.range);
  assignment.run = run.name;
  Attempt attempt{next_attempt_++,      &run, stage, worker.id, portion, portion.range.begin - assignment.range.begin,
                  assignment.known_seam};
  attempt.assignment = std::make_shared<const Assignment>(std::move(assignment));
  Add(std::move(attempt));
  if (portion.origin == Origin::kRetry || portion.origin == Origin::kSpeculation) ++run.status.retries;
  Touch(worker.id);
}

Attempt& Cluster::Add(Attempt attempt) {
  Run& run = *attempt.run;
  Worker& worker = roster.at(attempt.worker);
  attempt.claimed = attempt.portion.range.begin;
  attempt.started_at = attempt.reported_at = attempt.progressed_at = now;
  if (std::vector<AttemptSpan>& timeline = run.status.timeline; timeline.size() < kMostSpans) {
    attempt.span = timeline.size();
    const double seconds = now - run.submitted_at;
    timeline.push_back({attempt.id, attempt.stage, worker.profile.name, attempt.portion.range, seconds, seconds,
                        Outcome::kRunning, attempt.portion.origin});
  }
  const AttemptId id = attempt.id;
  Attempt& added = attempts.emplace(id, std::move(attempt)).first->second;
  run.attempts.insert(id);
  Enrol(run, worker);
  roster.Update(worker, [&] { worker.attempts.insert(id); });
  Index(added);
  return added;
}

void Cluster::End(Attempt& attempt, Outcome outcome) {
  Run& run = *attempt.run;
  if (attempt.span != SIZE_MAX) {
    AttemptSpan& span = run.status.timeline[attempt.span];
    span.range = attempt.portion.range;
    span.end_seconds = now - run.submitted_at;
    span.outcome = outcome;
  }
  const AttemptId id = attempt.id;
  Unindex(attempt);
  run.attempts.erase(id);
  Worker& worker = roster.at(attempt.worker);
  roster.Update(worker, [&] { worker.attempts.erase(id); });
  Touch(worker.id);
  attempts.erase(id);
}

void Cluster::Cancel(Attempt& attempt) {
  Run& run = *attempt.run;
  if (!attempt.doubled) run.execution.Return(attempt.stage, attempt.portion);
  run.interrupted.insert(attempt.worker);
  Discard(run, attempt.worker, attempt.id);
  End(attempt, Outcome::kDiscarded);
}

void Cluster::Double(Attempt& attempt) {
  Update(attempt, [&] {
    attempt.doubled = true;
    attempt.helpers = 0;
    attempt.yielding = false;
  });
  // It counts as a strike: the worker may have been killed by something in this range.
  const Portion& portion = attempt.portion;
  Run& run = *attempt.run;
  run.execution.Return(attempt.stage, {portion.range, Origin::kSpeculation, portion.strikes + 1, portion.whole});
  Note(run, Format("worker {} did not answer, so its work was also started elsewhere",
                   roster.at(attempt.worker).profile.name));
}

void Cluster::AskForShare(Attempt& attempt, double share, int64_t least_units, int helpers) {
  Update(attempt, [&] {
    attempt.split = {attempt.split.serial + 1, share, least_units};
    attempt.helpers = helpers;
    attempt.yielding = helpers == 0;
  });
  Touch(attempt.worker);
}

void Cluster::Index(Attempt& attempt) {
  promised_slots_ += attempt.helpers;
  yielding_ += attempt.yielding ? 1 : 0;
  if (attempt.doubled) return;
  Run& run = *attempt.run;
  const auto done = static_cast<double>(attempt.claimed - attempt.portion.range.begin);
  const double rate = attempt.seconds < 2 * kMeasurableSeconds ? run.Rate(attempt.stage, roster.at(attempt.worker))
                                                               : std::max(done, 0.5) / attempt.seconds;
  // The unit that it has claimed last is half done, on average.
  attempt.finish_at = attempt.reported_at + (static_cast<double>(attempt.unclaimed()) + (done > 0 ? 0.5 : 0)) / rate;
  run.by_finish.emplace(attempt.finish_at, attempt.id);
  const bool is_asked = attempt.helpers > 0 || attempt.yielding;
  const bool has_spare = attempt.unclaimed() > 0 && attempt.portion.range.size() > 1 && !attempt.portion.whole;
  if (has_spare && !is_asked && attempt.declined_at != attempt.claimed) {
    run.splittable.emplace(attempt.finish_at, attempt.id);
  }
}

void Cluster::Unindex(const Attempt& attempt) {
  promised_slots_ -= attempt.helpers;
  yielding_ -= attempt.yielding ? 1 : 0;
  attempt.run->by_finish.erase({attempt.finish_at, attempt.id});
  attempt.run->splittable.erase({attempt.finish_at, attempt.id});
}

void Cluster::Settle(Run& run) {
  for (const auto& [worker, attempt] : run.execution.TakeDiscarded()) Discard(run, worker, attempt);
  if (!run.execution.TakeChanged()) return;
  for (const AttemptId id : std::vector(run.attempts.begin(), run.attempts.end())) {
    Attempt& attempt = attempts.at(id);
    // A doubled attempt must not outlast its stage: it could later win a range whose bounds have to stay.
    const bool is_stale = attempt.doubled && run.execution.WasComplete(attempt.stage) && !attempt.portion.whole;
    if (is_stale || !run.execution.Wants(attempt.stage, attempt.portion.range)) Cancel(attempt);
  }
  touched_.insert(run.workers.begin(), run.workers.end());
}

void Cluster::Discard(const Run& run, WorkerId worker, AttemptId attempt) {
  if (!run.workers.contains(worker)) return;
  roster.at(worker).discarded[run.name].push_back(attempt);
  Touch(worker);
}

void Cluster::Enrol(Run& run, Worker& worker) {
  run.workers.insert(worker.id);
  worker.runs.insert(run.name);
}

void Cluster::SetCachedFiles(std::map<WorkerId, std::vector<std::string>> files) {
  cached_files_ = std::move(files);
  for (const auto& [id, worker] : roster.all()) {
    roster.at(id).cache_told.reset();
    Touch(id);
  }
}

void Cluster::SendOrders() {
  for (const WorkerId id : std::exchange(touched_, {})) {
    if (Worker* worker = roster.Find(id)) effects.orders.emplace_back(id, OrdersFor(*worker));
  }
}

Orders Cluster::OrdersFor(Worker& worker) {
  ++stamp_.sequence;
  Orders orders{stamp_, tuning.idle_report_seconds(), tuning.busy_report_seconds(roster.all().size()),
                tuning.lease_seconds};
  for (const std::string& name : worker.runs) {
    const Run& run = runs.at(name);
    const bool holds = std::find(worker.held_runs.begin(), worker.held_runs.end(), name) != worker.held_runs.end();
    orders.runs.push_back({name, holds ? nullptr : run.encoded_plan, run.execution.DroppedExchanges(),
                           std::move(worker.discarded[name])});
  }
  worker.discarded.clear();
  if (!worker.cache_told) worker.cache_told = stamp_;
  if (worker.seen < *worker.cache_told) {
    const auto files = cached_files_.find(worker.id);
    orders.cached_files = files != cached_files_.end() ? files->second : std::vector<std::string>();
  }
  for (const AttemptId id : worker.attempts) {
    const Attempt& attempt = attempts.at(id);
    orders.tasks.push_back({id, attempt.assignment, attempt.split});
  }
  return orders;
}

void Cluster::Note(Run& run, const std::string& note) {
  const size_t count = run.status.notes.size();
  AddNote(run.status, note);
  if (run.status.notes.size() > count)
    effects.log.emplace_back(LogLevel::kInfo, Format("job {}: {}", run.status.id, note));
}

}  // namespace sluice::scheduler
