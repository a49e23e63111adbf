// Subqueries in expressions, as joins: scalar ones, EXISTS, IN and ANY.
#pragma once

#include <functional>

#include "master/sql/query_binder.h"

namespace sluice::sql {

// The query in which a subquery stands.
struct SubqueryHost {
  QueryBinder& binder;
  Relation& relation;  // Keeps its rows and their order.
  const Scope& scope;
  std::function<ExprPtr(const Syntax&)> resolve;  // As in Correlation.
};

// Joins what it takes to compute the subquery, and returns its value.
ExprPtr AddSubqueryValue(const SubqueryHost& host, const Syntax& subquery);

// If the condition is just EXISTS, NOT EXISTS or IN: keeps the rows that meet it, by one join, and returns true.
bool TryAddSubqueryFilter(const SubqueryHost& host, const Syntax& condition);

}  // namespace sluice::sql
