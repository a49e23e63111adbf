// How a field lies in a Parquet file: a tree whose leaves are the stored columns, and the levels that nest them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/connector/typed/fixed_width.h"
#include "common/data/column.h"

namespace sluice::parquet_io {

// The numbers are the format's.
enum class Physical : uint8_t { kBool, kInt32, kInt64, kInt96, kFloat, kDouble, kBytes, kFixedBytes };

// One stored column.
struct Leaf {
  size_t index = 0;  // In each row group.
  std::vector<std::string> path;
  Type type;
  Physical physical = Physical::kBool;
  FixedLayout layout;  // Not for kBool, and for kBytes only the form.
  uint8_t max_definition = 0;
  uint8_t max_repetition = 0;
};

struct Shape {
  Type type;
  bool nullable = true;
  uint8_t definition = 0;       // From this level on it is not NULL and, if a list, not empty.
  uint8_t repetition = 0;       // For a list, the level that continues it.
  uint8_t slot_definition = 0;  // Below this level a list above it is NULL or empty, so that it has no row.
  std::vector<Shape> children;  // As the type's fields.
  Leaf leaf;                    // Where there are no children.
};

// In the order of the file.
std::vector<const Leaf*> LeavesOf(std::span<const Shape> shapes);

// Some rows of one leaf. A slot is a value, a NULL or an empty list.
struct LeafRows {
  size_t slots = 0;
  Buffer definitions;  // A byte a slot. Absent if all are the leaf's greatest.
  Buffer repetitions;  // A byte a slot. Absent outside lists.
  Column values;       // Of the slots with the greatest definition.
};

// Appends the rows of each leaf. Their values have no NULLs.
void Shred(const Shape& shape, const Column& column, std::vector<LeafRows>& leaves);

// The reverse. Throws if the leaves do not agree.
Column Assemble(const Shape& shape, std::span<const LeafRows> leaves);

}  // namespace sluice::parquet_io
