// One job's way from its submission to its end, through as many runs as it takes.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "master/scheduler/cluster.h"
#include "master/scheduler/journal.h"

namespace sluice::scheduler {

// Which job may write each target. Jobs with a target in common take turns.
using TargetOwners = std::map<std::string, JobId>;

// Stays where it is made, since its run refers to it.
class Job {
 public:
  Job(Cluster& cluster, TargetOwners& owners, Submitted submitted, std::string process);
  // Goes on from where the journal ends.
  Job(Cluster& cluster, TargetOwners& owners, SavedJob saved, int64_t wall_microseconds);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // Takes the next step, if what it waits for has come.
  void Advance();
  // Takes the outcome of its action.
  void Finish(ActionDone done);
  // Too late once the commit is journalled.
  void Cancel();

  const JobId& id() const { return header_.status.id; }
  bool has_ended() const { return phase_ == Phase::kEnded; }
  JobStatus Status() const;

 private:
  enum class Phase : uint8_t {
    kPlanning,
    kQueued,
    kPreparing,
    kRunning,
    kAssembling,
    kPublishing,
    kDescribing,
    kStopping,  // Until workers have stopped writing to the staging.
    kCleaning,
    kEnded,
  };

  Action& Begin(Phase phase, Action::Kind kind);
  void StartPlanning();
  void Planned(ActionDone done);
  bool TryTakeTargets();
  void FreeTargets();
  void Prepare(std::string encoded_plan, SavedWork work, bool is_resumed);
  void Prepared();
  void WatchRun();
  void MeetSetback(const Setback& setback);
  void Assembled(ActionDone done);
  void Publish();

  void CloseRun();
  void Fail(std::string message, bool usage_mistake = false);
  // Cleans up; then ends with the outcome or, without one, starts over.
  void Stop(std::optional<JobState> outcome);
  void Clean();
  void Cleaned();
  void End();

  bool is_journalled() const;
  void Save(JobHeader::Step step);
  double seconds() const { return cluster_.now - submitted_at_; }

  Cluster& cluster_;
  TargetOwners& owners_;
  JobHeader header_;
  std::shared_ptr<const Submission> submission_;
  double submitted_at_;
  Phase phase_ = Phase::kPlanning;
  std::shared_ptr<const Plan> plan_;
  Run* run_ = nullptr;
  std::map<WorkerId, int> offences_;  // Of the last run, so that the next avoids the same workers.
  bool cancel_asked_ = false;
  double clean_at_ = 0;  // At the latest.
};

}  // namespace sluice::scheduler
