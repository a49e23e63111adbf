// How a process gives its embedded master a workflow that no document spells.
#pragma once

#include <functional>

namespace sluice {

struct CompileContext;
struct Submission;
struct Workflow;

// Called in place of BindWorkflow, on a thread of the master, and again if the job starts over.
using WorkflowMaker = std::function<Workflow(const Submission&, const CompileContext&)>;

}  // namespace sluice
