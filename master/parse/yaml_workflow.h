// From a YAML file or a SQL script to a bound workflow.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/activity/workflow.h"
#include "common/base/option.h"
#include "common/plan/submission.h"
#include "master/parse/opened_workflow.h"

namespace sluice {

// What a workflow, and its `rejects`, may hold.
std::span<const OptionSpec> WorkflowOptions();
std::span<const OptionSpec> RejectOptions();

// By dataset: the hints of its source's earlier SchemaOutgrown errors.
using SourceHints = std::map<std::string, std::vector<std::string>>;

// Reads inputs to learn their columns. Leaves out what leads to no target or check, and for a preview all but the one
// dataset. Throws an Error that lists every mistake.
Workflow BindYamlWorkflow(const Submission& submission, const SourceHints& hints, int64_t now_microseconds,
                          const Authority& authority);

}  // namespace sluice
