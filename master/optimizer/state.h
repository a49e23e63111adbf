// The search space, and one workflow in it with its cost.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "common/data/hash.h"
#include "master/optimizer/optimizer.h"

namespace sluice::optimizer {

// What is known of an activity wherever it stands. Its copies inherit it.
struct Profile {
  // The nodes as written that it stands for lie between these. Their order says what guarded what.
  NodeId first = 0;
  NodeId last = 0;
  double share = 1;  // As in Shares.
  // Set on a filter that was copied to the other side of a join, where it only drops rows that would not match.
  std::optional<NodeId> implied_by;
};

// What all the states of one search share.
class Space {
 public:
  Space(const Workflow& written, const Shares& shares);

  const Profile& ProfileOf(const Activity& activity) const { return profiles_.at(&activity).second; }
  ActivityPtr Admit(ActivityPtr activity, const Profile& profile);

  // Whether a bad row leaves the stream, rather than failing the run.
  bool keeps_rejects() const { return keeps_rejects_; }

  // Counts of the effort so far, which stand in for a clock.
  int64_t states_costed = 0;
  int64_t work = 0;
  // What one phase may add to that, so that planning time grows with the workflow's size alone.
  const int64_t work_allowed;

 private:
  std::unordered_map<const Activity*, std::pair<ActivityPtr, Profile>> profiles_;
  bool keeps_rejects_;
};

// One transition, on the way to a state. It is put into words only if that state wins.
struct Move {
  std::string_view kind;
  std::string_view sentence;  // A format with places for the subject and the object.
  Node subject;
  Node object;
  std::shared_ptr<const Move> previous;
};

// A workflow being changed. Its nodes need not be in order.
struct Rewrite {
  Workflow workflow;
  std::shared_ptr<const Move> history;
  std::vector<NodeId> removed;

  Node& operator[](NodeId id) { return workflow.nodes[id]; }
  NodeId Add(Node node);
  // Makes every consumer of `from` read `to`.
  void Redirect(NodeId from, NodeId to);
  // Takes out a run of neighbours, whose consumers then read what it read.
  void Remove(std::span<const NodeId> run);
  void Log(std::string_view kind, std::string_view sentence, const Node& subject, const Node& object);
};

struct NodeCost {
  double rows = 0;
  double cost = 0;       // Of the activity itself.
  double load_cost = 0;  // Of converting the source's columns that it is the first to need.
  ColumnSet unloaded;    // The wanted columns of its source that are still not converted after it.
};

// Immutable, but for what it works out on first use.
class State {
 public:
  State(Space& space, Rewrite rewrite);

  Space& space() const { return *space_; }
  const Workflow& workflow() const { return rewrite_.workflow; }
  const Node& operator[](NodeId id) const { return workflow().nodes[id]; }
  NodeId size() const { return static_cast<NodeId>(workflow().nodes.size()); }
  const Profile& ProfileOf(NodeId id) const { return *profiles_[id]; }
  std::optional<NodeId> Find(const ActivityPtr& activity) const;
  // A copy to change.
  Rewrite rewrite() const { return rewrite_; }

  // The one node that reads it, if there is exactly one.
  std::optional<NodeId> OnlyConsumer(NodeId id) const;
  // The filters that are implied by a join.
  const std::vector<NodeId>& implied() const { return implied_; }
  const ColumnSet& outputs(NodeId id) const;
  const ColumnSet& wanted(NodeId id) const;
  const NodeCost& costs(NodeId id) const;
  double cost() const;
  // By more than rounding could explain.
  bool CheaperThan(const State& other) const { return cost() < other.cost() * (1 - 1e-9); }

  // The same for two states that have the same activities in the same places, whatever their column ids.
  uint64_t Signature() const;

 private:
  static constexpr NodeId kNoConsumer = UINT32_MAX;
  static constexpr NodeId kManyConsumers = UINT32_MAX - 1;

  Space* space_;
  Rewrite rewrite_;
  std::vector<NodeId> consumer_;
  std::vector<NodeId> implied_;
  std::vector<const Profile*> profiles_;
  mutable std::shared_ptr<const std::vector<ColumnSet>> outputs_;
  mutable std::shared_ptr<const std::vector<ColumnSet>> wanted_;
  mutable std::shared_ptr<const std::vector<NodeCost>> costs_;
  mutable double cost_ = 0;
};

inline uint64_t MixHash(uint64_t seed, uint64_t value) { return MixBits(MixBits(seed) + value); }

}  // namespace sluice::optimizer
