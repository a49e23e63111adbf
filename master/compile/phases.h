// The parts of Compile, for commands that show what happens between them.
#pragma once

#include <span>

#include "common/activity/workflow.h"
#include "master/compile/compile.h"

namespace sluice {

// The workflow as written, without what leads to no target or check. Throws a usage Error that lists every mistake.
Workflow BindSubmission(const Submission& submission, const CompileContext& context);

// `workflow` is that one or a rewrite of it, and `estimates` has one entry for each of its nodes.
Plan PlanSubmission(const Submission& submission, const CompileContext& context, const Workflow& workflow,
                    std::span<const Estimate> estimates);

}  // namespace sluice
