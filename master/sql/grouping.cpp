#include "master/sql/grouping.h"

#include <algorithm>

namespace sluice::sql {
namespace {

bool Counts(const AggregateCall& call) { return call.function == "count"; }

}  // namespace

Grouping::Slot Grouping::AddKey(const ExprPtr& value) {
  if (const std::optional<Slot> slot = FindKey(*value)) return *slot;
  entries_.push_back({.key = value, .column = AddValue(draft_, relation_, value)});
  return entries_.size() - 1;
}

Grouping::Slot Grouping::AddCall(const BoundAggregate& aggregate) {
  AggregateCall call = PrepareCall(draft_, relation_, aggregate);
  for (Slot slot = 0; slot < entries_.size(); ++slot) {
    if (entries_[slot].call && SignatureOf(*entries_[slot].call) == SignatureOf(call)) return slot;
  }
  entries_.push_back({.call = std::move(call)});
  return entries_.size() - 1;
}

Grouping::Slot Grouping::AddGrouping(std::vector<Slot> keys) {
  entries_.push_back({.grouping = std::move(keys)});
  return entries_.size() - 1;
}

std::optional<Grouping::Slot> Grouping::FindKey(const Expr& value) const {
  for (Slot slot = 0; slot < entries_.size(); ++slot) {
    if (entries_[slot].key && SameExpr(*entries_[slot].key, value)) return slot;
  }
  return std::nullopt;
}

bool Grouping::has_computed_key() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return entry.key && entry.key->kind != Expr::Kind::kColumn; });
}

void Grouping::Run(const std::set<Slot>& outer_keys, const std::optional<Relation>& domain) {
  if (sets_.empty()) sets_.emplace_back();
  std::vector<Relation> parts;
  for (const std::set<Slot>& set : sets_) parts.push_back(Aggregated(set, outer_keys, domain));
  relation_ = UnionOf(draft_, parts);
  results_ = relation_.columns;
}

// The rows of one set, with a column for each slot.
Relation Grouping::Aggregated(const std::set<Slot>& set, const std::set<Slot>& outer_keys,
                              const std::optional<Relation>& domain) {
  Layout keys;
  std::vector<AggregateCall> calls;
  std::vector<ExprPtr> values;
  const bool pads = set.empty() && domain;
  for (Slot slot = 0; slot < entries_.size(); ++slot) {
    const Entry& entry = entries_[slot];
    if (entry.call) {
      AggregateCall& call = calls.emplace_back(*entry.call);
      call.result = draft_.NewColumn(call.result.name, call.result.type);
      values.push_back(MakeColumn(call.result));
    } else if (!entry.key) {
      int64_t bits = 0;
      for (const Slot key : entry.grouping) bits = bits * 2 + (set.contains(key) ? 0 : 1);
      values.push_back(BigintLiteral(bits));
    } else if (set.contains(slot) || outer_keys.contains(slot)) {
      values.push_back(MakeColumn(keys.emplace_back(entry.column)));
    } else {
      values.push_back(MakeLiteral(Value::Null(entry.column.type)));
    }
  }
  Relation groups = relation_;
  // Rows need a column, though nothing may read it.
  if (keys.empty() && calls.empty()) calls.push_back(PrepareCall(draft_, groups, MakeAggregate("count", {})));
  AddAggregate(draft_, groups, keys, calls);
  if (pads) {
    const Relation found = Apart(draft_, *domain, groups);
    Conditions conditions;
    for (size_t place = 0; place < keys.size(); ++place) {
      conditions.push_back(
          MakeCall("is_not_distinct_from", {MakeColumn(keys[place]), MakeColumn(found.columns[place])}));
    }
    groups = *domain;
    AddJoinOn(draft_, groups, found, JoinKind::kLeft, conditions, "the groups");
    size_t place = keys.size();
    for (Slot slot = 0; slot < entries_.size(); ++slot) {
      if (!entries_[slot].call) continue;
      values[slot] = MakeColumn(found.columns[place++]);
      if (Counts(*entries_[slot].call)) values[slot] = MakeCall("coalesce", {values[slot], BigintLiteral(0)});
    }
  }
  groups.columns.clear();
  for (const ExprPtr& value : values) groups.columns.push_back(AddValue(draft_, groups, value));
  return groups;
}

ExprPtr Grouping::OverNoRows(const ExprPtr& value) const {
  const ExprPtr constant = Substitute(value, [this](ColumnId id) -> ExprPtr {
    for (Slot slot = 0; slot < entries_.size(); ++slot) {
      if (results_[slot].id != id || !entries_[slot].call) continue;
      return Counts(*entries_[slot].call) ? BigintLiteral(0) : MakeLiteral(Value::Null(results_[slot].type));
    }
    return nullptr;
  });
  return ColumnsOf(*constant).empty() ? constant : nullptr;
}

ColumnSet Grouping::NullOverNoRows() const {
  std::vector<ColumnId> ids;
  for (Slot slot = 0; slot < entries_.size(); ++slot) {
    if (entries_[slot].call && !Counts(*entries_[slot].call)) ids.push_back(results_[slot].id);
  }
  return SetOf(std::move(ids));
}

}  // namespace sluice::sql
