// What goes into the scheduler, and what comes out.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/log/log.h"
#include "common/wire/messages.h"
#include "common/wire/status.h"
#include "master/compile/compile.h"
#include "master/store/record.h"

namespace sluice {

// Slow work, to be done off the loop and answered with an ActionDone. A job has one at a time.
struct Action {
  enum class Kind : uint8_t { kPlan, kPrepare, kAssemble, kPublish, kDescribeFailure, kClean };

  Kind kind = Kind::kPlan;
  JobId job;
  std::string run;
  std::shared_ptr<const Plan> plan;

  std::shared_ptr<const Submission> submission;  // For kPlan.
  CompileContext context;                        // For kPlan.
  std::vector<AttemptResult> results;            // For kAssemble.
  std::vector<std::string> assembled;            // For kPublish.
  AttemptFailure failure;                        // For kDescribeFailure.
  std::vector<ActivityCounts> counts;            // For kClean, after a run whose counts are worth remembering.
};

struct ActionDone {
  JobId job;
  std::optional<ErrorKind> error;
  std::string message;  // Of the error, or from kDescribeFailure.

  std::shared_ptr<const Plan> plan;    // From kPlan.
  std::vector<std::string> targets;    // From kPlan: a name for each place that the job will write.
  std::vector<std::string> assembled;  // From kAssemble.
  std::vector<size_t> lost_results;    // From a kAssemble that failed: those whose staged output is gone.
};

// The first event.
struct Started {
  uint64_t last_epoch = 0;
  std::vector<Record> journal;  // All under kJournalPrefix.
  std::string process;          // Named in the jobs that it journals.
  int64_t wall_microseconds = 0;
};

// Ignored if the job is under way.
struct Submitted {
  JobId job;
  std::string owner;
  std::shared_ptr<const Submission> submission;
  int64_t wall_microseconds = 0;
};

struct CancelAsked {
  JobId job;
};

// The files that the cache's entries now consist of, by the worker that holds them.
struct CacheChanged {
  std::map<WorkerId, std::vector<std::string>> files;
};

struct Tick {};

using Event = std::variant<Started, Submitted, CancelAsked, Report, ActionDone, CacheChanged, Tick>;

// The records must be stored before anything else is done.
struct Effects {
  std::vector<Record> records;
  bool sync = false;  // Whether they must survive a power loss.
  std::vector<std::pair<WorkerId, Orders>> orders;
  std::vector<Action> actions;
  std::vector<JobStatus> ended;
  std::vector<WorkerId> departed;
  std::vector<std::pair<LogLevel, std::string>> log;
};

}  // namespace sluice
