// Works out, from the targets back, which columns each operation must carry, and removes the work for all others.
#pragma once

#include <span>

#include "common/activity/columns.h"
#include "master/planner/stage_graph.h"

namespace sluice::planner {

// The columns that an operation itself uses. Writes and exchanges must have their output.
ColumnSet ReadsOf(const Operation& operation);

// Fills in the layouts of operations and exchanges, and what each scan reads and when. The stages must be sorted,
// writes must have their output, and each scan must list all its source's fields and its position.
void Prune(StageGraph& graph, ColumnTable& columns, std::span<const Source* const> sources, bool lazy_scans);

}  // namespace sluice::planner
