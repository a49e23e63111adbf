// Lets sources that can do so plan their own scans, and take over partial aggregates.
//
//   load, select, load, aggregate (partial), exchange  ->  load, exchange
//
// It would be wrong if anything else saw the rows, or if a select were not among the scan's filters.
#pragma once

#include "common/activity/workflow.h"
#include "common/plan/plan.h"

namespace sluice {

void NarrowScans(const Workflow& workflow, int slots, Plan& plan);

}  // namespace sluice
