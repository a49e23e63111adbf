// SWA      read -> derive -> filter      becomes      read -> filter -> derive
//
// It would be wrong where the second needs what the first makes, where the first guards work that can fail, or where
// one of them treats rows together and the other changes which rows there are.
#include <algorithm>

#include "common/activity/relation.h"
#include "master/optimizer/transitions/transitions.h"

namespace sluice::optimizer {
namespace {

// Records that `mover` goes before `passed`, which are given nearest first.
void LogMove(Rewrite& rewrite, const State& state, const Unit& mover, std::span<const Unit* const> passed) {
  const Node& subject = state[mover.back()];
  const bool binary = subject.activity->arity() > 1;
  const Node* furthest = nullptr;
  const auto log_swap = [&] {
    if (furthest != nullptr) rewrite.Log("SWA", "{} moves before {}", subject, *furthest);
    furthest = nullptr;
  };
  for (const Unit* unit : passed) {
    const Node& object = state[unit->front()];
    if ((object.activity->arity() > 1) == binary) {
      furthest = &object;
      continue;
    }
    log_swap();
    binary ? rewrite.Log("FAC", "{} moves after {}", object, subject)
           : rewrite.Log("DIS", "{} moves onto the first input of {}", subject, object);
  }
  log_swap();
}

// A bad row is located by its place in a join's first input.
bool LocatesBadRowsAfter(const State& state, NodeId join) {
  std::vector<bool> follows(state.size());
  for (NodeId id = join; id < state.size(); ++id) {
    follows[id] = id == join || std::ranges::any_of(state[id].inputs(), [&](NodeId input) { return follows[input]; });
    const Traits& traits = state[id].activity->traits();
    if (follows[id] && (traits.rejects || (traits.can_fail && state.space().keeps_rejects()))) return true;
  }
  return false;
}

}  // namespace

State Swap(const State& state, const Chain& chain, std::span<const size_t> order) {
  Rewrite rewrite = state.rewrite();
  rewrite.Redirect(chain.units.back().back(), chain.units[order.back()].back());
  NodeId input = chain.source;
  std::vector<bool> placed(order.size());
  size_t first_unplaced = 0;
  for (const size_t place : order) {
    const Unit& unit = chain.units[place];
    rewrite[unit.front()].input_slots[0] = input;
    input = unit.back();
    std::vector<const Unit*> passed;
    for (size_t before = place; before-- > first_unplaced;) {
      if (!placed[before]) passed.push_back(&chain.units[before]);
    }
    LogMove(rewrite, state, unit, passed);
    placed[place] = true;
    while (first_unplaced < placed.size() && placed[first_unplaced]) ++first_unplaced;
  }
  return {state.space(), std::move(rewrite)};
}

std::optional<State> SwapInputs(const State& state, NodeId join) {
  const JoinSpec* spec = AsJoin(*state[join].activity);
  if (spec == nullptr || spec->kind != JoinKind::kInner || state[join].unit != 0) return std::nullopt;
  if (LocatesBadRowsAfter(state, join)) return std::nullopt;
  JoinSpec swapped = *spec;
  std::swap(swapped.left_keys, swapped.right_keys);
  if (swapped.residual) swapped.left_reads = Difference(ColumnsOf(*swapped.residual), spec->left_reads);
  swapped.right_name = state[state[join].input_slots[0]].origin->dataset;

  Rewrite rewrite = state.rewrite();
  Node& node = rewrite[join];
  node.activity = state.space().Admit(MakeJoin(std::move(swapped)), state.ProfileOf(join));
  std::swap(node.input_slots[0], node.input_slots[1]);
  rewrite.Log("SWA", "{} exchanges its inputs, to build its table from the rows of {}", state[join],
              state[node.input_slots[1]]);
  return State(state.space(), std::move(rewrite));
}

}  // namespace sluice::optimizer
