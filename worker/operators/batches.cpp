#include "worker/operators/batches.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>
#include <utility>

namespace sluice::exec {
namespace {

void BundleOwners(Column& column) {
  if (column.owners.size() > 1) column.owners = {Buffer::Bundle(std::move(column.owners))};
  for (Column& child : column.children) BundleOwners(child);
}

}  // namespace

bool HasColumn(const Layout& layout, ColumnId id) {
  return std::any_of(layout.begin(), layout.end(), [id](const ColumnRef& column) { return column.id == id; });
}

Places PlacesOf(const Layout& layout, std::span<const ColumnId> ids) {
  Places places;
  for (const ColumnId id : ids) places.push_back(IndexOf(layout, id));
  return places;
}

Places PlacesOf(const Layout& layout, const Layout& wanted) {
  Places places;
  for (const ColumnRef& column : wanted) places.push_back(IndexOf(layout, column.id));
  return places;
}

Places ConsecutivePlaces(size_t first, size_t count) {
  Places places(count);
  std::iota(places.begin(), places.end(), first);
  return places;
}

size_t PlaceIn(Places& places, size_t place) {
  const auto index = static_cast<size_t>(std::find(places.begin(), places.end(), place) - places.begin());
  if (index == places.size()) places.push_back(place);
  return index;
}

std::vector<Type> TypesAt(const Layout& layout, const Places& places) {
  std::vector<Type> types;
  for (const size_t place : places) types.push_back(layout[place].type);
  return types;
}

Batch Project(const Batch& batch, const Places& places) {
  Batch projected{.rows = batch.rows};
  projected.columns.reserve(places.size());
  for (const size_t place : places) projected.columns.push_back(batch.columns[place]);
  return projected;
}

Batch KeepRows(Batch batch, Rows rows) { return rows.size() == batch.rows ? std::move(batch) : batch.Take(rows); }

Batch WithoutErrors(Batch batch, const RowErrors& errors) {
  return errors.empty() ? std::move(batch) : batch.Take(RowsWithout(batch.rows, errors));
}

Rows AllRows(size_t count) {
  // The shorter lists stay, since callers may still hold them.
  thread_local std::vector<std::vector<uint32_t>> lists;
  if (lists.empty() || lists.back().size() < count) {
    std::vector<uint32_t>& rows = lists.emplace_back(std::bit_ceil(std::max(count, kBatchRows)));
    std::iota(rows.begin(), rows.end(), 0);
  }
  return {lists.back().data(), count};
}

std::vector<uint32_t> RowsWithout(size_t count, const RowErrors& errors) {
  std::vector<uint8_t> failed(count);
  for (const RowError& error : errors) failed[error.row] = 1;
  return RowsWhere(count, [&](uint32_t row) { return failed[row] == 0; });
}

void DropReported(RowErrors& errors, RowErrors& reported) {
  if (errors.empty()) return;
  std::set<uint32_t> rows;
  for (const RowError& error : reported) rows.insert(error.row);
  std::erase_if(errors, [&](const RowError& error) { return !rows.insert(error.row).second; });
  reported.insert(reported.end(), errors.begin(), errors.end());
}

Batch WithSequence(Batch batch, int64_t& next) {
  const Column& sequence = batch.columns.emplace_back(Column::Allocate(TypeKind::kBigint, batch.rows));
  std::iota(sequence.data<int64_t>(), sequence.data<int64_t>() + batch.rows, next);
  next += static_cast<int64_t>(batch.rows);
  return batch;
}

Column FinishBundled(ColumnBuilder& builder) {
  Column column = builder.Finish();
  BundleOwners(column);
  return column;
}

void BatchBuilder::LearnTypes(const Batch& batch) {
  if (!columns_.empty()) return;
  columns_.reserve(batch.columns.size());
  for (const Column& column : batch.columns) columns_.emplace_back(column.type);
}

void BatchBuilder::Append(const Batch& batch) {
  LearnTypes(batch);
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].AppendAll(batch.columns[i]);
  rows_ += batch.rows;
}

void BatchBuilder::Append(const Batch& batch, Rows rows) {
  LearnTypes(batch);
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].AppendRows(batch.columns[i], rows);
  rows_ += rows.size();
}

void BatchBuilder::Reserve(size_t rows) {
  for (ColumnBuilder& column : columns_) column.Reserve(rows);
}

size_t BatchBuilder::bytes() const {
  size_t total = 0;
  for (const ColumnBuilder& column : columns_) total += column.bytes();
  return total;
}

Batch BatchBuilder::Finish() {
  Batch batch{.rows = std::exchange(rows_, 0)};
  batch.columns.reserve(columns_.size());
  for (ColumnBuilder& column : columns_) batch.columns.push_back(FinishBundled(column));
  return batch;
}

}  // namespace sluice::exec
