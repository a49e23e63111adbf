#include "common/data/column.h"

namespace sluice {
namespace {

template <typename T>
Buffer Gather(const Buffer& from, Rows rows) {
  Buffer to(rows.size() * sizeof(T));
  const T* source = from.data<T>();
  T* target = to.data<T>();
  for (size_t i = 0; i < rows.size(); ++i) target[i] = source[rows[i]];
  return to;
}

}  // namespace

Column Column::Allocate(Type type, size_t size) {
  Buffer values(size * type.width());
  return {.type = std::move(type), .size = size, .values = std::move(values)};
}

Column Column::Nulls(const Type& type, size_t size) {
  Column column{type, size, Buffer::Filled(size * type.width(), 0), Buffer::Filled(size, 0)};
  for (const Field& field : type.fields()) {
    column.children.push_back(Nulls(field.type, type.is(TypeKind::kList) ? 0 : size));
  }
  return column;
}

void Column::SetNull(size_t row) {
  if (!validity) validity = Buffer::Filled(size, 1);
  validity.data<uint8_t>()[row] = 0;
}

Column Column::Take(Rows rows) const {
  Column taken{.type = type, .size = rows.size(), .owners = owners};
  if (validity) taken.validity = Gather<uint8_t>(validity, rows);
  if (type.is(TypeKind::kStruct)) {
    for (const Column& child : children) taken.children.push_back(child.Take(rows));
  } else {
    taken.values = VisitStorage(type.storage(), [&]<typename T>(T) { return Gather<T>(values, rows); });
    taken.children = children;
  }
  return taken;
}

Column Column::Slice(size_t offset, size_t count) const {
  Column slice = *this;
  slice.size = count;
  if (validity) slice.validity = validity.Slice(offset, count);
  if (type.is(TypeKind::kStruct)) {
    for (Column& child : slice.children) child = child.Slice(offset, count);
  } else {
    slice.values = values.Slice(offset * type.width(), count * type.width());
  }
  return slice;
}

size_t Column::bytes() const {
  size_t total = values.size() + validity.size();
  for (const Column& child : children) total += child.bytes();
  for (const Buffer& owner : owners) total += owner.size();
  return total;
}

Batch Batch::Take(Rows taken) const {
  Batch batch{.rows = taken.size()};
  batch.columns.reserve(columns.size());
  for (const Column& column : columns) batch.columns.push_back(column.Take(taken));
  return batch;
}

Batch Batch::Slice(size_t offset, size_t count) const {
  Batch batch{.rows = count};
  batch.columns.reserve(columns.size());
  for (const Column& column : columns) batch.columns.push_back(column.Slice(offset, count));
  return batch;
}

size_t Batch::bytes() const {
  size_t total = 0;
  for (const Column& column : columns) total += column.bytes();
  return total;
}

}  // namespace sluice
