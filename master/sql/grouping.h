// The aggregation of one SELECT: its keys, its grouping sets and its aggregate calls.
#pragma once

#include <set>
#include <vector>

#include "master/sql/query_binder.h"

namespace sluice::sql {

// Keys, calls and groupings are added first, and each gets a slot; after Run, a slot gives its column.
class Grouping {
 public:
  using Slot = size_t;

  // Both outlive this.
  Grouping(Draft& draft, Relation& relation) : draft_(draft), relation_(relation) {}

  Slot AddKey(const ExprPtr& value);
  Slot AddCall(const BoundAggregate& aggregate);
  // grouping(a, b): a bit for each of the keys that a row's set leaves out.
  Slot AddGrouping(std::vector<Slot> keys);
  void AddSet(std::set<Slot> keys) { sets_.push_back(std::move(keys)); }

  std::optional<Slot> FindKey(const Expr& value) const;
  bool has_computed_key() const;

  // `outer_keys` are in every set. A set without other keys has a row for each row of `domain`, if there is one.
  void Run(const std::set<Slot>& outer_keys, const std::optional<Relation>& domain);
  const ColumnRef& ColumnOf(Slot slot) const { return results_[slot]; }

  // What an expression over the calls' results is for no rows at all; null if it reads any other column.
  ExprPtr OverNoRows(const ExprPtr& value) const;
  // The results that are NULL for no rows.
  ColumnSet NullOverNoRows() const;

 private:
  struct Entry {
    ExprPtr key;       // As written, for a key,
    ColumnRef column;  // and as computed.
    std::optional<AggregateCall> call;
    std::vector<Slot> grouping;
  };

  Relation Aggregated(const std::set<Slot>& set, const std::set<Slot>& outer_keys,
                      const std::optional<Relation>& domain);

  Draft& draft_;
  Relation& relation_;
  std::vector<Entry> entries_;
  std::vector<std::set<Slot>> sets_;
  Layout results_;
};

}  // namespace sluice::sql
