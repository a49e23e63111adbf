// The logical model: a graph of activities, which the binder makes, the optimiser rewrites and the planner lowers.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/activity/activity.h"
#include "common/base/option.h"

namespace sluice {

// An index into Workflow::nodes.
using NodeId = uint32_t;

// The step that an activity comes from. One step may give several.
struct Origin {
  std::string dataset;
  std::string step;
  Location location;
  // Of a read in a view that states a `max_age`: that age, and all that defines the read.
  int64_t max_age_microseconds = 0;
  std::string definition;
};

struct Node {
  ActivityPtr activity;
  std::array<NodeId, 2> input_slots{};
  std::shared_ptr<const Origin> origin;
  uint32_t unit = 0;  // If not 0, nodes that share it stay adjacent and in order.

  std::span<const NodeId> inputs() const { return {input_slots.data(), activity->arity()}; }
  std::span<NodeId> inputs() { return {input_slots.data(), activity->arity()}; }
};

// Cheap to copy. The two inputs of a join share no column.
struct Workflow {
  std::vector<Node> nodes;  // Each after its inputs.
  std::shared_ptr<ColumnTable> columns = std::make_shared<ColumnTable>();
  std::optional<RejectPolicy> rejects;
};

// The columns that an activity gives, from those of its inputs.
ColumnSet OutputOf(const Activity& activity, const ColumnSet& first, const ColumnSet& second = {});

// The functions below give one entry for each node.

// The nodes that read it; one that does so twice stands twice.
std::vector<std::vector<NodeId>> Consumers(const Workflow& workflow);

// The columns in its output.
std::vector<ColumnSet> OutputColumns(const Workflow& workflow);

// Those of them that something later needs. A map whose column is not wanted needs nothing itself.
std::vector<ColumnSet> WantedColumns(const Workflow& workflow, const std::vector<ColumnSet>& outputs);

// The runs of unary activities, each from first to last. A run ends at a binary activity and where rows branch.
std::vector<std::vector<NodeId>> Groups(const Workflow& workflow);

// Without the nodes that none of `roots` depends on, and with each after its inputs, which `workflow` need not be.
// Nodes that are in order already keep it.
Workflow Reachable(const Workflow& workflow, std::span<const NodeId> roots);

// Reachable from its writes and from its checks that reject or fail.
Workflow Tidied(const Workflow& workflow);

}  // namespace sluice
