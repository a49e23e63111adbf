#include "master/optimizer/optimizer.h"

#include <algorithm>

#include "master/optimizer/cost.h"
#include "master/optimizer/search.h"
#include "master/optimizer/transitions/transitions.h"

namespace sluice {
namespace {

using optimizer::State;

constexpr int64_t kGreedyWork = 50'000'000;

CostedWorkflow Costed(const State& state) {
  CostedWorkflow costed{.workflow = state.workflow(), .cost = state.cost()};
  for (NodeId id = 0; id < state.size(); ++id) {
    costed.estimates.push_back({state.costs(id).rows, state.costs(id).cost + state.costs(id).load_cost});
  }
  return costed;
}

std::string Mention(const Node& node, const ColumnTable& columns) {
  const std::string text = node.activity->Describe(columns);
  const std::string step = node.origin->step + " ";
  return Format("{}{} ({}, line {})", text.starts_with(step) ? "" : step, text, node.origin->dataset,
                node.origin->location.line);
}

std::vector<ExplainedTransition> History(const State& state) {
  std::vector<ExplainedTransition> transitions;
  for (auto move = state.rewrite().history; move; move = move->previous) {
    const std::string subject = Mention(move->subject, *state.workflow().columns);
    const std::string object = Mention(move->object, *state.workflow().columns);
    transitions.push_back(
        {std::string(move->kind), FormatArgs(move->sentence, fmt::make_format_args(subject, object))});
  }
  std::ranges::reverse(transitions);
  return transitions;
}

State Search(const State& start, OptimizerMode mode, int64_t state_budget, bool& within_budget) {
  if (mode == OptimizerMode::kGreedy) return optimizer::GreedySearch(start, kGreedyWork);
  if (mode == OptimizerMode::kHeuristic) return optimizer::HeuristicSearch(start);
  State best = optimizer::ExhaustiveSearch(start, state_budget, within_budget);
  if (within_budget) return best;
  // Out of budget it has seen only the states near the start, and must not do worse than the default.
  State guided = optimizer::HeuristicSearch(start);
  return guided.CheaperThan(best) ? guided : best;
}

}  // namespace

Optimized Optimize(const Workflow& written, const Shares& shares, OptimizerMode mode, int64_t state_budget) {
  optimizer::Space space(written, shares);
  State state(space, {written});
  Optimized result{.written = Costed(state)};
  if (mode != OptimizerMode::kOff) {
    state = Split(Search(MergeRepeats(Merge(state)), mode, state_budget, result.within_budget));
  }
  result.states_visited = space.states_costed;
  result.best = Costed(state);
  result.transitions = History(state);
  for (NodeId id = 0; id < state.size(); ++id) {
    const optimizer::Profile& profile = state.ProfileOf(id);
    const bool single = profile.first == profile.last && !profile.implied_by;
    result.lineage.push_back({single ? profile.first : Lineage::kNone, optimizer::ImpliedShare(state, id)});
  }
  return result;
}

}  // namespace sluice
