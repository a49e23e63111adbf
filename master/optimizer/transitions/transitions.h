// The five transitions. Each gives a state that is equivalent to the one before, or nothing where it would not be.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "master/optimizer/chain.h"

namespace sluice::optimizer {

struct Moved {
  State state;
  std::vector<ActivityPtr> activities;  // Where the unit's last activity now stands: once, or as a copy on each input.
};

// SWA: puts a chain's units in a new order, given as their old places. Every pair that this exchanges must be one that
// MayExchange. Passing a join of the chain is a DIS or a FAC on its first input, and is recorded as that.
State Swap(const State& state, const Chain& chain, std::span<const size_t> order);

// SWA: exchanges the inputs of an inner join, and so which of them its table is built from.
std::optional<State> SwapInputs(const State& state, NodeId join);

// DIS: moves the unit that follows a binary activity onto both inputs of a union, or onto one input of a join.
// With `also_other`, a filter on the join's keys is copied onto the other input as well.
std::optional<Moved> Distribute(const State& state, NodeId binary, const Unit& unit, size_t side, bool also_other);
// Whether that could work, were the unit next to the binary activity.
bool MayDistribute(const State& state, NodeId binary, const Unit& unit, size_t side, bool also_other);

// FAC: moves the unit that ends a join's second input after the join.
std::optional<Moved> Factorize(const State& state, NodeId join, const Unit& unit);
bool MayFactorize(const State& state, NodeId join, const Unit& unit);

// FAC: replaces the homologous units that end a union's inputs by one after it.
std::optional<Moved> Factorize(const State& state, NodeId binary, const Unit& left, const Unit& right);
// Whether the units do the same to columns that the union takes for one another.
bool AreHomologous(const State& state, NodeId binary, const Unit& left, const Unit& right);

// MER: records the units that `together` asks for. Until they are split, nothing enters or reorders them.
State Merge(const State& state);
bool AreMerged(const Node& first, const Node& second);

// MER: computes once what several activities compute from the same rows, wherever that is cheaper.
State MergeRepeats(State state);

// SPL: gives back the single activities of every unit.
State Split(const State& state);

}  // namespace sluice::optimizer
