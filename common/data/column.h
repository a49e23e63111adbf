// Columns and batches: what every reader, operator and writer passes along.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/data/buffer.h"
#include "common/data/text.h"
#include "common/data/type.h"

namespace sluice {

// Row numbers within a column or a batch.
using Rows = std::span<const uint32_t>;

// About the rows that a batch holds, so that a stage's working set stays in the L2 cache. Not a bound.
inline constexpr size_t kBatchRows = 2048;

// A flat run of values. Copies share memory, so only whoever made a column may write to it.
// The element under a NULL is arbitrary but safe to use: a Text can be read, and a ListEntry is in range.
struct Column {
  Type type;
  size_t size = 0;
  Buffer values;                 // `size` elements, as TypeKind gives them.
  Buffer validity;               // A byte a row: 1 for a value, 0 for NULL. Absent means no NULLs.
  std::vector<Column> children;  // A struct's fields (of `size` rows, and NULL where it is), or a list's elements.
  std::vector<Buffer> owners;    // Keep alive what long Texts point to.

  // With room for the values, not initialised; without validity or children.
  static Column Allocate(Type type, size_t size);
  static Column Nulls(const Type& type, size_t size);

  template <typename T>
  T* data() const {
    return values.data<T>();
  }
  // Null if there are no NULLs.
  const uint8_t* valid() const { return validity.data<uint8_t>(); }
  bool IsNull(size_t row) const { return validity && valid()[row] == 0; }
  // Adds the validity if it is absent.
  void SetNull(size_t row);

  // The given rows, in that order. Long texts and list elements are shared, not copied.
  Column Take(Rows rows) const;
  // Shares all memory.
  Column Slice(size_t offset, size_t count) const;
  // The memory that it keeps alive.
  size_t bytes() const;
};

struct Batch {
  size_t rows = 0;
  std::vector<Column> columns;

  Batch Take(Rows taken) const;
  Batch Slice(size_t offset, size_t count) const;
  size_t bytes() const;
};

// A value that could not be parsed, computed or stored. Its place in the result holds NULL.
struct RowError {
  uint32_t row = 0;
  std::string reason;  // "'2.75' is not an int"
};

// In any order. If a row stands twice, its first error counts.
using RowErrors = std::vector<RowError>;

// Calls `visit(T{})` with the C++ element of a storage that is not kStruct.
template <typename Visit>
decltype(auto) VisitStorage(Storage storage, Visit&& visit) {
  switch (storage) {
    case Storage::kByte:
      return visit(uint8_t{});
    case Storage::kInt32:
      return visit(int32_t{});
    case Storage::kInt64:
      return visit(int64_t{});
    case Storage::kInt128:
      return visit(Int128{});
    case Storage::kFloat:
      return visit(float{});
    case Storage::kDouble:
      return visit(double{});
    case Storage::kText:
      return visit(Text{});
    default:
      return visit(ListEntry{});
  }
}

}  // namespace sluice
