#include "master/compile/compile.h"

#include "master/compile/phases.h"
#include "master/parse/yaml_workflow.h"
#include "master/planner/planner.h"

namespace sluice {

Workflow BindSubmission(const Submission& submission, const CompileContext& context) {
  return BindYamlWorkflow(submission, context.lessons.hints, context.now_microseconds);
}

Plan PlanSubmission(const Submission& submission, const CompileContext& context, const Workflow& workflow,
                    std::span<const Estimate> estimates) {
  return PlanWorkflow(workflow, estimates,
                      {.memory_bytes = context.memory_bytes,
                       .broadcast = !context.lessons.broadcast_outgrown,
                       .preview = submission.purpose == Purpose::kPreview});
}

Plan Compile(const Submission& submission, const CompileContext& context) {
  const Workflow workflow = BindSubmission(submission, context);
  return PlanSubmission(submission, context, workflow, EstimateNodes(workflow));
}

}  // namespace sluice
