// SPL      [a b]      becomes      a -> b
//
// It comes last, when nothing moves any more.
#include "master/optimizer/transitions/transitions.h"

namespace sluice::optimizer {

State Split(const State& state) {
  Rewrite rewrite = state.rewrite();
  for (NodeId id = 0; id < state.size(); ++id) {
    const Node& node = state[id];
    if (node.activity->arity() > 0 && AreMerged(state[node.input_slots[0]], node)) {
      rewrite.Log("SPL", "{} and {} are single activities again", state[node.input_slots[0]], node);
    }
    rewrite[id].unit = 0;
  }
  return {state.space(), std::move(rewrite)};
}

}  // namespace sluice::optimizer
