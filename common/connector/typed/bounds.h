// Decides from a row group's statistics that a filter can keep none of its rows.
#pragma once

#include <functional>
#include <optional>

#include "common/data/column.h"
#include "common/expr/expr.h"

namespace sluice {

// What a column may hold. The default says nothing.
struct ColumnBounds {
  bool has_nulls = true;
  bool has_values = true;
  // One row each. They say nothing about NaN, which writers leave out and which is above every number here.
  std::optional<Column> least;
  std::optional<Column> greatest;
};

// False only if the filter is true for no row within the bounds.
bool MayMatch(const Expr& filter, const std::function<ColumnBounds(ColumnId)>& bounds_of);

// Whether every value of one type is also a value of the other, and keeps its order there.
bool WidensExactly(const Type& from, const Type& to);

}  // namespace sluice
