#include "common/data/column_builder.h"

#include <algorithm>
#include <limits>

#include "common/base/error.h"

namespace sluice {
namespace {

uint32_t ListOffset(size_t offset) {
  if (offset > std::numeric_limits<uint32_t>::max()) {
    Throw(ErrorKind::kFailed, "the lists of one batch hold more than 4 billion elements");
  }
  return static_cast<uint32_t>(offset);
}

}  // namespace

ColumnBuilder::ColumnBuilder(Type type) : type_(std::move(type)), width_(type_.width()) {
  for (const Field& field : type_.fields()) children_.emplace_back(field.type);
}

void ColumnBuilder::Grow(size_t rows) { Reserve(std::max({rows, capacity_ * 2, size_t{16}})); }

void ColumnBuilder::Reserve(size_t rows) {
  if (rows <= capacity_) return;
  values_.Reallocate(rows * width_, size_ * width_);
  if (validity_) {
    validity_.Reallocate(rows, size_);
    std::memset(validity_.data() + size_, 1, rows - size_);
  }
  capacity_ = rows;
}

uint8_t* ColumnBuilder::MutableValidity() {
  if (!validity_) validity_ = Buffer::Filled(capacity_, 1);
  return validity_.data<uint8_t>();
}

uint32_t ColumnBuilder::ListEnd() const {
  return size_ == 0 ? 0 : data<ListEntry>()[size_ - 1].offset + data<ListEntry>()[size_ - 1].size;
}

void ColumnBuilder::AppendNull() {
  if (type_.is(TypeKind::kList)) {
    Append(ListEntry{ListEnd(), 0});
  } else {
    std::memset(Extend(1), 0, width_);
    for (ColumnBuilder& child : children_) child.AppendNull();
  }
  MutableValidity()[size_ - 1] = 0;
}

void ColumnBuilder::CloseNested() {
  if (type_.is(TypeKind::kList)) {
    Append(ListEntry{ListEnd(), ListOffset(children_[0].size()) - ListEnd()});
  } else {
    Extend(1);
  }
}

void ColumnBuilder::Truncate(size_t rows) {
  if (validity_) std::memset(validity_.data() + rows, 1, size_ - rows);
  size_ = rows;
  for (ColumnBuilder& child : children_) child.Truncate(type_.is(TypeKind::kList) ? ListEnd() : rows);
}

void ColumnBuilder::AppendAll(const Column& from) {
  if (from.size == 0) return;
  const size_t first = size_;
  char* to = Extend(from.size);
  if (from.validity) std::memcpy(MutableValidity() + first, from.valid(), from.size);
  if (type_.is(TypeKind::kStruct)) {
    for (size_t i = 0; i < children_.size(); ++i) children_[i].AppendAll(from.children[i]);
    return;
  }
  std::memcpy(to, from.values.data(), from.size * width_);
  OwnFrom(first, from);
}

void ColumnBuilder::AppendRows(const Column& from, Rows rows) {
  if (rows.empty()) return;
  const size_t first = size_;
  char* to = Extend(rows.size());
  if (const uint8_t* source = from.valid()) {
    uint8_t* target = MutableValidity() + first;
    for (size_t i = 0; i < rows.size(); ++i) target[i] = source[rows[i]];
  }
  if (type_.is(TypeKind::kStruct)) {
    for (size_t i = 0; i < children_.size(); ++i) children_[i].AppendRows(from.children[i], rows);
    return;
  }
  VisitStorage(type_.storage(), [&]<typename T>(T) {
    const T* source = from.data<T>();
    for (size_t i = 0; i < rows.size(); ++i) reinterpret_cast<T*>(to)[i] = source[rows[i]];
  });
  OwnFrom(first, from);
}

void ColumnBuilder::OwnFrom(size_t first, const Column& from) {
  if (type_.storage() == Storage::kText) {
    for (Text& text : std::span(data<Text>() + first, size_ - first)) {
      if (!text.is_inline()) text = arena_.Copy(text.view());
    }
  } else if (type_.is(TypeKind::kList)) {
    std::vector<uint32_t> elements;
    for (ListEntry& entry : std::span(data<ListEntry>() + first, size_ - first)) {
      for (uint32_t i = 0; i < entry.size; ++i) elements.push_back(entry.offset + i);
      entry.offset = ListOffset(children_[0].size() + elements.size()) - entry.size;
    }
    children_[0].AppendRows(from.children[0], elements);
  }
}

size_t ColumnBuilder::bytes() const {
  size_t total = values_.size() + validity_.size() + arena_.bytes();
  for (const ColumnBuilder& child : children_) total += child.bytes();
  return total;
}

Column ColumnBuilder::View() const {
  Column column{.type = type_, .size = size_, .values = values_, .validity = validity_, .owners = arena_.blocks()};
  for (const ColumnBuilder& child : children_) column.children.push_back(child.View());
  return column;
}

Column ColumnBuilder::Finish() {
  Column column = View();
  *this = ColumnBuilder(type_);
  return column;
}

}  // namespace sluice
