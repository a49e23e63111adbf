#include "master/optimizer/cost.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/activity/relation.h"

namespace sluice::optimizer {
namespace {

// Moving a row that a filter keeps.
constexpr double kCarryCost = 1;
constexpr double kFewestRows = 1e-100;
// No anti join is expected to drop every row.
constexpr double kLeastAntiShare = 0.05;

double JoinRows(JoinKind kind, double left, double right, double matches) {
  switch (kind) {
    case JoinKind::kInner:
      return left * matches;
    case JoinKind::kLeft:
      return left * std::max(1.0, matches);
    case JoinKind::kRight:
      return std::max(left * matches, right);
    case JoinKind::kFull:
      return std::max(left * std::max(1.0, matches), right);
    case JoinKind::kSemi:
      return left * std::min(1.0, matches);
    case JoinKind::kAnti:
      return left * std::max(kLeastAntiShare, 1 - matches);
    default:
      return left;
  }
}

// The node's rows and own cost, given those of its inputs.
Estimate EstimateOf(const State& state, NodeId id, std::array<double, 2> rows) {
  const Activity& activity = *state[id].activity;
  const double share = state.ProfileOf(id).share / (activity.arity() > 1 ? ImpliedShare(state, id) : 1);
  const double rows_out = RowsOut(activity, share, rows);
  static const std::function<double(ColumnId)> kUnknown;
  const double cost = activity.Estimated({rows, *state.workflow().columns, state.wanted(id), kUnknown, rows_out}).cost;
  return {rows_out, activity.traits().is_filter() ? cost + rows_out * kCarryCost : cost};
}

double LoadCostOf(const State& state, const ColumnSet& columns) {
  double cost = 0;
  for (const ColumnId column : columns) cost += LoadCost((*state.workflow().columns)[column].type);
  return cost;
}

}  // namespace

double RowsOut(const Activity& activity, double share, std::array<double, 2> rows) {
  if (activity.arity() == 0) return share;
  const JoinSpec* join = AsJoin(activity);
  // Never quite none, so that what comes later can still be compared.
  return std::max(kFewestRows, join != nullptr ? JoinRows(join->kind, rows[0], rows[1], rows[1] * share)
                                               : (rows[0] + rows[1]) * share);
}

std::vector<NodeCost> CostNodes(const State& state) {
  std::vector<NodeCost> costs(state.size());
  for (NodeId id = 0; id < state.size(); ++id) {
    const Activity& activity = *state[id].activity;
    NodeCost& node = costs[id];
    std::array<double, 2> rows{};
    for (size_t side = 0; side < activity.arity(); ++side) {
      const NodeCost& input = costs[state[id].input_slots[side]];
      rows[side] = input.rows;
      if (input.unloaded.empty()) continue;
      if (!EndsLateLoading(activity)) {
        node.unloaded = Difference(input.unloaded, activity.ReadsFor(side, state.wanted(id)));
      }
      node.load_cost += input.rows * (LoadCostOf(state, input.unloaded) - LoadCostOf(state, node.unloaded));
    }
    if (const ReadSpec* read = AsRead(activity)) node.unloaded = Intersection(SetOf(read->fields), state.wanted(id));
    const Estimate estimate = EstimateOf(state, id, rows);
    node.rows = estimate.rows;
    node.cost = estimate.cost;
    if (!state.OnlyConsumer(id)) {
      node.load_cost += node.rows * LoadCostOf(state, node.unloaded);
      node.unloaded.clear();
    }
  }
  return costs;
}

double CostWithRows(const State& state, NodeId id, double rows) {
  const auto inputs = state[id].inputs();
  return EstimateOf(state, id, {rows, inputs.size() > 1 ? state.costs(inputs[1]).rows : 0}).cost;
}

double LoadCost(const Type& type) {
  if (type.is_nested()) return 40;
  if (type.is_floating()) return 12;
  return type.storage() == Storage::kText ? 3 : 5;
}

bool EndsLateLoading(const Activity& activity) {
  const Traits& traits = activity.traits();
  return activity.arity() > 1 || !traits.row_wise || traits.repeats_rows || traits.rejects || traits.writes;
}

double ImpliedShare(const State& state, NodeId join) {
  double share = 1;
  std::set<NodeId> counted;  // A copy may have been distributed over a union.
  for (const NodeId id : state.implied()) {
    const Profile& profile = state.ProfileOf(id);
    if (profile.implied_by == state.ProfileOf(join).first && counted.insert(profile.first).second)
      share *= profile.share;
  }
  return share;
}

}  // namespace sluice::optimizer
