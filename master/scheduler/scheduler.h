// The master's decisions, as a state machine that does no I/O and reads no clock. A job goes:
//
//   plan -> wait for its targets -> prepare -> run -> assemble -> (the commit is journalled) -> publish -> clean
//
// A failure or a cancellation before the commit leads straight to `clean`. So does a plan that has turned out wrong,
// and the job is then planned again with what was learnt.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "master/scheduler/events.h"
#include "master/scheduler/tuning.h"

namespace sluice {

// For one thread.
class Scheduler {
 public:
  explicit Scheduler(const Tuning& tuning);
  ~Scheduler();

  // `now` is in seconds, and never goes back.
  Effects Step(Event event, double now);
  // How soon it needs a Tick. A much longer gap is taken for a pause of the master, and counts against no worker.
  double tick_seconds() const;

  // Of jobs under way. Those that have ended are in Effects::ended, and in the history.
  std::optional<JobStatus> Status(const JobId& job) const;
  std::vector<JobStatus> Jobs() const;
  std::vector<WorkerStatus> Workers() const;

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

}  // namespace sluice
