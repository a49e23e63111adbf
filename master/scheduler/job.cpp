#include "master/scheduler/job.h"

#include <algorithm>
#include <limits>

#include "master/scheduler/totals.h"

namespace sluice::scheduler {
namespace {

// How long cleaning waits for cancelled attempts to stop. After a success they are few, and the user is waiting.
constexpr double kStopPatienceSeconds = 2;
constexpr double kStopPatienceAfterSuccessSeconds = 0.02;

using Step = JobHeader::Step;

CompileContext ShapeOf(const Roster& roster) {
  CompileContext context{.workers = static_cast<int>(roster.ranking().size()), .slots = roster.slots()};
  for (const auto& [id, worker] : roster.all()) {
    const int64_t bytes = worker.profile.memory_bytes;
    if (worker.is_usable() && (context.memory_bytes == 0 || bytes < context.memory_bytes)) context.memory_bytes = bytes;
    context.holders[id] = worker.is_usable() ? worker.speed : 0;
    context.cache_bytes += worker.profile.cache_bytes;
  }
  return context;
}

// Computing cached rows again beats waiting for a worker that holds them and does not answer.
std::optional<Setback> FindSilentHolder(const Run& run, Roster& roster) {
  for (StageId stage = 0; stage < run.paces.size(); ++stage) {
    const CachedInput* cached = run.execution.plan().stages[stage].Cached();
    if (cached == nullptr || run.execution.ledger(stage).complete()) continue;
    for (const CachePart& part : cached->parts) {
      const Worker* holder = roster.Find(part.holder);
      if (part.holder == 0 || (holder != nullptr && !holder->silent)) continue;
      return Setback{
          Setback::Kind::kCacheLost, stage, {.message = "their worker does not answer", .hint = cached->entry}};
    }
  }
  return std::nullopt;
}

}  // namespace

Job::Job(Cluster& cluster, TargetOwners& owners, Submitted submitted, std::string process)
    : cluster_(cluster), owners_(owners), submission_(std::move(submitted.submission)), submitted_at_(cluster.now) {
  header_.status = {submitted.job, submission_->workflow.name, submitted.owner};
  header_.status.submitted_microseconds = submitted.wall_microseconds;
  header_.status.purpose = submission_->purpose;
  header_.process = std::move(process);
  if (is_journalled() && cluster_.tuning.resumable) {
    cluster_.effects.records.push_back(SubmissionRecord(id(), *submission_));
    Save(Step::kPlan);
  }
  cluster_.effects.log.emplace_back(LogLevel::kInfo, Format("job {} submitted: {}", id(), header_.status.workflow));
  StartPlanning();
}

Job::Job(Cluster& cluster, TargetOwners& owners, SavedJob saved, int64_t wall_microseconds)
    : cluster_(cluster), owners_(owners), header_(std::move(saved.header)), submission_(std::move(saved.submission)) {
  const double age_seconds = static_cast<double>(wall_microseconds - header_.status.submitted_microseconds) / 1e6;
  submitted_at_ = cluster.now - std::max(header_.status.seconds, age_seconds);
  cluster_.effects.log.emplace_back(LogLevel::kInfo, Format("job {} resumed", id()));
  AddNote(header_.status, "the master restarted, and resumed this job");
  if (header_.step == Step::kPlan) {
    StartPlanning();
    return;
  }
  plan_ = std::make_shared<const Plan>(DecodePlan(saved.plan));
  TryTakeTargets();
  if (header_.step == Step::kRun) {
    Prepare(std::move(saved.plan), std::move(saved.work), true);
  } else if (header_.step == Step::kPublish) {
    Publish();
  } else {
    Clean();
  }
}

void Job::Advance() {
  // What it reads may be what the other job wrote, so it is planned afresh.
  if (phase_ == Phase::kQueued && TryTakeTargets()) StartPlanning();
  if (phase_ == Phase::kRunning) WatchRun();
  if (phase_ == Phase::kStopping && (cluster_.IsQuiet(header_.run()) || cluster_.now >= clean_at_)) Clean();
}

void Job::Finish(ActionDone done) {
  if (phase_ == Phase::kCleaning) return Cleaned();
  if (cancel_asked_) return Stop(JobState::kCancelled);
  if (done.error && done.lost_results.empty()) return Fail(std::move(done.message), done.error == ErrorKind::kUsage);
  if (phase_ == Phase::kPlanning) return Planned(std::move(done));
  if (phase_ == Phase::kPreparing) return Prepared();
  if (phase_ == Phase::kAssembling) return Assembled(std::move(done));
  if (phase_ == Phase::kDescribing) return Fail(std::move(done.message));
  SLUICE_CHECK(phase_ == Phase::kPublishing);
  Stop(JobState::kSucceeded);
}

void Job::Cancel() {
  if (phase_ == Phase::kPublishing || header_.outcome) return;
  if (phase_ == Phase::kPlanning || phase_ == Phase::kQueued || phase_ == Phase::kRunning) {
    return Stop(JobState::kCancelled);
  }
  // An action is using the staging, or the job was about to start over.
  cancel_asked_ = true;
  header_.outcome = JobState::kCancelled;
  Save(Step::kClean);
}

JobStatus Job::Status() const {
  JobStatus status = header_.status;
  status.seconds = seconds();
  if (run_ != nullptr) FillTotals(cluster_, *run_, status);
  for (AttemptSpan& span : status.timeline) {
    if (span.outcome == AttemptSpan::Outcome::kRunning) span.end_seconds = status.seconds;
  }
  status.state = phase_ == Phase::kPlanning ? JobState::kPlanning : JobState::kRunning;
  if (phase_ == Phase::kAssembling || phase_ == Phase::kPublishing || header_.outcome == JobState::kSucceeded) {
    status.state = JobState::kCommitting;
  }
  if (phase_ == Phase::kRunning && cluster_.roster.slots() == 0) {
    status.state = JobState::kWaiting;
    status.message = "Waiting for workers";
  }
  if (phase_ != Phase::kQueued) return status;
  status.state = JobState::kWaiting;
  for (const std::string& target : header_.targets) {
    const auto owner = owners_.find(target);
    if (owner != owners_.end()) status.message = Format("Waiting for job {}, which writes {}", owner->second, target);
  }
  return status;
}

Action& Job::Begin(Phase phase, Action::Kind kind) {
  phase_ = phase;
  return cluster_.effects.actions.emplace_back(Action{kind, id(), header_.run(), plan_});
}

void Job::StartPlanning() {
  plan_ = nullptr;
  Action& action = Begin(Phase::kPlanning, Action::Kind::kPlan);
  action.submission = submission_;
  action.context = ShapeOf(cluster_.roster);
  action.context.now_microseconds = header_.status.submitted_microseconds;
  action.context.lessons = header_.lessons;
}

void Job::Planned(ActionDone done) {
  header_.status.explanation = done.plan->explanation;
  if (submission_->purpose == Purpose::kPlan) return Stop(JobState::kSucceeded);
  FreeTargets();
  header_.targets = std::move(done.targets);
  if (!TryTakeTargets()) {
    for (const std::string& target : header_.targets) {
      const auto refusal = owners_.contains(target) ? OverlapRefusal(target) : std::nullopt;
      if (refusal) return Fail(*refusal);
    }
    phase_ = Phase::kQueued;
    return;
  }
  plan_ = std::move(done.plan);
  std::string encoded_plan = EncodePlan(*plan_);
  if (is_journalled()) cluster_.effects.records.push_back(PlanRecord(id(), encoded_plan));
  Save(Step::kRun);
  Prepare(std::move(encoded_plan), {}, false);
}

bool Job::TryTakeTargets() {
  const auto is_taken = [&](const std::string& target) { return owners_.contains(target); };
  if (std::any_of(header_.targets.begin(), header_.targets.end(), is_taken)) return false;
  for (const std::string& target : header_.targets) owners_.emplace(target, id());
  return true;
}

void Job::FreeTargets() {
  std::erase_if(owners_, [&](const auto& owner) { return owner.second == id(); });
}

void Job::Prepare(std::string encoded_plan, SavedWork work, bool is_resumed) {
  Effects* journal = is_journalled() && cluster_.tuning.resumable ? &cluster_.effects : nullptr;
  run_ = &cluster_.Open({header_.run(), Execution(plan_, std::move(work), cluster_.tuning, header_.status, journal),
                         std::make_shared<const std::string>(std::move(encoded_plan)), *submission_, header_.status,
                         submitted_at_, std::numeric_limits<double>::infinity(), is_resumed});
  for (const auto& [id, count] : offences_) {
    Worker* worker = cluster_.roster.Find(id);
    if (worker == nullptr) continue;
    cluster_.Enrol(*run_, *worker);
    run_->offences[id] = count;
  }
  Begin(Phase::kPreparing, Action::Kind::kPrepare);
}

void Job::Prepared() {
  phase_ = Phase::kRunning;
  // After a restart, workers get a moment to come back and say what they are doing, so that it is not begun twice.
  run_->held_until = cluster_.now + (run_->adopts ? cluster_.tuning.silence_seconds() : 0);
}

void Job::WatchRun() {
  if (const std::optional<Setback> setback = run_->execution.setback()) return MeetSetback(*setback);
  if (cluster_.now >= run_->held_until) {
    if (const std::optional<Setback> setback = FindSilentHolder(*run_, cluster_.roster)) return MeetSetback(*setback);
  }
  if (!run_->execution.complete()) return;
  if (submission_->purpose == Purpose::kAnalyze) return Stop(JobState::kSucceeded);
  Begin(Phase::kAssembling, Action::Kind::kAssemble).results = run_->execution.Results();
}

void Job::MeetSetback(const Setback& setback) {
  Lessons& lessons = header_.lessons;
  switch (setback.kind) {
    case Setback::Kind::kFailure:
      CloseRun();
      Begin(Phase::kDescribing, Action::Kind::kDescribeFailure).failure = setback.failure;
      return;
    case Setback::Kind::kSchemaOutgrown: {
      const auto& scan = std::get<ScanInput>(plan_->stages[setback.stage].input);
      std::vector<std::string>& hints = lessons.hints[plan_->sources[scan.source].dataset];
      if (std::find(hints.begin(), hints.end(), setback.failure.hint) != hints.end()) {
        return Fail(setback.failure.message);
      }
      hints.push_back(setback.failure.hint);
      AddNote(header_.status, "started over: " + setback.failure.message);
      break;
    }
    case Setback::Kind::kBroadcastOutgrown:
      if (std::exchange(lessons.broadcast_outgrown, true)) return Fail("one side of a join is too large to broadcast");
      AddNote(header_.status, "started over, since one side of a join was too large to broadcast");
      break;
    case Setback::Kind::kCacheLost:
      lessons.lost_entries.push_back(setback.failure.hint);
      AddNote(header_.status, "started over without some cached rows: " + setback.failure.message);
      break;
    case Setback::Kind::kInconsistent: {
      const std::string cause = "rows were lost that would come out differently if they were made again";
      if (++header_.inconsistent_tries >= cluster_.tuning.most_tries) {
        return Fail(Format("{}; gave up after {} tries", cause, header_.inconsistent_tries));
      }
      AddNote(header_.status, "started over, since " + cause);
      ++header_.status.retries;
      break;
    }
  }
  Stop(std::nullopt);
}

void Job::Assembled(ActionDone done) {
  if (!done.lost_results.empty()) {
    cluster_.Note(*run_, done.message + ", so it is written again");
    run_->execution.LoseStagedOutputs(done.lost_results, done.message);
    phase_ = Phase::kRunning;
    return;
  }
  if (submission_->purpose == Purpose::kPreview) {
    header_.status.assembled = std::move(done.assembled);
    return Stop(JobState::kSucceeded);
  }
  CloseRun();
  header_.assembled = std::move(done.assembled);
  Save(Step::kPublish);
  Publish();
}

void Job::Publish() { Begin(Phase::kPublishing, Action::Kind::kPublish).assembled = header_.assembled; }

void Job::CloseRun() {
  if (run_ == nullptr) return;
  FillTotals(cluster_, *run_, header_.status);
  offences_ = run_->offences;
  cluster_.Close(*std::exchange(run_, nullptr));
}

void Job::Fail(std::string message, bool usage_mistake) {
  header_.status.message = std::move(message);
  header_.status.usage_mistake = usage_mistake;
  Stop(JobState::kFailed);
}

void Job::Stop(std::optional<JobState> outcome) {
  header_.outcome = outcome;
  if (plan_ == nullptr) return End();
  CloseRun();
  header_.assembled.clear();
  if (is_journalled() && cluster_.tuning.resumable) cluster_.effects.records.push_back(WorkErasure(id()));
  Save(Step::kClean);
  phase_ = Phase::kStopping;
  clean_at_ =
      cluster_.now + (outcome == JobState::kSucceeded ? kStopPatienceAfterSuccessSeconds : kStopPatienceSeconds);
}

void Job::Clean() {
  Action& action = Begin(Phase::kCleaning, Action::Kind::kClean);
  if (header_.outcome != JobState::kSucceeded || submission_->purpose == Purpose::kPreview) return;
  for (const ActivityStatus& activity : header_.status.activities) action.counts.push_back(activity.counts);
}

void Job::Cleaned() {
  if (header_.outcome) return End();
  ++header_.tries;
  Save(Step::kPlan);
  StartPlanning();
}

void Job::End() {
  phase_ = Phase::kEnded;
  FreeTargets();
  JobStatus& status = header_.status;
  status.state = *header_.outcome;
  status.seconds = seconds();
  if (status.state == JobState::kSucceeded) status.progress = 1;
  // Nothing was published, so no rows were written.
  if (status.state != JobState::kSucceeded) status.targets.clear();
  Effects& effects = cluster_.effects;
  if (is_journalled()) {
    for (Record& record : EndRecords(status)) effects.records.push_back(std::move(record));
    // Otherwise the outcome is on disk already.
    effects.sync |= cluster_.tuning.resumable && header_.step != Step::kClean;
  }
  // The message may quote the workflow or its data, so it stays out of the log.
  effects.log.emplace_back(LogLevel::kInfo,
                           Format("job {} {} in {:.2f} s", id(), StateName(status.state), status.seconds));
  effects.ended.push_back(status);
}

bool Job::is_journalled() const {
  return submission_->purpose == Purpose::kRun || submission_->purpose == Purpose::kAnalyze;
}

void Job::Save(Step step) {
  // An embedded run's records matter after a power loss only where a commit begins and ends.
  const bool bounds_commit = step == Step::kPublish || header_.step == Step::kPublish;
  header_.step = step;
  if (!is_journalled()) return;
  header_.status.seconds = seconds();
  cluster_.effects.records.push_back(HeaderRecord(header_));
  cluster_.effects.sync |= cluster_.tuning.resumable || bounds_commit;
}

}  // namespace sluice::scheduler
