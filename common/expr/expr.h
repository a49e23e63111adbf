// A bound, typed expression. Immutable, so trees share their parts.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "common/data/type.h"
#include "common/data/value.h"

namespace sluice {

// Names one column for a whole workflow, from 1. Replacing a column's values makes a new id.
using ColumnId = uint32_t;

struct ColumnRef {
  ColumnId id = 0;
  std::string name;  // For messages and targets; never identifies the column.
  Type type;

  static auto Fields(auto& self) { return std::tie(self.id, self.name, self.type); }
};

// The columns of a batch, in order.
using Layout = std::vector<ColumnRef>;

// The place of a column that the layout must hold.
size_t IndexOf(const Layout& layout, ColumnId id);

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

struct Expr {
  enum class Kind : uint8_t { kColumn, kLiteral, kCall };

  Kind kind = Kind::kLiteral;
  Type type;
  ColumnId column = 0;
  // A column's name, or a function's. Operators and special forms are functions too: "=", "<>", "<", "<=", ">", ">=",
  // "and", "or", "not", "is_null", "is_not_null", "in", "case", "coalesce", "cast", "try_cast", "struct_extract".
  std::string name;
  Value literal;
  std::vector<ExprPtr> arguments;  // With every implicit cast spelled out.

  static auto Fields(auto& self) {
    return std::tie(self.kind, self.type, self.column, self.name, self.literal, self.arguments);
  }
};

struct SortKey {
  ColumnId column = 0;
  bool descending = false;
  bool nulls_first = false;

  bool operator==(const SortKey&) const = default;
  static auto Fields(auto& self) { return std::tie(self.column, self.descending, self.nulls_first); }
};

// One aggregate function over a group's rows. Arguments, filter and order are columns that were computed before.
struct AggregateCall {
  std::string function;  // "count" without arguments is count(*).
  std::vector<ColumnId> arguments;
  std::vector<Value> constants;  // A separator or a quantile.
  bool distinct = false;
  ColumnId filter = 0;         // Rows count only where it is true; 0 for all rows.
  std::vector<SortKey> order;  // For the functions that depend on order: first, last, list, string_agg.
  ColumnRef result;

  static auto Fields(auto& self) {
    return std::tie(self.function, self.arguments, self.constants, self.distinct, self.filter, self.order, self.result);
  }
};

ExprPtr MakeColumn(const ColumnRef& column);
ExprPtr MakeLiteral(Value value);

// The columns that it reads, ascending and without repeats.
std::vector<ColumnId> ColumnsOf(const Expr& expr);

// Replaces each column for which `replacement` returns an expression, which must have the column's type.
ExprPtr Substitute(const ExprPtr& expr, const std::function<ExprPtr(ColumnId)>& replacement);

// The same tree over the same column ids.
bool SameExpr(const Expr& left, const Expr& right);

// The operands of nested ANDs, from left to right.
std::vector<ExprPtr> Conjuncts(const ExprPtr& expr);

// What a rewrite may assume. Each errs on the safe side.
struct ExprTraits {
  bool can_fail = false;
  bool deterministic = true;
  bool null_in_null_out = false;  // NULL when all the columns that it reads are NULL, and it reads at least one.
  bool injective = false;         // Of its one column: different values give different results.
  double cost = 0;                // About the nanoseconds that a row takes.
};
ExprTraits TraitsOf(const Expr& expr);

// SQL that parses back to the same meaning.
std::string ToSql(const Expr& expr);

}  // namespace sluice
