#include "master/scheduler/reports.h"

#include <algorithm>
#include <cmath>

namespace sluice::scheduler {
namespace {

using Origin = AttemptSpan::Origin;
using Outcome = AttemptSpan::Outcome;

constexpr double kStallNoticeShare = 0.1;  // Of the limit.
constexpr double kLagMemory = 0.95;        // From one report to the next.
constexpr double kMostLagSeconds = 0.5;    // A longer silence is an accident, not a habit.
constexpr int kMostDoublings = 4;

double BackedOff(double seconds, const Attempt& attempt) {
  return std::ldexp(seconds, std::min(attempt.portion.strikes, kMostDoublings));
}

// Ends an attempt that came to nothing, so that its range runs again.
void Retry(Cluster& cluster, Attempt& attempt, Outcome outcome, const std::string& cause) {
  if (!attempt.doubled) attempt.run->execution.Strike(attempt.stage, attempt.portion, cause);
  cluster.End(attempt, outcome);
}

// As Retry, where nothing speaks against the range.
void Requeue(Cluster& cluster, Attempt& attempt, Outcome outcome) {
  Portion portion = attempt.portion;
  portion.origin = Origin::kRetry;
  if (!attempt.doubled) attempt.run->execution.Return(attempt.stage, portion);
  cluster.End(attempt, outcome);
}

void Blame(Cluster& cluster, Run& run, WorkerId worker) {
  if (!run.workers.contains(worker)) return;
  ++run.offences[worker];
  // When all have failed, the best that is known is who failed last.
  if (run.offences.size() >= cluster.roster.ranking().size()) run.offences = {{worker, 1}};
}

void LoseWorker(Cluster& cluster, Worker& worker, bool has_left) {
  const WorkerId id = worker.id;
  const std::string what = Format("worker {} {}", worker.profile.name, has_left ? "left" : "was lost");
  if (worker.greeted) cluster.effects.log.emplace_back(has_left ? LogLevel::kInfo : LogLevel::kWarning, what);
  while (!worker.attempts.empty()) {
    Attempt& attempt = cluster.attempts.at(*worker.attempts.begin());
    cluster.Note(*attempt.run, what + ", so its work runs again");
    if (has_left) {
      Requeue(cluster, attempt, Outcome::kLost);
    } else {
      Retry(cluster, attempt, Outcome::kLost, what + ", perhaps to a crash");
    }
  }
  for (const std::string& name : worker.runs) {
    Run& run = cluster.runs.at(name);
    if (run.execution.LoseWorker(id) > 0) cluster.Note(run, what + ", so its work runs again");
    run.workers.erase(id);
    run.offences.erase(id);
  }
  while (!worker.closing.empty()) cluster.StopWaitingFor(worker, worker.closing.begin()->first);
  cluster.roster.Remove(id);
  cluster.effects.departed.push_back(id);
}

void Silence(Cluster& cluster, Worker& worker) {
  if (cluster.roster.IsSuperseded(worker)) return LoseWorker(cluster, worker, false);
  cluster.roster.Update(worker, [&] { worker.silent = true; });
  while (!worker.closing.empty()) cluster.StopWaitingFor(worker, worker.closing.begin()->first);
  for (const AttemptId id : worker.attempts) {
    Attempt& attempt = cluster.attempts.at(id);
    // A range's last tries are kept for workers that are surely lost.
    const bool has_spare_tries = attempt.portion.strikes + 2 < cluster.tuning.most_tries;
    if (!attempt.doubled && attempt.run->submission.rebalance && has_spare_tries) cluster.Double(attempt);
  }
}

// A worker counts as alive only while it shows that it hears the master, so a one-way link holds no work.
void Hear(Cluster& cluster, Worker& worker, const Report& report) {
  const bool hears = report.seen > worker.seen;
  if (hears && !worker.greeted) {
    cluster.effects.log.emplace_back(
        LogLevel::kInfo, Format("worker {} joined with {} threads", report.profile.name, report.profile.threads));
  }
  cluster.roster.Update(worker, [&] {
    worker.profile = report.profile;
    worker.draining = report.draining;
    if (!hears) return;
    worker.heard_at = cluster.now;
    worker.greeted = true;
    worker.silent = false;
  });
  worker.seen = std::max(worker.seen, report.seen);
  worker.last_report = report.sequence;
  worker.transfer_bytes_per_second = report.transfer_bytes_per_second;
  cluster.Touch(worker.id);
}

void FollowRuns(Cluster& cluster, Worker& worker, const Report& report) {
  worker.held_runs = report.runs;
  for (const std::string& name : report.runs) {
    if (const auto run = cluster.runs.find(name); run != cluster.runs.end()) cluster.Enrol(run->second, worker);
  }
  for (const auto& [name, stamp] : std::map(worker.closing)) {
    const bool holds = std::find(report.runs.begin(), report.runs.end(), name) != report.runs.end();
    if (!holds && report.seen > stamp) cluster.StopWaitingFor(worker, name);
  }
}

// Takes over an attempt that an earlier master started, if its range is free.
Attempt* Adopt(Cluster& cluster, const Worker& worker, const AttemptReport& report) {
  const auto found = cluster.runs.find(report.run);
  if (found == cluster.runs.end()) return nullptr;
  Run& run = found->second;
  Execution& execution = run.execution;
  if (!run.adopts || cluster.now >= run.held_until || report.stage >= run.paces.size()) return nullptr;
  if (!execution.IsRunnable(report.stage) || execution.IsSpread(report.stage)) return nullptr;
  const std::optional<Portion> portion = execution.TryTake(report.stage, report.range);
  if (!portion) return nullptr;
  Attempt attempt{report.attempt, &run, report.stage, worker.id, *portion};
  attempt.split.serial = report.split_answered;
  return &cluster.Add(std::move(attempt));
}

// Whatever an attempt no longer has is pending again, whether or not the master remembers asking for it.
void FollowSplit(Attempt& attempt, const AttemptReport& report) {
  Portion& portion = attempt.portion;
  const int64_t end = std::clamp(report.range.end + attempt.shift, portion.range.begin + 1, portion.range.end);
  const bool has_given = end < portion.range.end;
  if (has_given && !attempt.doubled) {
    attempt.run->execution.Return(attempt.stage,
                                  {{end, portion.range.end}, Origin::kSplit, portion.strikes, false, attempt.helpers});
    ++attempt.run->status.splits;
  }
  portion.range.end = end;
  if (report.split_answered < attempt.split.serial) return;
  if (!has_given && (attempt.helpers > 0 || attempt.yielding)) {
    attempt.declined_at = report.claimed + attempt.shift;
    attempt.yielding = false;
  }
  attempt.helpers = 0;
}

void FollowProgress(Cluster& cluster, Attempt& attempt, const AttemptReport& report) {
  Run& run = *attempt.run;
  Worker& worker = cluster.roster.at(attempt.worker);
  const int64_t claimed = std::clamp(report.claimed + attempt.shift, attempt.claimed, attempt.portion.range.end);
  const double seconds = std::max(0.0, report.seconds - attempt.seconds);
  const double speed =
      run.paces[attempt.stage].speeds.Add(worker, static_cast<double>(claimed - attempt.claimed), seconds);
  cluster.roster.Update(worker, [&] { worker.speed = speed; });
  const double overdue_seconds =
      cluster.now - attempt.reported_at - cluster.tuning.busy_report_seconds(cluster.roster.all().size());
  worker.lag_seconds = std::clamp(overdue_seconds, kLagMemory * worker.lag_seconds, kMostLagSeconds);
  run.lag_seconds = std::max(worker.lag_seconds, kLagMemory * run.lag_seconds);
  worker.busy_seconds += seconds;
  run.busy_seconds += seconds;

  if (claimed != attempt.claimed || report.batches != attempt.batches) attempt.progressed_at = cluster.now;
  attempt.claimed = claimed;
  attempt.batches = report.batches;
  attempt.rows_read = report.rows_read;
  attempt.rows_out = report.rows_out;
  attempt.seconds += seconds;
  attempt.reported_at = cluster.now;
  attempt.assignment = nullptr;
}

void CheckStall(Cluster& cluster, Attempt& attempt) {
  const double limit_seconds = BackedOff(cluster.tuning.stall_seconds, attempt);
  const double stalled_seconds = cluster.now - attempt.progressed_at;
  if (stalled_seconds < kStallNoticeShare * limit_seconds) return;
  Run& run = *attempt.run;
  const std::string& worker = cluster.roster.at(attempt.worker).profile.name;
  cluster.Note(run, Format("{} stalled on worker {}; it runs again after {:g} s without progress",
                           run.execution.Describe(attempt.stage, attempt.portion.range), worker, limit_seconds));
  if (stalled_seconds < limit_seconds) return;
  Blame(cluster, run, attempt.worker);
  run.interrupted.insert(attempt.worker);
  Retry(cluster, attempt, Outcome::kFailed, Format("worker {} made no progress for {:g} s", worker, limit_seconds));
}

void FollowLostInput(Cluster& cluster, Attempt& attempt, const AttemptFailure& failure) {
  Run& run = *attempt.run;
  const bool had_inputs = run.execution.IsRunnable(attempt.stage);
  const std::optional<WorkerId> holder = run.execution.LoseOutput(failure.lost_attempt, failure.message);
  if (holder) {
    cluster.Note(run, failure.message + ", so that data is made again");
    Blame(cluster, run, *holder);
  }
  if (!holder && had_inputs) return Retry(cluster, attempt, Outcome::kFailed, failure.message);
  Requeue(cluster, attempt, Outcome::kFailed);
}

void FollowTransientFailure(Cluster& cluster, Attempt& attempt, const AttemptFailure& failure) {
  Run& run = *attempt.run;
  run.paces[attempt.stage].retry_at = cluster.now + BackedOff(cluster.tuning.retry_delay_seconds, attempt);
  cluster.Note(run, "tried again after: " + failure.message);
  Blame(cluster, run, attempt.worker);
  Retry(cluster, attempt, Outcome::kFailed, failure.message);
}

void CancelRivals(Cluster& cluster, const Attempt& winner) {
  const Range won = winner.portion.range;
  for (const AttemptId id : std::vector(winner.run->attempts.begin(), winner.run->attempts.end())) {
    Attempt& other = cluster.attempts.at(id);
    const bool overlaps = other.portion.range.begin < won.end && won.begin < other.portion.range.end;
    if (id != winner.id && other.stage == winner.stage && overlaps) cluster.Cancel(other);
  }
}

// A failure is accepted like any result: it counts only if the seams before it turn out right.
void Accept(Cluster& cluster, Attempt& attempt, AttemptResult result) {
  Run& run = *attempt.run;
  const StageId stage = attempt.stage;
  result.covered = attempt.portion.range;
  if (attempt.known_seam && result.seams) result.seams->begin = *attempt.known_seam;
  if (!run.execution.ledger(stage).IsOpen(result.covered)) return cluster.Cancel(attempt);

  const Outcome outcome = result.failure ? Outcome::kFailed : Outcome::kAccepted;
  Accepted entry{attempt.id, attempt.worker, cluster.roster.at(attempt.worker).profile.address, attempt.portion.strikes,
                 std::move(result)};
  if (attempt.doubled) CancelRivals(cluster, attempt);
  cluster.End(attempt, outcome);
  run.execution.Accept(stage, std::move(entry));
}

void FollowResult(Cluster& cluster, Attempt& attempt, AttemptResult result) {
  if (!result.failure) return Accept(cluster, attempt, std::move(result));
  AttemptFailure& failure = *result.failure;
  // Another machine may see other files, so it matters which one it was.
  const WorkerProfile& worker = cluster.roster.at(attempt.worker).profile;
  if (!worker.address.empty() && !failure.message.empty()) failure.message += Format(" (on worker {})", worker.name);
  if (failure.kind == AttemptFailure::Kind::kInputLost) return FollowLostInput(cluster, attempt, failure);
  if (failure.kind == AttemptFailure::Kind::kTransient) return FollowTransientFailure(cluster, attempt, failure);
  Accept(cluster, attempt, std::move(result));
}

void FollowAttempt(Cluster& cluster, Attempt& attempt, const AttemptReport& report) {
  Execution& execution = attempt.run->execution;
  const Worker& worker = cluster.roster.at(attempt.worker);
  cluster.Update(attempt, [&] {
    // Its worker is back before anyone else has begun on the range.
    if (attempt.doubled && !worker.silent && execution.TryTake(attempt.stage, attempt.portion.range)) {
      attempt.doubled = false;
    }
    FollowSplit(attempt, report);
    FollowProgress(cluster, attempt, report);
  });
  if (report.result) return FollowResult(cluster, attempt, *report.result);
  if (!execution.Wants(attempt.stage, attempt.portion.range)) return cluster.Cancel(attempt);
  if (worker.draining && attempt.run->splittable.contains({attempt.finish_at, attempt.id})) cluster.AskToYield(attempt);
  CheckStall(cluster, attempt);
}

void FollowAttempts(Cluster& cluster, Worker& worker, const Report& report) {
  std::set<AttemptId> unreported = worker.attempts;
  for (const AttemptReport& reported : report.attempts) {
    unreported.erase(reported.attempt);
    const auto known = cluster.attempts.find(reported.attempt);
    Attempt* attempt = known == cluster.attempts.end() ? Adopt(cluster, worker, reported) : &known->second;
    if (attempt != nullptr && attempt->worker == worker.id) FollowAttempt(cluster, *attempt, reported);
  }
  for (const AttemptId id : unreported) {
    const auto known = cluster.attempts.find(id);
    if (known != cluster.attempts.end() && !known->second.assignment) Requeue(cluster, known->second, Outcome::kLost);
  }
}

}  // namespace

void FollowReport(Cluster& cluster, const Report& report) {
  // The store is older than the workers, as after restoring a backup.
  if (report.seen.epoch > cluster.stamp().epoch) cluster.StartEpoch(report.seen.epoch + 1);
  Worker* worker = cluster.roster.Find(report.worker);
  if (worker == nullptr) {
    worker = &cluster.roster.Add({report.worker, report.profile, cluster.now, 0, cluster.stamp(), cluster.now});
  }
  if (report.sequence <= worker->last_report) return;
  Hear(cluster, *worker, report);
  FollowRuns(cluster, *worker, report);
  FollowAttempts(cluster, *worker, report);
  if (report.leaving) LoseWorker(cluster, *worker, true);
}

void CheckLeases(Cluster& cluster) {
  const Tuning& tuning = cluster.tuning;
  while (Worker* worker = cluster.roster.UnheardSince(cluster.now - tuning.silence_seconds(), false)) {
    Silence(cluster, *worker);
  }
  while (Worker* worker = cluster.roster.UnheardSince(cluster.now - tuning.lease_seconds, true)) {
    LoseWorker(cluster, *worker, false);
  }
}

}  // namespace sluice::scheduler
