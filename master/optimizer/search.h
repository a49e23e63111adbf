// Three ways through the space of states. Each returns the cheapest state that it met.
#pragma once

#include <functional>

#include "master/optimizer/state.h"

namespace sluice::optimizer {

// Every state that one SWA, FAC or DIS leads to.
void ForEachNeighbour(const State& state, const std::function<void(State)>& visit);

// Takes the best neighbour until none is cheaper, or Space::work passes `max_work`.
State GreedySearch(State state, int64_t max_work);

// Nothing is missed if it returns with `complete` set.
State ExhaustiveSearch(const State& start, int64_t state_budget, bool& complete);

State HeuristicSearch(const State& start);

}  // namespace sluice::optimizer
