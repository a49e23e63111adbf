// The cost model, in about nanoseconds of one core.
//
// Each activity keeps its share of rows wherever it stands, so equivalent states agree on the rows that reach a target
// and differ only in the work on the way.
#pragma once

#include <vector>

#include "master/optimizer/state.h"

namespace sluice::optimizer {

std::vector<NodeCost> CostNodes(const State& state);

// `share` is as in Shares.
double RowsOut(const Activity& activity, double share, std::array<double, 2> rows);

// What a node would cost with `rows` at its first input.
double CostWithRows(const State& state, NodeId id, double rows);

// Of converting one value of a source's column. A scan does that as late as it can, and so for fewer rows.
double LoadCost(const Type& type);
// Whether everything still wanted of the scan must be converted before this activity.
bool EndsLateLoading(const Activity& activity);

// The part of a join's rows that filters copied across it have dropped already.
double ImpliedShare(const State& state, NodeId join);

}  // namespace sluice::optimizer
