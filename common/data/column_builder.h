// Grows a column that owns all its bytes, for readers and for operators that keep rows beyond one batch.
#pragma once

#include "common/data/column.h"

namespace sluice {

class ColumnBuilder {
 public:
  explicit ColumnBuilder(Type type);

  // T is the type's element, and not Text.
  template <typename T>
  void Append(T value) {
    *reinterpret_cast<T*>(Extend(1)) = value;
  }
  void AppendText(std::string_view text) { Append(arena_.Copy(text)); }
  void AppendNull();
  // Ends a list whose elements were appended to child(0), or a struct with one value appended to each child.
  void CloseNested();

  // Deep copies from a column of the same type.
  void AppendAll(const Column& from);
  void AppendRows(const Column& from, Rows rows);

  void Reserve(size_t rows);
  // Forgets the rows from `rows` on, with any nested value left open.
  void Truncate(size_t rows);

  ColumnBuilder& child(size_t index) { return children_[index]; }
  const Type& type() const { return type_; }
  size_t size() const { return size_; }
  size_t bytes() const;

  // The rows so far, for lookups while building. The pointers hold until the next append.
  template <typename T>
  T* data() const {
    return values_.data<T>();
  }
  const uint8_t* valid() const { return validity_.data<uint8_t>(); }
  // The rows so far, sharing memory.
  Column View() const;
  // The rows so far; the builder starts again.
  Column Finish();

 private:
  // Adds `count` rows that are not NULL, and returns their elements to be filled.
  char* Extend(size_t count) {
    if (size_ + count > capacity_) Grow(size_ + count);
    size_ += count;
    return values_.data() + (size_ - count) * width_;
  }
  void Grow(size_t rows);
  uint8_t* MutableValidity();
  // Replaces what the rows from `first` on share with `from` by copies.
  void OwnFrom(size_t first, const Column& from);
  uint32_t ListEnd() const;

  Type type_;
  size_t width_;
  size_t size_ = 0;
  size_t capacity_ = 0;
  Buffer values_;
  Buffer validity_;  // Once present, 1 from size_ up to capacity_.
  Arena arena_;
  std::vector<ColumnBuilder> children_;
};

}  // namespace sluice
