// Makes a scan do as little as it can: only the struct fields in use, each column as late as possible, and filters
// handed to the reader.
#pragma once

#include "common/activity/columns.h"
#include "common/plan/plan.h"

namespace sluice::planner {

// The stage reads `source`, requests just the fields that it needs, and has no LoadOp yet. Layouts must be worked out
// again afterwards.
void ArrangeScan(Stage& stage, const Source& source, ColumnTable& columns, bool lazy);

}  // namespace sluice::planner
