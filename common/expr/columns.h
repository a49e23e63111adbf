// Small operations on columns that kernels share.
#pragma once

#include <span>
#include <vector>

#include "common/data/column.h"

namespace sluice::expr {

// Of the rows where no column is NULL. Absent if that is all of them.
Buffer CommonValidity(std::span<const Column> columns, size_t rows);

// Makes rows NULL without writing to memory that the column shares.
void NullOut(Column& column, Rows rows);
void NullOut(Column& column, std::span<const RowError> errors);

// Rows 0 to count - 1.
std::vector<uint32_t> AllRows(size_t count);

// The values that some rows of a result get.
struct Piece {
  Column values;
  std::vector<uint32_t> rows;
};
// Each of the `rows` rows is in a piece. It may be NULL in earlier pieces too, and then the last one counts.
Column Assemble(const Type& type, size_t rows, std::span<const Piece> pieces);

// A list column whose elements are exactly those of its rows, in order.
struct FlatList {
  explicit FlatList(const Column& lists);

  // The list again, with other elements. Their errors are given to the rows that they belong to.
  Column With(const Type& type, Column new_elements, RowErrors element_errors, RowErrors& errors) const;

  Column shape;  // Without its elements.
  Column elements;
  std::vector<uint32_t> parents;  // The row of each element.
};

}  // namespace sluice::expr
