// What the parts of the binder share: the state of one statement, and what a subquery sees of the query around it.
//
// A subquery that names outer columns becomes a join, in one of two ways. If it names them only in its own WHERE, those
// conditions are lifted out of it and into the join. Otherwise it is given a domain: a table of the different values
// of those outer columns, which it joins, groups by and gives back as the join's keys.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "master/sql/catalog.h"
#include "master/sql/joins.h"

namespace sluice::sql {

struct Correlation {
  // Binds a name in the query around; null if there is none.
  std::function<ExprPtr(const Syntax&)> resolve;
  // Rows of that query that hold all values of these columns.
  std::function<Relation(const ColumnSet&)> rows_with;
  bool is_scalar = false;

  ColumnSet originals;
  std::optional<Relation> domain;  // Its columns are copies of the originals.
  bool may_lift = false;           // Whether the subquery is one SELECT without a domain.
  bool lifting = false;            // Whether a condition that can be lifted is being bound.

  // As `resolve`, in terms of the domain if there is one.
  ExprPtr Find(const Syntax& name) const;
  // Has the subquery bound again, with these columns in its domain.
  [[noreturn]] void NeedDomain(ColumnSet columns) const;
};

// The result of a query. For a correlated one, the results for all outer rows together.
struct BoundQuery {
  Relation relation;
  // A row belongs to the outer rows whose `outer_keys` equal its `keys`, and that meet the `conditions` with it.
  Layout keys;
  std::vector<ExprPtr> outer_keys;
  bool nulls_match = false;
  Conditions conditions;  // None in a scalar subquery.

  bool one_row_each = false;  // At most.
  ExprPtr value_without_row;  // Of a scalar subquery, if that is not NULL: count(*) over no rows is 0.

  Conditions JoinConditions() const;
};

class QueryBinder {
 public:
  explicit QueryBinder(Catalog& catalog) : catalog_(catalog), dataset_(catalog.draft().origin->dataset) {}

  Draft& draft() { return catalog_.draft(); }
  Variables& variables() { return catalog_.variables(); }
  // Makes new activities count under this clause.
  void SetClause(std::string_view clause, Location location);

  // `outer` is null for a query that can name no outer column.
  BoundQuery BindQuery(const Query& query, Correlation* outer);
  BoundQuery BindSubquery(const Query& query, Correlation outer);

  // These give rows that share no column with any in use, and mark theirs as in use.
  Relation Table(const TableSyntax& table);
  Relation Series(int64_t count);

  // Keeps later tables of this SELECT, and those of its subqueries, apart from the relation.
  void MarkInUse(const Relation& relation);

 private:
  BoundQuery BindSetOperation(const Query& query, Correlation* outer);
  Relation NamedTable(const TableSyntax& table);
  Relation ReadAgain(Relation relation);

  Catalog& catalog_;
  const std::string dataset_;
  std::vector<std::pair<std::string, Relation>> common_tables_;  // The innermost last.
  ColumnSet in_use_;
  std::set<NodeId> used_reads_;
};

// In select.cpp.
BoundQuery BindSelect(QueryBinder& binder, const Query& query, Correlation* outer);

// Gives the first columns the names, and a suffix to any column whose name an earlier one has.
void NameColumns(Layout& columns, std::span<const Name> names);

// Adds a column that numbers the rows of each key from 1, in the relation's order.
ExprPtr AddRowNumber(Draft& draft, Relation& relation, std::vector<ColumnId> keys);

ExprPtr BigintLiteral(int64_t number);

}  // namespace sluice::sql
