#include "common/activity/columns.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr double kTextBodyBytes = 8;
constexpr double kListElements = 4;

double ValueBytes(const Type& type) {
  auto bytes = static_cast<double>(type.width());
  if (type.storage() == Storage::kText) return bytes + kTextBodyBytes;
  const double repeats = type.is(TypeKind::kList) ? kListElements : 1;
  for (const Field& field : type.fields()) bytes += repeats * ValueBytes(field.type);
  return bytes;
}

}  // namespace

const ColumnRef& ColumnTable::Add(std::string name, Type type) {
  return columns_.emplace_back(static_cast<ColumnId>(columns_.size() + 1), std::move(name), std::move(type));
}

Layout ColumnTable::LayoutOf(std::span<const ColumnId> ids) const {
  Layout layout;
  layout.reserve(ids.size());
  for (const ColumnId id : ids) layout.push_back((*this)[id]);
  return layout;
}

std::string ColumnTable::Names(std::span<const ColumnId> ids) const { return Names(Ascending(ids)); }

std::string ColumnTable::Names(std::span<const SortKey> keys) const {
  std::vector<std::string> names;
  for (const SortKey& key : keys) {
    names.push_back((*this)[key.column].name + (key.descending ? " desc" : "") +
                    (key.nulls_first ? " nulls first" : ""));
  }
  return Join(names);
}

double ColumnTable::RowBytes(std::span<const ColumnId> ids) const {
  double bytes = 1;
  for (const ColumnId id : ids) bytes += ValueBytes((*this)[id].type);
  return bytes;
}

ColumnSet SetOf(std::vector<ColumnId> ids) {
  std::erase(ids, 0);
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

std::vector<ColumnId> IdsOf(std::span<const ColumnRef> columns) {
  std::vector<ColumnId> ids;
  for (const ColumnRef& column : columns) ids.push_back(column.id);
  return ids;
}

std::vector<ColumnId> IdsOf(std::span<const SortKey> keys) {
  std::vector<ColumnId> ids;
  for (const SortKey& key : keys) ids.push_back(key.column);
  return ids;
}

ColumnSet ColumnsOf(const AggregateCall& call) {
  std::vector<ColumnId> ids = IdsOf(call.order);
  ids.insert(ids.end(), call.arguments.begin(), call.arguments.end());
  ids.push_back(call.filter);
  return SetOf(std::move(ids));
}

bool Contains(const ColumnSet& set, ColumnId id) { return std::binary_search(set.begin(), set.end(), id); }

bool Includes(const ColumnSet& whole, const ColumnSet& part) {
  return std::includes(whole.begin(), whole.end(), part.begin(), part.end());
}

ColumnSet Union(const ColumnSet& left, const ColumnSet& right) {
  ColumnSet result;
  result.reserve(left.size() + right.size());
  std::set_union(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(result));
  return result;
}

ColumnSet Intersection(const ColumnSet& left, const ColumnSet& right) {
  ColumnSet result;
  std::set_intersection(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(result));
  return result;
}

ColumnSet Difference(const ColumnSet& left, const ColumnSet& right) {
  ColumnSet result;
  std::set_difference(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(result));
  return result;
}

std::vector<ColumnId> WithoutRepeats(std::span<const ColumnId> ids) { return IdsOf(Then(Ascending(ids), {})); }

Order Then(const Order& first, const Order& second) {
  Order order;
  std::set<ColumnId> seen;
  for (const Order* part : {&first, &second}) {
    for (const SortKey& key : *part) {
      if (seen.insert(key.column).second) order.push_back(key);
    }
  }
  return order;
}

Order Ascending(std::span<const ColumnId> ids) {
  Order order;
  for (const ColumnId id : ids) order.push_back({.column = id});
  return order;
}

ColumnId ColumnMap::operator()(ColumnId id) const {
  const auto found = ids.find(id);
  return found == ids.end() ? id : found->second;
}

ColumnRef ColumnMap::operator()(const ColumnRef& column) const {
  return {(*this)(column.id), column.name, column.type};
}

SortKey ColumnMap::operator()(SortKey key) const {
  key.column = (*this)(key.column);
  return key;
}

ExprPtr ColumnMap::operator()(const ExprPtr& expr) const {
  if (expr == nullptr) return nullptr;
  return Substitute(expr, [this](ColumnId id) { return ids.contains(id) ? MakeColumn(table[ids.at(id)]) : nullptr; });
}

AggregateCall ColumnMap::operator()(AggregateCall call) const {
  call.arguments = (*this)(call.arguments);
  call.filter = (*this)(call.filter);
  call.order = (*this)(call.order);
  call.result = (*this)(call.result);
  return call;
}

}  // namespace sluice
