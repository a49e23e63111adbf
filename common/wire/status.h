// What a master tells its clients about jobs and workers. The journal stores these, so members are only appended.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/plan/attempt.h"
#include "common/plan/plan.h"
#include "common/plan/submission.h"

namespace sluice {

// Lower-case letters and digits. The client chooses it, so that a repeated submission is still one job.
using JobId = std::string;

enum class JobState : uint8_t { kPlanning, kWaiting, kRunning, kCommitting, kSucceeded, kFailed, kCancelled };

// "planning", "waiting", "running", "committing", "succeeded", "failed" or "cancelled".
std::string_view StateName(JobState state);

inline bool IsFinal(JobState state) { return state >= JobState::kSucceeded; }

// One bar of a job's timeline.
struct AttemptSpan {
  enum class Outcome : uint8_t { kRunning, kAccepted, kFailed, kLost, kDiscarded };
  enum class Origin : uint8_t { kFirst, kSplit, kRetry, kSpeculation, kReread };

  uint64_t attempt = 0;
  StageId stage = 0;
  std::string worker;
  Range range;
  double start_seconds = 0;  // Since the job was submitted.
  double end_seconds = 0;
  Outcome outcome = Outcome::kRunning;
  Origin origin = Origin::kFirst;

  static auto Fields(auto& self) {
    return std::tie(self.attempt, self.stage, self.worker, self.range, self.start_seconds, self.end_seconds,
                    self.outcome, self.origin);
  }
};

std::string_view OutcomeName(AttemptSpan::Outcome outcome);
std::string_view OriginName(AttemptSpan::Origin origin);

struct ActivityStatus {
  ActivityLabel label;
  ActivityCounts counts;

  static auto Fields(auto& self) { return std::tie(self.label, self.counts); }
};

struct JobStatus {
  JobId id;
  std::string workflow;  // The file's name.
  std::string owner;
  JobState state = JobState::kPlanning;
  std::string message;         // Why it failed, or what it waits for.
  bool usage_mistake = false;  // Of a failed job: exit status 2 rather than 1.
  int64_t submitted_microseconds = 0;
  double seconds = 0;
  double progress = 0;  // From 0 to 1.

  int64_t rows_read = 0;
  std::map<std::string, int64_t> targets;  // Rows written, by dataset; those of its first target if it has several.
  int64_t rejected = 0;
  Counters counters;
  int64_t splits = 0;
  int64_t retries = 0;
  int64_t cache_hits = 0;
  int64_t spilled_bytes = 0;
  int64_t shuffled_bytes = 0;

  std::vector<ActivityStatus> activities;  // As in Plan::activities.
  std::vector<std::string> notes;          // Lost workers, stalls, hot keys.
  std::vector<AttemptSpan> timeline;       // The first 2,000 attempts. Left out of lists and of progress reports.
  std::vector<std::string> assembled;      // Of a preview that succeeded: see AssembleTargets.
  std::string explanation;                 // Plan::explanation. Left out wherever the timeline is.

  Purpose purpose = Purpose::kRun;
  // By the plan's estimates: of sources so far, and what all stages have yet to read.
  int64_t read_bytes = 0;
  int64_t pending_bytes = 0;

  static auto Fields(auto& self) {
    return std::tie(self.id, self.workflow, self.owner, self.state, self.message, self.usage_mistake,
                    self.submitted_microseconds, self.seconds, self.progress, self.rows_read, self.targets,
                    self.rejected, self.counters, self.splits, self.retries, self.cache_hits, self.spilled_bytes,
                    self.shuffled_bytes, self.activities, self.notes, self.timeline, self.assembled, self.explanation,
                    self.purpose, self.read_bytes, self.pending_bytes);
  }
};

struct WorkerStatus {
  enum class State : uint8_t { kActive, kDraining, kSilent };

  std::string name;
  State state = State::kActive;
  std::string address;  // Of its shuffle socket.
  int32_t threads = 0;
  int32_t running = 0;
  int64_t memory_bytes = 0;
  double speed = 1;  // Of one thread, where 1 is what others did on the same stages.
  double transfer_bytes_per_second = 0;
  double busy_seconds = 0;
  double seconds_connected = 0;

  static auto Fields(auto& self) {
    return std::tie(self.name, self.state, self.address, self.threads, self.running, self.memory_bytes, self.speed,
                    self.transfer_bytes_per_second, self.busy_seconds, self.seconds_connected);
  }
};

std::string_view StateName(WorkerStatus::State state);

struct CacheEntryStatus {
  std::string name;
  std::string dataset;
  std::string step;  // After which its rows stand.
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t bytes = 0;
  int64_t uses = 0;
  int64_t hits = 0;
  double gain_seconds = 0;  // Of one core, over all those uses.
  int64_t used_microseconds = 0;

  static auto Fields(auto& self) {
    return std::tie(self.name, self.dataset, self.step, self.rows, self.columns, self.bytes, self.uses, self.hits,
                    self.gain_seconds, self.used_microseconds);
  }
};

}  // namespace sluice
