#include "master/scheduler/placement.h"

#include <algorithm>
#include <cmath>

namespace sluice::scheduler {
namespace {

// Every attempt leaves a fragment or a partial result, so none is made to save less time than this...
constexpr double kLeastGainSeconds = 0.003;
// ...or than this share of the job's time so far.
constexpr double kLeastGainShare = 0.003;
// Bounds the work that is lost with a worker.
constexpr double kMostAttemptSeconds = 20;
// The parts of a single file need no copying if they come small and in order. They shrink towards the end.
constexpr double kMostFilePartBytes = 12e6;
constexpr double kLeastFilePartBytes = 3e6;
// An attempt keeps its thread for this long, however much another job wants it.
constexpr double kTurnSeconds = 0.25;
constexpr size_t kCandidates = 16;

int64_t WholeUnits(double units) { return static_cast<int64_t>(std::clamp(std::ceil(units), 1.0, 1e18)); }

// The job with the fewest threads, and then the least service, is served first.
bool IsNeedier(const Run* left, const Run* right) {
  return std::pair(left->attempts.size(), left->busy_seconds) < std::pair(right->attempts.size(), right->busy_seconds);
}

bool WritesOneFile(const Plan& plan, const Stage& stage) {
  // Connecting to a server for each small part would cost more than copying the parts does.
  if (stage.max_attempts != INT64_MAX) return false;
  return std::any_of(stage.operations.begin(), stage.operations.end(), [&](const Operation& operation) {
    const auto* write = std::get_if<WriteOp>(&operation.op);
    return write != nullptr && plan.targets[write->target].spec.connector == "file";
  });
}

// Whether the worker would pull the stage's input from others.
bool Fetches(const Run& run, StageId stage, const Worker& worker) {
  const bool has_peers = !worker.profile.address.empty() && run.workers.size() > 1;
  return has_peers && std::holds_alternative<ExchangeInput>(run.execution.plan().stages[stage].input);
}

// How long a new attempt may wait for its worker, and for those that hold its input.
double StartSeconds(const Run& run, StageId stage, const Worker& worker) {
  return worker.lag_seconds + (Fetches(run, stage, worker) ? run.lag_seconds : 0);
}

class Placer {
 public:
  explicit Placer(Cluster& cluster) : cluster_(cluster), roster_(cluster.roster) {
    for (auto& [name, run] : cluster.runs) {
      if (cluster.now >= run.held_until && !run.execution.setback()) active_.push_back(&run);
    }
  }

  void Place() {
    Run* unserved = StartPendingWork();
    if (roster_.idle_slots() == 0 && unserved != nullptr) return MakeRoomFor(*unserved);
    std::stable_sort(active_.begin(), active_.end(), IsNeedier);
    for (Run* run : active_) {
      if (!run->submission.rebalance || ReadyStage(*run)) continue;
      while (TrySplit(*run)) continue;
      if (roster_.idle_slots() == 0) SplitAhead(*run);
      if (TryDouble(*run)) StartPendingWork();
    }
  }

 private:
  // How many more attempts of the stage its server allows.
  int64_t Room(const Run& run, StageId stage) const {
    const int64_t most = run.execution.plan().stages[stage].max_attempts;
    if (most == INT64_MAX) return most;
    return most - std::count_if(run.attempts.begin(), run.attempts.end(),
                                [&](AttemptId id) { return cluster_.attempts.at(id).stage == stage; });
  }

  std::optional<StageId> ReadyStage(const Run& run) const {
    for (StageId stage = 0; stage < run.paces.size(); ++stage) {
      const bool has_work = run.execution.IsRunnable(stage) && run.execution.ledger(stage).Next() != nullptr;
      if (has_work && cluster_.now >= run.paces[stage].retry_at && Room(run, stage) > 0) return stage;
    }
    return std::nullopt;
  }

  // Returns the neediest job that is left with work to start.
  Run* StartPendingWork() {
    Run* unserved = nullptr;
    std::vector<Run*> waiting = active_;
    while (!waiting.empty()) {
      const auto neediest = std::min_element(waiting.begin(), waiting.end(), IsNeedier);
      const std::optional<StageId> stage = ReadyStage(**neediest);
      if (stage && TryStart(**neediest, *stage)) continue;
      if (stage && unserved == nullptr) unserved = *neediest;
      if (stage && roster_.idle_slots() == 0) break;
      waiting.erase(neediest);
    }
    return unserved;
  }

  bool TryStart(Run& run, StageId stage) {
    if (TryStartOnHolder(run, stage)) return true;
    const Portion& next = *run.execution.ledger(stage).Next();
    // A job that has no thread at all may take one more than a worker has, so that a small job need not wait.
    Worker* worker = PickWorker(run, next.strikes, run.attempts.empty() && run.busy_seconds < kTurnSeconds ? 1 : 0);
    if (worker == nullptr) return false;
    const int64_t units = std::min(PieceUnits(run, stage, *worker), next.range.size());
    if (WouldHoldUp(run, stage, *worker, units)) return false;
    cluster_.Start(run, stage, *worker, run.execution.Take(stage, units));
    return true;
  }

  // Cached rows are read where they are, if a thread is free there. Other workers have to fetch them.
  bool TryStartOnHolder(Run& run, StageId stage) {
    const CachedInput* cached = run.execution.plan().stages[stage].Cached();
    const Portion& next = *run.execution.ledger(stage).Next();
    if (cached == nullptr || next.whole || next.strikes > 0) return false;
    int64_t end = 0;
    size_t left = kCandidates;
    for (const CachePart& part : cached->parts) {
      const int64_t begin = std::max(next.range.begin, std::exchange(end, end + part.blocks));
      if (begin >= end) continue;
      if (left-- == 0) break;
      Worker* holder = roster_.Find(part.holder);
      if (holder == nullptr || !holder->is_usable() || holder->free_threads() <= 0) continue;
      const int64_t units = std::min(end - begin, PieceUnits(run, stage, *holder));
      if (WouldHoldUp(run, stage, *holder, units)) continue;
      const std::optional<Portion> portion = run.execution.TryTake(stage, {begin, begin + units});
      if (!portion) continue;
      cluster_.Start(run, stage, *holder, *portion);
      return true;
    }
    return false;
  }

  // Passes over the best `promised` threads, as far as it looks, since they will be taken by then.
  Worker* PickWorker(const Run& run, int strikes, int extra_threads = 0, int promised = 0) const {
    Worker* picked = nullptr;
    size_t left = kCandidates + run.offences.size();
    for (const auto& [load, slowness, id] : roster_.ranking()) {
      Worker& worker = roster_.at(id);
      if (left-- == 0 || worker.free_threads() + extra_threads <= 0) break;
      if (!IsTrusted(run, worker, strikes) || SharesWithSuspect(run, worker, strikes)) continue;
      picked = &worker;
      promised -= worker.free_threads() + extra_threads;
      if (promised < 0) break;
    }
    return picked;
  }

  // After one failure a worker gets no retries of the job, and after two nothing of it, while there are others.
  bool IsTrusted(const Run& run, const Worker& worker, int strikes) const {
    const auto offences = run.offences.find(worker.id);
    if (offences == run.offences.end() || run.offences.size() >= roster_.ranking().size()) return true;
    return offences->second == 1 && strikes == 0;
  }

  // Retries of different jobs are kept apart, so that input which crashes workers takes no other job with it.
  bool SharesWithSuspect(const Run& run, const Worker& worker, int strikes) const {
    return strikes > 0 && std::any_of(worker.attempts.begin(), worker.attempts.end(), [&](AttemptId id) {
             const Attempt& attempt = cluster_.attempts.at(id);
             return attempt.run != &run && attempt.portion.strikes > 0;
           });
  }

  int64_t PieceUnits(Run& run, StageId stage, const Worker& worker) const {
    const Plan& plan = run.execution.plan();
    const Ledger& ledger = run.execution.ledger(stage);
    if (run.submission.split_bytes > 0 && std::holds_alternative<ScanInput>(plan.stages[stage].input)) {
      return run.submission.split_bytes;
    }
    if (!run.submission.rebalance) {
      int64_t& fixed_units = run.paces[stage].fixed_units;
      if (fixed_units == 0) fixed_units = WholeUnits(static_cast<double>(ledger.units()) / roster_.slots());
      return fixed_units;
    }
    const auto size = static_cast<double>(ledger.Next()->range.size());
    const double rate = run.Rate(stage, worker);
    const double least = kLeastGainSeconds * rate;
    // Each small part would begin by waiting for other workers, where one long range can fetch ahead.
    double units = WritesOneFile(plan, plan.stages[stage]) && !Fetches(run, stage, worker)
                       ? FilePartUnits(run, stage, worker)
                       : ShareUnits(run, stage, worker);
    units = std::max(least, std::min(units, kMostAttemptSeconds * rate));
    return WholeUnits(size - units < least / 2 ? size : units);
  }

  // The worker's share of what is pending, among the threads that are about to take some.
  double ShareUnits(const Run& run, StageId stage, const Worker& worker) const {
    const Ledger& ledger = run.execution.ledger(stage);
    if (const Portion& next = *ledger.Next(); next.sharers > 0) {
      return static_cast<double>(next.range.size()) / next.sharers;
    }
    const double due_slots = static_cast<double>(roster_.slots()) / static_cast<double>(active_.size()) -
                             static_cast<double>(run.attempts.size());
    const double coming_speed = active_.size() > 1 ? due_slots * roster_.speed() / roster_.slots() : 0;
    return static_cast<double>(ledger.pending_units()) * worker.speed /
           std::max({worker.speed, roster_.idle_speed(), coming_speed});
  }

  double FilePartUnits(const Run& run, StageId stage, const Worker& worker) const {
    const Ledger& ledger = run.execution.ledger(stage);
    const double units_per_byte = run.UnitsPerByte(stage);
    const double share = static_cast<double>(ledger.pending_units()) * worker.speed / roster_.speed();
    // All that follows a part waits for it, so a slow worker gets a smaller one.
    const double most_bytes = std::clamp(kMostFilePartBytes * worker.speed * roster_.slots() / roster_.speed(),
                                         kLeastFilePartBytes, kMostFilePartBytes);
    return std::min(std::clamp(share, kLeastFilePartBytes * units_per_byte, most_bytes * units_per_byte),
                    static_cast<double>(ledger.units()) / roster_.slots());
  }

  // Whether a slow worker would still be on this piece when the others could have finished everything.
  bool WouldHoldUp(const Run& run, StageId stage, const Worker& worker, int64_t units) const {
    if (!run.submission.rebalance || run.by_finish.empty() || active_.size() > 1) return false;
    const bool is_slow = worker.speed * roster_.slots() < roster_.speed() / 2;
    if (!is_slow || run.execution.ledger(stage).Next()->sharers > 0) return false;
    const double usual_rate = run.StandardRate(stage) * roster_.speed() / roster_.slots();
    const auto pending = static_cast<double>(run.execution.ledger(stage).pending_units());
    const double others_seconds = std::max(run.by_finish.begin()->first - cluster_.now, 0.0) +
                                  (pending / roster_.slots() + static_cast<double>(units)) / usual_rate;
    const bool is_overdue = run.by_finish.rbegin()->first + others_seconds < cluster_.now;
    return !is_overdue && static_cast<double>(units) / run.Rate(stage, worker) > others_seconds;
  }

  // With the time to fetch the stage's input, unless that is already part of a measurement.
  double HelperRate(const Run& run, StageId stage, const Worker& helper) const {
    const double rate = run.Rate(stage, helper);
    if (!Fetches(run, stage, helper) || helper.transfer_bytes_per_second <= 0 ||
        run.paces[stage].speeds.HasMeasured(helper))
      return rate;
    return 1 / (1 / rate + 1 / (helper.transfer_bytes_per_second * run.UnitsPerByte(stage)));
  }

  bool TrySplit(Run& run) {
    const int free_slots = roster_.idle_slots() - cluster_.promised_slots();
    if (free_slots <= 0 || run.splittable.empty()) return false;
    Attempt& last = cluster_.attempts.at(run.splittable.rbegin()->second);
    const Worker* helper = PickWorker(run, last.portion.strikes, 0, cluster_.promised_slots());
    const int helpers = std::max(1, free_slots / static_cast<int>(run.splittable.size()));
    return helper != nullptr && AskIfWorthwhile(last, *helper, helpers, 0);
  }

  // A worker that is slow to answer is asked just before a thread falls idle, so that the thread need not wait.
  void SplitAhead(Run& run) {
    if (cluster_.promised_slots() > 0 || run.splittable.empty()) return;
    Attempt& last = cluster_.attempts.at(run.splittable.rbegin()->second);
    const Attempt& first = cluster_.attempts.at(run.by_finish.begin()->second);
    const double wait_seconds = first.finish_at - cluster_.now;
    if (first.worker == last.worker || wait_seconds < 0 || wait_seconds >= roster_.at(last.worker).lag_seconds) return;
    AskIfWorthwhile(last, roster_.at(first.worker), 1, wait_seconds);
  }

  // Asks for the share with which the attempt and its helpers, who start after `wait_seconds`, finish together.
  bool AskIfWorthwhile(Attempt& attempt, const Worker& helper, int helpers, double wait_seconds) {
    const Run& run = *attempt.run;
    wait_seconds += StartSeconds(run, attempt.stage, helper);
    const double window_seconds = attempt.finish_at - cluster_.now - wait_seconds;
    if (window_seconds <= 0 || Room(run, attempt.stage) <= 0) return false;
    const double advantage =
        HelperRate(run, attempt.stage, helper) / run.Rate(attempt.stage, roster_.at(attempt.worker));
    const double share = helpers * advantage / (helpers * advantage + 1);
    const auto unclaimed = static_cast<double>(attempt.unclaimed());
    const double left_seconds = attempt.finish_at - attempt.reported_at;
    const double seconds_per_unit = left_seconds / (unclaimed + 0.5);
    // Rounded so that the slower side gets less, since a unit too many costs it more.
    const double exact = (left_seconds - wait_seconds) / seconds_per_unit * share;
    const double given = std::min(unclaimed, std::floor(exact + share + 0.01));

    // The helpers' idle window must hold their part, and the attempt must end sooner for it.
    const double helper_seconds = wait_seconds + std::ceil(given / helpers) * seconds_per_unit / advantage;
    const double gain_seconds = std::min(given * seconds_per_unit, window_seconds * share + seconds_per_unit);
    const double least_gain = std::max(kLeastGainSeconds, kLeastGainShare * (cluster_.now - run.submitted_at));
    if (helper_seconds >= left_seconds || gain_seconds < least_gain) return false;
    const int64_t least_units = WholeUnits(least_gain / seconds_per_unit / 2);
    cluster_.AskForShare(attempt, std::min(1.0, (given + 0.5) / unclaimed), least_units, helpers);
    return true;
  }

  // Runs a range a second time, if its worker has been quiet for longer than that would take.
  bool TryDouble(Run& run) {
    if (run.by_finish.empty()) return false;
    const Worker* helper = PickWorker(run, 1);
    for (const AttemptId id : {run.by_finish.begin()->second, run.by_finish.rbegin()->second}) {
      Attempt& attempt = cluster_.attempts.at(id);
      if (helper == nullptr || helper->profile.address == roster_.at(attempt.worker).profile.address) continue;
      const double redo_seconds =
          static_cast<double>(attempt.portion.range.size()) / HelperRate(run, attempt.stage, *helper);
      const double patience = StartSeconds(run, attempt.stage, *helper) + redo_seconds +
                              1.2 * cluster_.tuning.busy_report_seconds(roster_.all().size());
      const bool is_timed = run.paces[attempt.stage].speeds.HasMeasured(*helper);
      if (!is_timed || attempt.portion.strikes > 0 || cluster_.now - attempt.reported_at < patience) continue;
      cluster_.Double(attempt);
      return true;
    }
    return false;
  }

  // Asks an attempt of the job with the most threads to give up all that it has not begun.
  void MakeRoomFor(const Run& needy) {
    Run& rich = **std::max_element(active_.begin(), active_.end(), IsNeedier);
    if (&rich == &needy || !rich.submission.rebalance || rich.splittable.empty()) return;
    const auto coming = static_cast<size_t>(cluster_.yielding());
    const bool is_unfair = rich.attempts.size() > needy.attempts.size() + 2 * coming + 1;
    const bool is_starved = needy.attempts.empty() && coming == 0 && needy.busy_seconds < rich.busy_seconds;
    Attempt& last = cluster_.attempts.at(rich.splittable.rbegin()->second);
    const bool has_had_turn = cluster_.now > last.started_at + kTurnSeconds;
    if ((is_unfair || is_starved) && has_had_turn && last.finish_at > cluster_.now + kTurnSeconds) {
      cluster_.AskToYield(last);
    }
  }

  Cluster& cluster_;
  Roster& roster_;
  std::vector<Run*> active_;
};

}  // namespace

void PlaceWork(Cluster& cluster) {
  if (cluster.roster.slots() >= std::max(1, cluster.tuning.awaited_slots)) Placer(cluster).Place();
}

}  // namespace sluice::scheduler
