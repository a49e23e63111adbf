// The paths along which activities are reordered.
#pragma once

#include <span>
#include <vector>

#include "master/optimizer/legality.h"

namespace sluice::optimizer {

// Neighbours that move as one: a single activity, or those that MER has bound.
struct Unit {
  std::vector<NodeId> nodes;
  std::vector<Passage> passages;
  bool pinned = false;  // Bound to something outside its chain.

  NodeId front() const { return nodes.front(); }
  NodeId back() const { return nodes.back(); }
};

bool MayExchange(const Unit& first, const Unit& second);

// Groups of unary activities, strung together by the joins whose first input they feed. It starts after a read, a
// union or a branch, and ends before a write, a union, a join's second input or a branch.
struct Chain {
  NodeId source = 0;  // What its first unit reads.
  std::vector<Unit> units;

  // The place of the unit that holds the node.
  size_t PlaceOf(NodeId id) const;
};

bool IsInChain(const State& state, NodeId id);
// The node must be in one.
Chain ChainThrough(const State& state, NodeId id);
// The first node of every chain.
std::vector<NodeId> ChainHeads(const State& state);

}  // namespace sluice::optimizer
