#include "common/expr/columns.h"

#include <numeric>

#include "common/data/column_builder.h"

namespace sluice::expr {
namespace {

// The rows ascend, and there is at least one.
template <typename T>
void Scatter(const T* __restrict from, Rows rows, T* __restrict to) {
  if (rows.back() + 1 == rows.size()) {
    std::memcpy(to, from, rows.size() * sizeof(T));
    return;
  }
  for (size_t i = 0; i < rows.size(); ++i) to[rows[i]] = from[i];
}

Column AssembleNested(const Type& type, size_t rows, std::span<const Piece> pieces) {
  ColumnBuilder all(type);
  std::vector<uint32_t> places(rows);
  for (const Piece& piece : pieces) {
    for (size_t i = 0; i < piece.rows.size(); ++i) places[piece.rows[i]] = all.size() + i;
    all.AppendAll(piece.values);
  }
  return all.Finish().Take(places);
}

}  // namespace

Buffer CommonValidity(std::span<const Column> columns, size_t rows) {
  Buffer common;
  for (const Column& column : columns) {
    if (!column.validity || column.validity == common) continue;
    if (!common) {
      common = column.validity;
      continue;
    }
    Buffer both(rows);
    const uint8_t* left = common.data<uint8_t>();
    const uint8_t* right = column.valid();
    uint8_t* __restrict out = both.data<uint8_t>();
    for (size_t row = 0; row < rows; ++row) out[row] = left[row] & right[row];
    common = std::move(both);
  }
  return common;
}

void NullOut(Column& column, Rows rows) {
  if (rows.empty()) return;
  if (column.validity) column.validity.Reallocate(column.size, column.size);
  for (const uint32_t row : rows) column.SetNull(row);
  if (!column.type.is(TypeKind::kStruct)) return;
  for (Column& child : column.children) NullOut(child, rows);
}

void NullOut(Column& column, std::span<const RowError> errors) {
  std::vector<uint32_t> rows;
  rows.reserve(errors.size());
  for (const RowError& error : errors) rows.push_back(error.row);
  NullOut(column, rows);
}

std::vector<uint32_t> AllRows(size_t count) {
  std::vector<uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Column Assemble(const Type& type, size_t rows, std::span<const Piece> pieces) {
  if (pieces.size() == 1) return pieces[0].values;
  if (type.is_nested()) return AssembleNested(type, rows, pieces);
  Column result = Column::Allocate(type, rows);
  for (const Piece& piece : pieces) {
    VisitStorage(type.storage(), [&]<typename T>(T) { Scatter(piece.values.data<T>(), piece.rows, result.data<T>()); });
    result.owners.insert(result.owners.end(), piece.values.owners.begin(), piece.values.owners.end());
    if (piece.values.validity && !result.validity) result.validity = Buffer::Filled(rows, 1);
    if (!result.validity) continue;
    const Buffer validity = piece.values.validity ? piece.values.validity : Buffer::Filled(piece.rows.size(), 1);
    Scatter(validity.data<uint8_t>(), piece.rows, result.validity.data<uint8_t>());
  }
  return result;
}

FlatList::FlatList(const Column& lists) : shape(Column::Allocate(lists.type, lists.size)) {
  shape.validity = lists.validity;
  std::vector<uint32_t> places;
  for (uint32_t row = 0; row < lists.size; ++row) {
    const ListEntry entry = lists.IsNull(row) ? ListEntry{} : lists.data<ListEntry>()[row];
    shape.data<ListEntry>()[row] = {static_cast<uint32_t>(places.size()), entry.size};
    for (uint32_t i = 0; i < entry.size; ++i) places.push_back(entry.offset + i);
    parents.resize(places.size(), row);
  }
  elements = lists.children[0].Take(places);
}

Column FlatList::With(const Type& type, Column new_elements, RowErrors element_errors, RowErrors& errors) const {
  for (RowError& error : element_errors) errors.push_back({parents[error.row], std::move(error.reason)});
  return {type, shape.size, shape.values, shape.validity, {std::move(new_elements)}};
}

}  // namespace sluice::expr
