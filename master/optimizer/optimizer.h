// Finds the cheapest workflow that is equivalent to the one written. The result depends on nothing but its arguments.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/activity/workflow.h"
#include "common/plan/explanation.h"
#include "common/plan/submission.h"

namespace sluice {

// For each node of a workflow: the rows of a read, and otherwise the rows that come out for each that goes in. A join
// has the share of pairs that match.
using Shares = std::vector<double>;

struct CostedWorkflow {
  Workflow workflow;
  std::vector<Estimate> estimates;  // For each node.
  double cost = 0;
};

// How a node's real row count corrects a share as written.
struct Lineage {
  static constexpr NodeId kNone = UINT32_MAX;

  NodeId written = kNone;  // None for a node that stands for several, or for no one.
  double factor = 1;       // What its measured share is multiplied by.
};

struct Optimized {
  CostedWorkflow written;
  CostedWorkflow best;
  std::vector<Lineage> lineage;  // For each node of the best.
  std::vector<ExplainedTransition> transitions;
  int64_t states_visited = 0;
  bool within_budget = true;  // Whether exhaustive search saw every state.
};

Optimized Optimize(const Workflow& written, const Shares& shares, OptimizerMode mode, int64_t state_budget);

}  // namespace sluice
