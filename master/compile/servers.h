// Ties a plan to the servers that it reads and writes: snapshots, cursors and limits on connections.
#pragma once

#include "common/activity/workflow.h"
#include "master/compile/compile.h"

namespace sluice {

// `plan` is that of `workflow`.
void StartServers(const Workflow& workflow, const Submission& submission, const CompileContext& context, Plan& plan);

}  // namespace sluice
