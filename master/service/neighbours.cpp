#include "master/service/neighbours.h"

#include <unistd.h>

#include <algorithm>

#include "common/log/log.h"
#include "common/net/system.h"
#include "master/commit/commit.h"
#include "master/scheduler/journal.h"
#include "master/store/cursors.h"

namespace sluice {
namespace {

constexpr useconds_t kLockRetryMicroseconds = 5000;
constexpr std::string_view kTidyingLock = "tidying";

using Step = scheduler::JobHeader::Step;

std::string ProcessLock(const std::string& process) { return "process " + process; }

std::string TargetLock(const std::string& target) { return "target " + target; }

void FinishCommit(const Plan& plan, scheduler::JobHeader& header, Store& store) {
  try {
    PublishTargets(plan, header.run(), header.assembled);
    StoreCursors(store, plan.cursors);
    header.outcome = JobState::kSucceeded;
    LogWarning("finished the commit of {}, whose run was cut short", header.status.workflow);
  } catch (const Error& problem) {
    // It is not kept for later: by then it could undo what newer runs have written.
    header.outcome = JobState::kFailed;
    header.status.message = problem.what();
    LogWarning("cannot finish the commit of {}, whose run was cut short: {}", header.status.workflow, problem.what());
  }
}

void Bury(scheduler::SavedJob& job, Store& store) {
  scheduler::JobHeader& header = job.header;
  const Plan plan = DecodePlan(job.plan);
  if (header.step == Step::kPublish) {
    FinishCommit(plan, header, store);
    header.step = Step::kClean;
    const Record record = scheduler::HeaderRecord(header);
    store.Write({&record, 1});
  }
  CleanTargets(plan, header.run());
  header.status.state = header.outcome.value_or(JobState::kFailed);
  if (!header.outcome) header.status.message = "its process ended before it did";
  store.Write(scheduler::EndRecords(header.status), Store::Durability::kSurvivesKill);
}

}  // namespace

Neighbours::Neighbours(Store& store, const std::string& state_folder)
    : store_(store), lock_path_(state_folder + "/locks"), process_(RandomName(16)), alive_(lock_path_) {
  SLUICE_CHECK(alive_.TryLock(ProcessLock(process_)));
}

bool Neighbours::Claim(TargetClaim& claim, std::span<const std::string> targets) {
  const auto try_lock = [&](const std::string& target) { return claim.locks.TryLock(TargetLock(target)); };
  for (bool has_waited = false;; has_waited = true) {
    const auto taken = std::find_if_not(targets.begin(), targets.end(), try_lock);
    if (taken == targets.end()) return has_waited;
    // Holding some while waiting for others could leave two runs waiting for each other.
    for (const std::string& target : targets) claim.locks.Unlock(TargetLock(target));
    if (const auto refusal = OverlapRefusal(*taken)) Throw(ErrorKind::kFailed, "{}", *refusal);
    if (claim.given_up) Throw(ErrorKind::kFailed, "cancelled");
    if (!has_waited) LogWarning("waiting for another run that writes {}", *taken);
    usleep(kLockRetryMicroseconds);
  }
}

bool Neighbours::TidyUp() {
  const FileLocks locks(lock_path_);
  const auto dead_jobs = [&] {
    std::vector<scheduler::SavedJob> jobs = scheduler::ReadJournal(store_.Scan(scheduler::kJournalPrefix));
    // A job with its submission is a master's, which will resume it.
    std::erase_if(
        jobs, [&](const auto& job) { return job.submission || locks.IsHeldByOther(ProcessLock(job.header.process)); });
    return jobs;
  };
  const std::vector<scheduler::SavedJob> suspects = dead_jobs();
  if (suspects.empty()) return false;
  while (!locks.TryLock(kTidyingLock)) usleep(kLockRetryMicroseconds);

  // Each is read again: it may have ended properly after the first look, or another run may have tidied it.
  bool has_published = false;
  for (const scheduler::SavedJob& suspect : suspects) {
    has_published |= suspect.header.step == Step::kPublish;
    const std::vector<Record> records =
        store_.Scan(Format("{}{}/", scheduler::kJournalPrefix, suspect.header.status.id));
    for (scheduler::SavedJob& job : scheduler::ReadJournal(records)) {
      has_published |= job.header.step == Step::kPublish;
      Bury(job, store_);
    }
  }
  return has_published;
}

}  // namespace sluice
