// Ways to pick from batches and to gather them, which all operators share.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "common/data/column_builder.h"
#include "common/expr/expr.h"

namespace sluice::exec {

// Indexes into a batch's columns.
using Places = std::vector<size_t>;

// Columns that the plan does not know take their ids from the top.
inline constexpr ColumnId kBlockRowId = UINT32_MAX;
inline constexpr ColumnId kProbeSequenceId = UINT32_MAX - 1;
inline constexpr ColumnId kBuildSequenceId = UINT32_MAX - 2;

bool HasColumn(const Layout& layout, ColumnId id);
Places PlacesOf(const Layout& layout, std::span<const ColumnId> ids);
Places PlacesOf(const Layout& layout, const Layout& wanted);
Places ConsecutivePlaces(size_t first, size_t count);
// The index of `place` in `places`, to which it is added if it is not there.
size_t PlaceIn(Places& places, size_t place);

std::vector<Type> TypesAt(const Layout& layout, const Places& places);

// Shares the columns' memory.
Batch Project(const Batch& batch, const Places& places);
// Takes ascending rows, and copies nothing if they are all of them.
Batch KeepRows(Batch batch, Rows rows);

Batch WithoutErrors(Batch batch, const RowErrors& errors);

// 0, 1, 2, ... Valid for as long as the thread lives.
Rows AllRows(size_t count);
std::vector<uint32_t> RowsWithout(size_t count, const RowErrors& errors);
// Leaves in `errors` one for each row that is not in `reported`, and adds those to `reported`.
void DropReported(RowErrors& errors, RowErrors& reported);

template <typename Predicate>
std::vector<uint32_t> RowsWhere(size_t count, Predicate keeps) {
  std::vector<uint32_t> rows(count);
  size_t kept = 0;
  for (uint32_t row = 0; row < count; ++row) {
    rows[kept] = row;
    kept += keeps(row) ? 1 : 0;
  }
  rows.resize(kept);
  return rows;
}

template <typename T>
Column ColumnOf(const Type& type, std::span<const T> values) {
  Column column = Column::Allocate(type, values.size());
  std::copy(values.begin(), values.end(), column.data<T>());
  return column;
}

// Adds a bigint column that counts on from `next`, by which an order that spilling loses is restored.
Batch WithSequence(Batch batch, int64_t& next);

// The builder's rows, in a form that is cheap to take from however many blocks its texts fill.
Column FinishBundled(ColumnBuilder& builder);

// Gathers rows into a batch that owns its bytes. It learns the types from the first rows.
class BatchBuilder {
 public:
  void Append(const Batch& batch);
  void Append(const Batch& batch, Rows rows);
  void Reserve(size_t rows);

  size_t rows() const { return rows_; }
  size_t bytes() const;
  // The builder starts again.
  Batch Finish();

 private:
  void LearnTypes(const Batch& batch);

  std::vector<ColumnBuilder> columns_;
  size_t rows_ = 0;
};

}  // namespace sluice::exec
