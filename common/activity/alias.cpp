// Gives columns new ids, so that a dataset can be joined with another that comes from the same source,
// and so that nothing moves across a fence.

#include "common/activity/fence.h"

namespace sluice {
namespace {

class AliasActivity : public Activity {
 public:
  // From the old id to the new one.
  explicit AliasActivity(std::map<ColumnId, ColumnId> ids) : Activity("alias", 1), ids_(std::move(ids)) {
    for (const auto& [from, to] : ids_) {
      reads_[0].push_back(from);
      makes_.push_back(to);
    }
    makes_ = SetOf(std::move(makes_));
  }

  bool Passes(size_t /*input*/, ColumnId /*column*/) const override { return false; }
  ColumnSet ReadsFor(size_t /*input*/, const ColumnSet& wanted) const override {
    ColumnSet needed = reads();
    std::erase_if(needed, [&](ColumnId id) { return !Contains(wanted, ids_.at(id)); });
    return needed;
  }
  Estimate Estimated(const EstimateInput& input) const override { return {input.rows[0], 0}; }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    std::map<ColumnId, ColumnId> ids;
    for (const auto& [from, to] : ids_) ids[map(from)] = map(to);
    return std::make_shared<AliasActivity>(std::move(ids));
  }
  // Two aliases are never the same: each is there to differ.
  std::string Signature() const override { return SignatureOf(makes_); }
  std::string Describe(const ColumnTable& /*columns*/) const override { return "the same rows again"; }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.Rename(inputs[0], {plan.columns(), ids_});
  }

 private:
  std::map<ColumnId, ColumnId> ids_;
};

Relation Aliased(Draft& draft, const Relation& relation, const ColumnMap& map) {
  return {draft.Add(std::make_shared<AliasActivity>(map.ids), relation.node), map(relation.columns),
          map(relation.order), relation.promise};
}

}  // namespace

void AddFence(Draft& draft, Relation& relation) {
  ColumnMap map{draft.columns()};
  const auto renew = [&](ColumnId id, const std::string& name) {
    if (!map.ids.contains(id)) map.ids[id] = draft.NewColumn(name, map.table[id].type).id;
  };
  for (const ColumnRef& column : relation.columns) renew(column.id, column.name);
  for (const SortKey& key : relation.order) renew(key.column, "source order");
  relation = Aliased(draft, relation, map);
}

Relation Apart(Draft& draft, const Relation& left, Relation right) {
  if (Intersection(draft.OutputOf(left.node), draft.OutputOf(right.node)).empty()) return right;
  ColumnMap map{draft.columns()};
  for (const ColumnId id : Union(SetOf(IdsOf(right.columns)), SetOf(IdsOf(right.order)))) {
    map.ids[id] = draft.NewColumn(map.table[id].name, map.table[id].type).id;
  }
  return Aliased(draft, right, map);
}

}  // namespace sluice
