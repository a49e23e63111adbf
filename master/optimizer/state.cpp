#include "master/optimizer/state.h"

#include <algorithm>

#include "master/optimizer/cost.h"

namespace sluice::optimizer {
namespace {

// Handling this many columns of a node takes about as long as the node itself.
constexpr int64_t kColumnsPerWork = 32;

// Each state costs work in proportion to its size, and a larger workflow needs more states, up to a point.
int64_t WorkAllowed(int64_t nodes) { return 15'000 + nodes * std::min<int64_t>(700 + 4 * nodes, 3500); }

// Whatever the rewrite did not remove stays, even where no target needs it: it may lead to a check.
Workflow InOrder(const Rewrite& rewrite) {
  std::vector<NodeId> roots;
  for (NodeId id = 0; id < rewrite.workflow.nodes.size(); ++id) {
    if (std::ranges::count(rewrite.removed, id) == 0) roots.push_back(id);
  }
  return Reachable(rewrite.workflow, roots);
}

}  // namespace

Space::Space(const Workflow& written, const Shares& shares)
    : work_allowed(WorkAllowed(static_cast<int64_t>(written.nodes.size()))),
      keeps_rejects_(written.rejects.has_value()) {
  for (NodeId id = 0; id < written.nodes.size(); ++id) Admit(written.nodes[id].activity, {id, id, shares[id]});
}

ActivityPtr Space::Admit(ActivityPtr activity, const Profile& profile) {
  profiles_.insert({activity.get(), {activity, profile}});
  return activity;
}

NodeId Rewrite::Add(Node node) {
  workflow.nodes.push_back(std::move(node));
  return static_cast<NodeId>(workflow.nodes.size() - 1);
}

void Rewrite::Redirect(NodeId from, NodeId to) {
  for (Node& node : workflow.nodes) std::ranges::replace(node.inputs(), from, to);
}

void Rewrite::Remove(std::span<const NodeId> run) {
  Redirect(run.back(), (*this)[run.front()].input_slots[0]);
  removed.insert(removed.end(), run.begin(), run.end());
}

void Rewrite::Log(std::string_view kind, std::string_view sentence, const Node& subject, const Node& object) {
  history = std::make_shared<Move>(kind, sentence, subject, object, history);
}

State::State(Space& space, Rewrite rewrite)
    : space_(&space), rewrite_{InOrder(rewrite), std::move(rewrite.history)}, consumer_(size(), kNoConsumer) {
  space.work += size();
  profiles_.reserve(size());
  for (NodeId id = 0; id < size(); ++id) {
    if (profiles_.emplace_back(&space.ProfileOf(*(*this)[id].activity))->implied_by) implied_.push_back(id);
    for (const NodeId input : (*this)[id].inputs()) {
      consumer_[input] = consumer_[input] == kNoConsumer ? id : kManyConsumers;
    }
  }
}

std::optional<NodeId> State::Find(const ActivityPtr& activity) const {
  const auto found = std::ranges::find(workflow().nodes, activity, &Node::activity);
  if (found == workflow().nodes.end()) return std::nullopt;
  return static_cast<NodeId>(found - workflow().nodes.begin());
}

std::optional<NodeId> State::OnlyConsumer(NodeId id) const {
  return consumer_[id] < kManyConsumers ? std::optional(consumer_[id]) : std::nullopt;
}

const ColumnSet& State::outputs(NodeId id) const {
  if (!outputs_) {
    outputs_ = std::make_shared<std::vector<ColumnSet>>(OutputColumns(workflow()));
    for (const ColumnSet& columns : *outputs_) space_->work += static_cast<int64_t>(columns.size()) / kColumnsPerWork;
  }
  return (*outputs_)[id];
}

const ColumnSet& State::wanted(NodeId id) const {
  if (!wanted_) {
    outputs(id);
    wanted_ = std::make_shared<std::vector<ColumnSet>>(WantedColumns(workflow(), *outputs_));
  }
  return (*wanted_)[id];
}

const NodeCost& State::costs(NodeId id) const {
  if (!costs_) {
    costs_ = std::make_shared<std::vector<NodeCost>>(CostNodes(*this));
    for (const NodeCost& node : *costs_) cost_ += node.cost + node.load_cost;
    ++space_->states_costed;
    space_->work += size();
  }
  return (*costs_)[id];
}

double State::cost() const {
  if (size() > 0) costs(0);
  return cost_;
}

uint64_t State::Signature() const {
  std::vector<uint64_t> hashes(size());
  uint64_t whole = 0;
  for (NodeId id = 0; id < size(); ++id) {
    const Profile& profile = ProfileOf(id);
    uint64_t hash = MixHash(MixHash(profile.first, profile.last), profile.implied_by.value_or(kNoConsumer));
    for (const NodeId input : (*this)[id].inputs()) hash = MixHash(hash, hashes[input]);
    hashes[id] = hash;
    whole += hash;
  }
  return whole;
}

}  // namespace sluice::optimizer
