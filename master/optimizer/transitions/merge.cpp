// MER      a -> b                          becomes      [a b], which nothing enters or reorders
//          (x -> derive, x -> derive)      becomes      one derive with both consumers
//
// Merging repeats would be wrong for work that is not deterministic, and for work whose bad rows are kept, since each
// of the two reports its own.
#include <algorithm>
#include <map>

#include "common/activity/relation.h"
#include "common/base/codec.h"
#include "master/optimizer/transitions/transitions.h"

namespace sluice::optimizer {
namespace {

bool MayStandForAnother(const State& state, NodeId id) {
  const Traits& traits = state[id].activity->traits();
  const bool reports_rows =
      traits.rejects || (state.space().keeps_rejects() && (traits.can_fail || state[id].activity->arity() == 0));
  // A constant costs nothing to repeat.
  if (traits.is_map() && state[id].activity->reads().empty()) return false;
  return traits.deterministic && !traits.writes && !reports_rows && state[id].unit == 0;
}

bool JoinsStayApart(const State& state) {
  return std::ranges::all_of(state.workflow().nodes, [&](const Node& node) {
    return node.activity->arity() < 2 || node.activity->traits().parallel_inputs ||
           Intersection(state.outputs(node.input_slots[0]), state.outputs(node.input_slots[1])).empty();
  });
}

// An activity that names both columns in a list of keys cannot be given one of them twice.
bool TellsApart(const Activity& activity, const ColumnMap& map) {
  if (activity.expression() || activity.traits().writes || activity.traits().parallel_inputs) return false;
  const ColumnSet reads = Union(activity.reads(0), activity.reads(1));
  return std::ranges::any_of(map.ids,
                             [&](auto ids) { return Contains(reads, ids.first) && Contains(reads, ids.second); });
}

// Lets the consumers of `repeat` read `input`, which holds the columns of `kept`.
std::optional<State> Replace(const State& state, NodeId repeat, NodeId kept, NodeId input) {
  const ColumnSet& lost = state[repeat].activity->makes();
  ColumnMap map{*state.workflow().columns};
  for (size_t i = 0; i < lost.size(); ++i) map.ids[lost[i]] = state[kept].activity->makes()[i];
  Rewrite rewrite = state.rewrite();
  rewrite.Redirect(repeat, input);
  rewrite.removed = {repeat};
  for (NodeId id = repeat + 1; id < state.size(); ++id) {
    const Activity& activity = *state[id].activity;
    const auto holds_lost = [&](NodeId from) { return !Intersection(state.outputs(from), lost).empty(); };
    if (std::ranges::none_of(state[id].inputs(), holds_lost)) continue;
    if (TellsApart(activity, map)) return std::nullopt;
    rewrite[id].activity = state.space().Admit(activity.Remapped(map), state.ProfileOf(id));
  }
  rewrite.Log("MER", "{} repeats {}, so the two are done as one", state[repeat], state[kept]);
  State merged(state.space(), std::move(rewrite));
  return JoinsStayApart(merged) && merged.CheaperThan(state) ? std::optional(std::move(merged)) : std::nullopt;
}

// Where the rows of `repeat` can be had instead: from its twin on the same rows, or from its own input, where that
// holds its value already.
std::optional<NodeId> StandIn(const State& state, NodeId repeat, NodeId kept) {
  if (std::ranges::equal(state[repeat].inputs(), state[kept].inputs())) return kept;
  const Traits& traits = state[repeat].activity->traits();
  if (!traits.is_map()) return std::nullopt;
  // An outer join in between may have put NULL in its place.
  const NodeId input = state[repeat].input_slots[0];
  NodeId above = input;
  while (above != kept && state[above].activity->arity() == 1) above = state[above].input_slots[0];
  const bool intact = above == kept && Includes(state.outputs(input), state[kept].activity->makes());
  return intact ? std::optional(input) : std::nullopt;
}

std::string WorkOf(const Activity& activity) {
  if (const ReadSpec* read = AsRead(activity)) return Encode(read->source->spec());
  return std::string(activity.kind()) + activity.Signature();
}

}  // namespace

bool AreMerged(const Node& first, const Node& second) { return first.unit != 0 && first.unit == second.unit; }

State Merge(const State& state) {
  Rewrite rewrite = state.rewrite();
  for (const Node& node : state.workflow().nodes) {
    if (node.activity->arity() > 0 && AreMerged(state[node.input_slots[0]], node)) {
      rewrite.Log("MER", "{} and {} are bound together", state[node.input_slots[0]], node);
    }
  }
  return {state.space(), std::move(rewrite)};
}

State MergeRepeats(State state) {
  std::map<std::string, std::vector<NodeId>> by_work;
  const int64_t max_work = state.space().work + state.space().work_allowed;
  for (NodeId id = 0; id < state.size() && state.space().work < max_work;) {
    std::optional<State> merged;
    if (MayStandForAnother(state, id)) {
      std::vector<NodeId>& twins = by_work[WorkOf(*state[id].activity)];
      for (const NodeId twin : twins) {
        if (const auto input = StandIn(state, id, twin); input && !merged) merged = Replace(state, id, twin, *input);
      }
      if (!merged) twins.push_back(id);
    }
    // The nodes before this one keep their places.
    if (merged) {
      state = std::move(*merged);
    } else {
      ++id;
    }
  }
  return state;
}

}  // namespace sluice::optimizer
