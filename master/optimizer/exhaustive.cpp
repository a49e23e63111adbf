// The searches that go one transition at a time.
#include <algorithm>
#include <deque>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "master/optimizer/search.h"
#include "master/optimizer/transitions/transitions.h"

namespace sluice::optimizer {
namespace {

// A state's size multiplies the time and memory of its search, so large workflows get fewer states.
constexpr int64_t kNodesPerBudgetedState = 60;

using Visit = std::function<void(State)>;

void VisitSwaps(const State& state, const Chain& chain, const Visit& visit) {
  std::vector<size_t> order(chain.units.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = 1; i < order.size(); ++i) {
    if (!MayExchange(chain.units[i - 1], chain.units[i])) continue;
    std::swap(order[i - 1], order[i]);
    visit(Swap(state, chain, order));
    std::swap(order[i - 1], order[i]);
  }
}

void VisitCrossings(const State& state, NodeId binary, const Visit& visit) {
  const auto take = [&](std::optional<Moved> moved) {
    if (moved) visit(std::move(moved->state));
  };
  const auto unit_of = [&](NodeId id) {
    Chain chain = ChainThrough(state, id);
    return std::move(chain.units[chain.PlaceOf(id)]);
  };
  const bool united = state[binary].activity->traits().parallel_inputs;
  if (const auto next = state.OnlyConsumer(binary); next && IsInChain(state, *next)) {
    const Unit unit = unit_of(*next);
    take(Distribute(state, binary, unit, united ? 0 : 1, false));
    for (const size_t side : {0, 1}) take(Distribute(state, binary, unit, side, true));
  }
  const auto [left, right] = state[binary].input_slots;
  if (IsInChain(state, right) && !united) take(Factorize(state, binary, unit_of(right)));
  if (IsInChain(state, right) && united && IsInChain(state, left)) {
    take(Factorize(state, binary, unit_of(left), unit_of(right)));
  }
  if (auto swapped = SwapInputs(state, binary)) visit(std::move(*swapped));
}

}  // namespace

void ForEachNeighbour(const State& state, const Visit& visit) {
  for (const NodeId head : ChainHeads(state)) VisitSwaps(state, ChainThrough(state, head), visit);
  for (NodeId id = 0; id < state.size(); ++id) {
    if (state[id].activity->arity() > 1) VisitCrossings(state, id, visit);
  }
}

State GreedySearch(State state, int64_t max_work) {
  // One round costs about this much, and is not begun unless it fits.
  while (state.space().work + 2 * int64_t{state.size()} * state.size() <= max_work) {
    State best = state;
    ForEachNeighbour(state, [&](State next) {
      if (state.space().work < max_work && next.CheaperThan(best)) best = std::move(next);
    });
    if (!best.CheaperThan(state)) break;
    state = std::move(best);
  }
  return state;
}

State ExhaustiveSearch(const State& start, int64_t state_budget, bool& complete) {
  state_budget = state_budget * kNodesPerBudgetedState / std::max<int64_t>(start.size(), kNodesPerBudgetedState);
  State best = start;
  std::unordered_set<uint64_t> seen = {start.Signature()};
  std::deque<Rewrite> waiting = {start.rewrite()};
  while (!waiting.empty() && std::cmp_less(seen.size(), state_budget)) {
    const State state(start.space(), std::move(waiting.front()));
    waiting.pop_front();
    ForEachNeighbour(state, [&](State next) {
      if (!seen.insert(next.Signature()).second) return;
      waiting.push_back(next.rewrite());
      if (next.CheaperThan(best)) best = std::move(next);
    });
  }
  complete = waiting.empty();
  return best;
}

}  // namespace sluice::optimizer
