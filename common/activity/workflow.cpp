#include "common/activity/workflow.h"

#include <algorithm>

#include "common/activity/relation.h"

namespace sluice {

ColumnSet OutputOf(const Activity& activity, const ColumnSet& first, const ColumnSet& second) {
  ColumnSet output = activity.makes();
  for (size_t input = 0; input < activity.arity(); ++input) {
    ColumnSet passed = input == 0 ? first : second;
    std::erase_if(passed, [&](ColumnId id) { return !activity.Passes(input, id); });
    output = Union(output, passed);
  }
  return output;
}

std::vector<std::vector<NodeId>> Consumers(const Workflow& workflow) {
  std::vector<std::vector<NodeId>> consumers(workflow.nodes.size());
  for (NodeId id = 0; id < workflow.nodes.size(); ++id) {
    for (const NodeId input : workflow.nodes[id].inputs()) consumers[input].push_back(id);
  }
  return consumers;
}

std::vector<ColumnSet> OutputColumns(const Workflow& workflow) {
  const ColumnSet none;
  std::vector<ColumnSet> outputs;
  for (const Node& node : workflow.nodes) {
    const auto inputs = node.inputs();
    outputs.push_back(OutputOf(*node.activity, inputs.empty() ? none : outputs[inputs.front()],
                               inputs.empty() ? none : outputs[inputs.back()]));
  }
  return outputs;
}

std::vector<ColumnSet> WantedColumns(const Workflow& workflow, const std::vector<ColumnSet>& outputs) {
  std::vector<ColumnSet> wanted(workflow.nodes.size());
  for (size_t id = workflow.nodes.size(); id-- > 0;) {
    const Activity& activity = *workflow.nodes[id].activity;
    for (size_t slot = 0; slot < activity.arity(); ++slot) {
      const NodeId input = workflow.nodes[id].input_slots.at(slot);
      ColumnSet passed = Intersection(wanted[id], outputs[input]);
      std::erase_if(passed, [&](ColumnId column) { return !activity.Passes(slot, column); });
      wanted[input] = Union(wanted[input], Union(passed, activity.ReadsFor(slot, wanted[id])));
    }
  }
  return wanted;
}

std::vector<std::vector<NodeId>> Groups(const Workflow& workflow) {
  const auto consumers = Consumers(workflow);
  std::vector<std::vector<NodeId>> groups;
  std::vector<size_t> group_of(workflow.nodes.size());
  const auto in_group = [&](NodeId id) {
    const Activity& activity = *workflow.nodes[id].activity;
    return activity.arity() == 1 && !activity.traits().writes;
  };
  for (NodeId id = 0; id < workflow.nodes.size(); ++id) {
    if (!in_group(id)) continue;
    const NodeId input = workflow.nodes[id].input_slots[0];
    if (in_group(input) && consumers[input].size() == 1) {
      group_of[id] = group_of[input];
    } else {
      group_of[id] = groups.size();
      groups.emplace_back();
    }
    groups[group_of[id]].push_back(id);
  }
  return groups;
}

namespace {

// Walks without recursion, since a chain may be long. Calls `finish` for each node not yet `seen`, after its inputs.
void VisitAfterInputs(const Workflow& workflow, NodeId root, std::vector<bool>& seen,
                      const std::function<void(NodeId)>& finish) {
  std::vector<NodeId> path{root};
  while (!path.empty()) {
    const NodeId id = path.back();
    const auto inputs = workflow.nodes[id].inputs();
    const auto next = std::ranges::find_if(inputs, [&](NodeId input) { return !seen[input]; });
    if (next != inputs.end()) {
      path.push_back(*next);
      continue;
    }
    if (!seen[id]) finish(id);
    seen[id] = true;
    path.pop_back();
  }
}

}  // namespace

Workflow Reachable(const Workflow& workflow, std::span<const NodeId> roots) {
  std::vector<bool> kept(workflow.nodes.size());
  for (const NodeId root : roots) VisitAfterInputs(workflow, root, kept, [](NodeId /*id*/) {});

  Workflow result{.columns = workflow.columns, .rejects = workflow.rejects};
  std::vector<bool> placed(workflow.nodes.size());
  std::vector<NodeId> new_ids(workflow.nodes.size());
  const std::function<void(NodeId)> place = [&](NodeId id) {
    new_ids[id] = static_cast<NodeId>(result.nodes.size());
    for (NodeId& input : result.nodes.emplace_back(workflow.nodes[id]).inputs()) input = new_ids[input];
  };
  for (NodeId id = 0; id < workflow.nodes.size(); ++id) {
    if (kept[id]) VisitAfterInputs(workflow, id, placed, place);
  }
  return result;
}

Workflow Tidied(const Workflow& workflow) {
  std::vector<NodeId> roots;
  for (NodeId id = 0; id < workflow.nodes.size(); ++id) {
    const Traits& traits = workflow.nodes[id].activity->traits();
    if (traits.writes || traits.rejects) roots.push_back(id);
  }
  return Reachable(workflow, roots);
}

const ColumnRef& Draft::NewColumn(std::string name, Type type) {
  return workflow.columns->Add(std::move(name), std::move(type));
}

const ColumnSet& Draft::OutputOf(NodeId node) const {
  static const ColumnSet kNone;
  return node == kNoNode ? kNone : outputs[node];
}

NodeId Draft::Add(ActivityPtr activity, NodeId first, NodeId second) {
  outputs.push_back(sluice::OutputOf(*activity, OutputOf(first), OutputOf(second)));
  workflow.nodes.push_back({std::move(activity), {first, second}, origin, unit});
  return static_cast<NodeId>(workflow.nodes.size() - 1);
}

}  // namespace sluice
