// The cheapest order of one chain.
#pragma once

#include "master/optimizer/chain.h"

namespace sluice::optimizer {

// Gives `state` itself unless another order is cheaper. The order is exact for a chain of up to 64 units of which up
// to about 12 drop or repeat rows, and for more where they depend on each other.
State OrderChain(const State& state, NodeId member);

}  // namespace sluice::optimizer
