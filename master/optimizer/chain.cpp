#include "master/optimizer/chain.h"

#include <algorithm>

#include "master/optimizer/transitions/transitions.h"

namespace sluice::optimizer {
namespace {

std::optional<NodeId> NextInChain(const State& state, NodeId id) {
  const auto next = state.OnlyConsumer(id);
  return next && IsInChain(state, id) && IsInChain(state, *next) && state[*next].input_slots[0] == id ? next
                                                                                                      : std::nullopt;
}

bool IsHead(const State& state, NodeId id) { return NextInChain(state, state[id].input_slots[0]) != id; }

}  // namespace

bool MayExchange(const Unit& first, const Unit& second) {
  if (first.pinned || second.pinned) return false;
  for (const Passage& one : first.passages) {
    for (const Passage& other : second.passages) {
      if (!MayExchange(one, other)) return false;
    }
  }
  return true;
}

size_t Chain::PlaceOf(NodeId id) const {
  return std::ranges::find_if(units, [&](const Unit& unit) { return std::ranges::count(unit.nodes, id) > 0; }) -
         units.begin();
}

bool IsInChain(const State& state, NodeId id) {
  const Activity& activity = *state[id].activity;
  return activity.arity() > 0 && !activity.traits().writes && !activity.traits().parallel_inputs;
}

Chain ChainThrough(const State& state, NodeId id) {
  while (!IsHead(state, id)) id = state[id].input_slots[0];
  Chain chain{.source = state[id].input_slots[0]};
  for (std::optional<NodeId> next = id; next; next = NextInChain(state, *next)) {
    if (chain.units.empty() || !AreMerged(state[chain.units.back().back()], state[*next])) chain.units.emplace_back();
    chain.units.back().nodes.push_back(*next);
    chain.units.back().passages.emplace_back(state, *next);
  }
  state.space().work += static_cast<int64_t>(chain.units.size()) / 2;
  Unit& first = chain.units.front();
  Unit& last = chain.units.back();
  first.pinned = AreMerged(state[chain.source], state[first.front()]);
  if (state[last.back()].unit != 0) {
    for (const Node& node : state.workflow().nodes) {
      if (std::ranges::count(node.inputs(), last.back()) > 0 && AreMerged(state[last.back()], node)) last.pinned = true;
    }
  }
  return chain;
}

std::vector<NodeId> ChainHeads(const State& state) {
  std::vector<NodeId> heads;
  for (NodeId id = 0; id < state.size(); ++id) {
    if (IsInChain(state, id) && IsHead(state, id)) heads.push_back(id);
  }
  return heads;
}

}  // namespace sluice::optimizer
