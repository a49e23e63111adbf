#include "master/compile/compile.h"

#include <chrono>

#include "master/catalog/hiding.h"
#include "master/compile/explain.h"
#include "master/compile/narrow.h"
#include "master/compile/servers.h"
#include "master/parse/yaml_workflow.h"
#include "master/planner/planner.h"
#include "master/statistics/statistics.h"

namespace sluice {

Workflow BindWorkflow(const Submission& submission, const CompileContext& context, const Rights& rights) {
  Authority authority{rights};
  if (context.read_record) authority.read_record = context.read_record;
  return BindYamlWorkflow(submission, context.lessons.hints, context.now_microseconds, authority);
}

Plan Compile(const Submission& submission, const CompileContext& context, const Rights& rights) {
  const Workflow written =
      context.make_workflow ? context.make_workflow(submission, context) : BindWorkflow(submission, context, rights);
  const Statistics statistics(written, context.read_record);

  const auto search_start = std::chrono::steady_clock::now();
  const Optimized optimized = Optimize(written, statistics.shares(), submission.optimizer, submission.max_states);
  const std::chrono::duration<double> search_time = std::chrono::steady_clock::now() - search_start;

  const bool preview = submission.purpose == Purpose::kPreview;
  Plan plan = PlanWorkflow(optimized.best.workflow, optimized.best.estimates,
                           {.memory_bytes = context.memory_bytes,
                            .broadcast = !context.lessons.broadcast_outgrown,
                            .lazy_scans = submission.optimizer != OptimizerMode::kOff,
                            .preview = preview});
  // A preview stops early, so its counts say nothing.
  for (NodeId id = 0; id < plan.activities.size() && !preview; ++id) {
    plan.activities[id].statistics_key = statistics.KeyFor(optimized, id);
  }
  if (context.use_cache) context.use_cache(optimized.best.workflow, plan);
  NarrowScans(optimized.best.workflow, context.slots, plan);
  Explanation explanation = Explain(optimized, plan);
  explanation.search_seconds = search_time.count();
  if (!rights.is_admin) HideViews(plan, explanation);
  plan.explanation = EncodeExplanation(explanation);
  try {
    if (submission.purpose != Purpose::kPlan) StartServers(optimized.best.workflow, submission, context, plan);
  } catch (const Error& error) {
    if (!HidesViews(plan)) throw;
    Throw(error.kind(), "a database cannot be used; {}", kHiddenReason);
  }
  return plan;
}

}  // namespace sluice
