#include "master/service/actions.h"

#include <unistd.h>

#include <algorithm>

#include "common/connector/registry/registry.h"
#include "master/commit/commit.h"
#include "master/statistics/statistics.h"
#include "master/store/cursors.h"

namespace sluice {
namespace {

constexpr int kMostTries = 4;
constexpr useconds_t kFirstRetryMicroseconds = 100'000;

// Turns a failure into the action's outcome.
template <typename Work>
ActionDone Guarded(Work work) {
  ActionDone done;
  try {
    work(done);
  } catch (const StagedOutputLost& lost) {
    done = {.error = ErrorKind::kFailed, .message = lost.what(), .lost_results = lost.receipts()};
  } catch (const Error& problem) {
    done = {.error = problem.kind(), .message = problem.what()};
  } catch (const std::exception& problem) {
    done = {.error = ErrorKind::kFailed, .message = problem.what()};
  }
  return done;
}

std::vector<std::string> TargetNames(const Plan& plan) {
  std::vector<std::string> names;
  for (const CursorMove& cursor : plan.cursors) names.push_back(CursorClaim(cursor));
  for (const PlannedTarget& target : plan.targets) names.push_back(OpenTarget(target.spec)->Describe());
  if (plan.rejects) names.push_back(OpenTarget(plan.rejects->target)->Describe());
  return names;
}

void PlanOnce(const Action& action, const ActionContext& context, ActionDone& done) {
  CompileContext cluster = action.context;
  cluster.workers = std::max(cluster.workers, context.least_cluster.workers);
  cluster.slots = std::max(cluster.slots, context.least_cluster.slots);
  if (cluster.memory_bytes == 0) cluster.memory_bytes = context.least_cluster.memory_bytes;
  cluster.make_workflow = context.least_cluster.make_workflow;
  cluster.read_record = [&](const std::string& key) { return context.store.Get(key); };
  if (context.neighbours != nullptr) {
    cluster.holders = {{0, 1}};
    cluster.cache_bytes = context.least_cluster.cache_bytes;
  }
  if (action.submission->purpose == Purpose::kRun && action.submission->cache != CacheMode::kOff) {
    cluster.use_cache = [&](const Workflow& workflow, Plan& plan) {
      context.cache.Apply(workflow, action.submission->cache, cluster, plan);
    };
  }
  done.plan = std::make_shared<const Plan>(Compile(*action.submission, cluster, context.rights));
  if (action.submission->purpose == Purpose::kRun) done.targets = TargetNames(*done.plan);
}

// Planning comes first, and again if another run has changed anything meanwhile, so that it overlaps the store's
// opening.
ActionDone PlanAmongNeighbours(const Action& action, const ActionContext& context) {
  while (true) {
    ActionDone planned = Guarded([&](ActionDone& done) { PlanOnce(action, context, done); });
    if (context.neighbours == nullptr || action.submission->purpose != Purpose::kRun) return planned;
    const bool has_waited = Neighbours::Claim(*context.claim, planned.targets);
    if (!context.neighbours->TidyUp() && !has_waited) return planned;
  }
}

void Clean(const Action& action, Store& store) {
  CleanTargets(*action.plan, action.run);
  if (action.counts.empty()) return;
  std::vector<Record> records;
  for (auto& [key, value] : StatisticsRecords(*action.plan, action.counts)) records.push_back({key, std::move(value)});
  store.Write(records, Store::Durability::kSurvivesKill);
}

void PerformOnce(const Action& action, const ActionContext& context, ActionDone& done) {
  switch (action.kind) {
    case Action::Kind::kPlan:
      done = PlanAmongNeighbours(action, context);
      return;
    case Action::Kind::kPrepare:
      CheckCursors(context.store, action.plan->cursors);
      context.cache.MakeRoom(*action.plan, action.job);
      return PrepareTargets(*action.plan, action.run);
    case Action::Kind::kAssemble:
      context.store.OpenAhead();
      done.assembled = AssembleTargets(*action.plan, action.run, action.results);
      return context.cache.Learn(*action.plan, action.results);
    case Action::Kind::kPublish:
      PublishTargets(*action.plan, action.run, action.assembled);
      return StoreCursors(context.store, action.plan->cursors);
    case Action::Kind::kDescribeFailure:
      done.message = DescribeFailure(*action.plan, action.failure);
      return;
    case Action::Kind::kClean:
      context.cache.Tidy(*action.plan, action.job);
      return Clean(action, context.store);
  }
}

}  // namespace

ActionDone Perform(const Action& action, const ActionContext& context) {
  for (int tries = 1;; ++tries) {
    ActionDone outcome = Guarded([&](ActionDone& done) { PerformOnce(action, context, done); });
    outcome.job = action.job;
    if (outcome.error != ErrorKind::kTransient || tries == kMostTries) return outcome;
    usleep(kFirstRetryMicroseconds << (tries - 1));
  }
}

}  // namespace sluice
