// The work in flight: runs, their attempts, and the workers that have them. It keeps these in step with each other,
// and turns them into orders. placement.h decides what to start, and reports.h follows what workers say.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "master/scheduler/events.h"
#include "master/scheduler/execution.h"
#include "master/scheduler/roster.h"
#include "master/scheduler/speeds.h"
#include "master/scheduler/tuning.h"

namespace sluice::scheduler {

struct Run {
  struct Pace {
    StageSpeeds speeds;
    double retry_at = 0;
    int64_t fixed_units = 0;  // Of each range, when there is no rebalancing.
  };
  using ByFinish = std::set<std::pair<double, AttemptId>>;

  std::string name;
  Execution execution;
  std::shared_ptr<const std::string> encoded_plan;
  const Submission& submission;
  JobStatus& status;
  double submitted_at = 0;

  double held_until = 0;    // Nothing is started before then.
  bool adopts = false;      // While it is held, attempts that an earlier master started are taken over.
  std::vector<Pace> paces;  // By stage.

  std::set<AttemptId> attempts;
  ByFinish by_finish;   // Those that own their ranges.
  ByFinish splittable;  // Those of them that could be asked for a share.
  double busy_seconds = 0;
  double lag_seconds = 0;  // As in Worker, of the worst of them.
  std::set<WorkerId> workers;
  std::set<WorkerId> interrupted;    // Workers that were told to stop an attempt, and may not have done so yet.
  std::map<WorkerId, int> offences;  // Failures that another worker might not have had.

  // Units a second on one thread, as measured or else guessed from the stage's bytes.
  double Rate(StageId stage, const Worker& worker) const;
  double StandardRate(StageId stage) const;
  double UnitsPerByte(StageId stage) const;
};

struct Attempt {
  AttemptId id = 0;
  Run* run = nullptr;
  StageId stage = 0;
  WorkerId worker = 0;
  Portion portion;
  int64_t shift = 0;  // See Spread::Place.
  std::optional<int64_t> known_seam;
  std::shared_ptr<const Assignment> assignment;  // Until its worker has reported it.
  // Its range has gone back to the ledger to run elsewhere too. Whichever finishes first is accepted.
  bool doubled = false;

  int64_t claimed = 0;
  int64_t batches = 0;
  int64_t rows_read = 0;
  std::map<uint32_t, int64_t> rows_out;
  double seconds = 0;
  double started_at = 0;
  double reported_at = 0;
  double progressed_at = 0;
  double finish_at = 0;  // As predicted.

  SplitRequest split;
  int helpers = 0;           // The idle threads that wait for its answer to `split`.
  bool yielding = false;     // It has been asked for all that it has left, to free its thread.
  int64_t declined_at = -1;  // Its `claimed` when it last gave nothing.
  size_t span = SIZE_MAX;    // In the job's timeline.

  int64_t unclaimed() const { return portion.range.end - claimed; }
};

class Cluster {
 public:
  Cluster(const Tuning& tuning, Effects& effects) : tuning(tuning), effects(effects) {}

  void StartEpoch(uint64_t epoch);

  Run& Open(Run run);
  // Cancels its attempts, and tells workers to forget it.
  void Close(Run& run);
  // Whether no worker that can be heard is still working on a closed run.
  bool IsQuiet(const std::string& run) const { return !closing_.contains(run); }
  void StopWaitingFor(Worker& worker, const std::string& run);

  void Start(Run& run, StageId stage, Worker& worker, const Portion& portion);
  // Registers an attempt that has its portion, and that its worker has or will be sent.
  Attempt& Add(Attempt attempt);
  // Its portion is the caller's to return or accept.
  void End(Attempt& attempt, AttemptSpan::Outcome outcome);
  void Cancel(Attempt& attempt);
  // Puts its range back to run elsewhere too, and lets it go on.
  void Double(Attempt& attempt);
  void AskForShare(Attempt& attempt, double share, int64_t least_units, int helpers);
  // Asks for all that it has not begun, to free its thread.
  void AskToYield(Attempt& attempt) { AskForShare(attempt, 1, 1, 0); }

  // For any change to an attempt that bears on when it will finish, or on whether it can be split.
  template <typename Change>
  void Update(Attempt& attempt, Change change) {
    Unindex(attempt);
    change();
    Index(attempt);
  }

  // After changes to its Execution: stops the attempts that have lost their use, and frees outputs.
  void Settle(Run& run);
  void Discard(const Run& run, WorkerId worker, AttemptId attempt);
  void Enrol(Run& run, Worker& worker);
  void SetCachedFiles(std::map<WorkerId, std::vector<std::string>> files);
  // The worker will get new orders.
  void Touch(WorkerId worker) { touched_.insert(worker); }
  void SendOrders();

  // For the job's user, and the log.
  void Note(Run& run, const std::string& note);

  int promised_slots() const { return promised_slots_; }
  int yielding() const { return yielding_; }
  Stamp stamp() const { return stamp_; }

  const Tuning& tuning;
  Effects& effects;
  double now = 0;
  Roster roster;
  std::map<std::string, Run> runs;
  std::map<AttemptId, Attempt> attempts;

 private:
  void Index(Attempt& attempt);
  void Unindex(const Attempt& attempt);
  Orders OrdersFor(Worker& worker);

  Stamp stamp_;
  AttemptId next_attempt_ = 1;
  int promised_slots_ = 0;
  int yielding_ = 0;
  std::set<WorkerId> touched_;
  std::map<WorkerId, std::vector<std::string>> cached_files_;
  std::map<std::string, int> closing_;  // How many workers each closed run waits for.
};

}  // namespace sluice::scheduler
