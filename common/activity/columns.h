// Column ids: the table that names them, sets of them, and maps from some to others.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/expr/expr.h"

namespace sluice {

// Every column of a workflow and of its rewrites. It only grows, so references into it stay valid.
class ColumnTable {
 public:
  const ColumnRef& Add(std::string name, Type type);
  const ColumnRef& operator[](ColumnId id) const { return columns_.at(id - 1); }
  Layout LayoutOf(std::span<const ColumnId> ids) const;

  // "a, b", and "a desc, b".
  std::string Names(std::span<const ColumnId> ids) const;
  std::string Names(std::span<const SortKey> keys) const;
  // About the bytes that these take in one row.
  double RowBytes(std::span<const ColumnId> ids) const;

  // As ScanColumn::keeps_type, for a source's column or, with a path, a field nested in it.
  void KeepType(ColumnId id, std::vector<uint32_t> path) { kept_types_.emplace(id, std::move(path)); }
  bool KeepsType(ColumnId id, const std::vector<uint32_t>& path) const { return kept_types_.contains({id, path}); }

 private:
  std::deque<ColumnRef> columns_;
  std::set<std::pair<ColumnId, std::vector<uint32_t>>> kept_types_;
};

// Ascending, without repeats and without 0.
using ColumnSet = std::vector<ColumnId>;

ColumnSet SetOf(std::vector<ColumnId> ids);
std::vector<ColumnId> IdsOf(std::span<const ColumnRef> columns);
std::vector<ColumnId> IdsOf(std::span<const SortKey> keys);
ColumnSet ColumnsOf(const AggregateCall& call);

bool Contains(const ColumnSet& set, ColumnId id);
bool Includes(const ColumnSet& whole, const ColumnSet& part);
ColumnSet Union(const ColumnSet& left, const ColumnSet& right);
ColumnSet Intersection(const ColumnSet& left, const ColumnSet& right);
ColumnSet Difference(const ColumnSet& left, const ColumnSet& right);

// In the order of first appearance.
std::vector<ColumnId> WithoutRepeats(std::span<const ColumnId> ids);

// Sort keys, the most significant first. A column stands at most once.
using Order = std::vector<SortKey>;

// `first`, with its ties broken by `second`.
Order Then(const Order& first, const Order& second);
Order Ascending(std::span<const ColumnId> ids);

// Replaces some columns by others of the same types, and leaves the rest.
struct ColumnMap {
  const ColumnTable& table;
  std::map<ColumnId, ColumnId> ids;

  ColumnId operator()(ColumnId id) const;
  ColumnRef operator()(const ColumnRef& column) const;
  SortKey operator()(SortKey key) const;
  ExprPtr operator()(const ExprPtr& expr) const;  // Null stays null.
  AggregateCall operator()(AggregateCall call) const;
  template <typename T>
  std::vector<T> operator()(std::vector<T> items) const {
    for (T& item : items) item = (*this)(item);
    return items;
  }
};

}  // namespace sluice
