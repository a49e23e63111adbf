// Lowers a workflow to stages and exchanges.
#pragma once

#include <cstdint>
#include <span>

#include "common/activity/workflow.h"
#include "common/plan/plan.h"

namespace sluice {

struct PlanOptions {
  int64_t memory_bytes = 0;  // Of the smallest worker; 0 if unknown.
  bool broadcast = true;     // If false, only a join without keys is broadcast.
  bool lazy_scans = true;    // If false, a scan converts all the columns in use, on every row, before anything else.
  bool preview = false;      // A limit may then end the reading early, whatever checks come before it.
};

// `estimates` has one entry for each node. Plan::activities has too, in the same order, without statistics keys.
Plan PlanWorkflow(const Workflow& workflow, std::span<const Estimate> estimates, const PlanOptions& options);

}  // namespace sluice
