// How jobs are kept in the store.
//
//   epoch                               how often a master has started
//   job/ID/{submission,header,plan}     a job under way
//   job/ID/work/{result,spread}/...     what its current run has finished
//   history/ID, detail/ID               the status of an ended job: brief, and in full
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "master/compile/compile.h"
#include "master/scheduler/ledger.h"
#include "master/scheduler/spread.h"
#include "master/store/record.h"

namespace sluice::scheduler {

inline constexpr const char* kEpochKey = "epoch";
inline constexpr const char* kJournalPrefix = "job/";
inline constexpr const char* kHistoryPrefix = "history/";
inline constexpr const char* kDetailPrefix = "detail/";

// All that a restarted master must know of a job, besides its plan and its finished work.
struct JobHeader {
  enum class Step : uint8_t {
    kPlan,
    kRun,      // Staging may exist from here on.
    kPublish,  // The commit is decided: `assembled` is published, whatever happens.
    kClean,    // Then the job ends with `outcome` or, without one, is planned again.
  };

  JobStatus status;
  std::string process;
  Step step = Step::kPlan;
  std::optional<JobState> outcome;
  int32_t tries = 1;
  int32_t inconsistent_tries = 0;
  Lessons lessons;
  std::vector<std::string> targets;
  std::vector<std::string> assembled;

  // Names the current try's staging.
  std::string run() const { return status.id + std::to_string(tries); }

  static auto Fields(auto& self) {
    return std::tie(self.status, self.process, self.step, self.outcome, self.tries, self.inconsistent_tries,
                    self.lessons, self.targets, self.assembled);
  }
};

struct SavedWork {
  std::map<StageId, Spread> spreads;
  std::vector<std::pair<StageId, Accepted>> results;
};

struct SavedJob {
  JobHeader header;
  std::shared_ptr<const Submission> submission;  // Null for an embedded run.
  std::string plan;
  SavedWork work;
};

Record SubmissionRecord(const JobId& job, const Submission& submission);
Record HeaderRecord(const JobHeader& header);
Record PlanRecord(const JobId& job, std::string plan);
Record ResultRecord(const JobId& job, StageId stage, const Accepted& entry);
Record ResultErasure(const JobId& job, StageId stage, int64_t begin);
Record SpreadRecord(const JobId& job, StageId stage, const Spread& spread);
Record WorkErasure(const JobId& job);
// Moves a job from the journal to the history.
std::vector<Record> EndRecords(JobStatus status);

// Oldest first.
std::vector<SavedJob> ReadJournal(std::span<const Record> records);

// Without the parts that can be large.
JobStatus Brief(JobStatus status);
std::string EncodeStatus(const JobStatus& status);
JobStatus DecodeStatus(std::string_view bytes);

}  // namespace sluice::scheduler
