// Binds a FROM clause: its tables, the names that they bring, and their joins.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "master/sql/query_binder.h"

namespace sluice::sql {

// A column that * gives. It is computed where a full join merges two by USING.
struct StarColumn {
  std::string name;
  ExprPtr value;
};

struct From {
  std::optional<JoinTree> tree;
  Scope tables;
  std::vector<StarColumn> star;
  std::vector<std::string> merged;  // The names that USING has made one column of.

  // Null if the name is unknown. Throws if it is ambiguous.
  ExprPtr Find(const Syntax& name) const;
  std::vector<StarColumn> StarOf(const Name& table) const;
};

// Without a clause there is one row. The tree holds the domain of `outer`, if it has one.
From BindFrom(QueryBinder& binder, const TableSyntax* clause, const Correlation* outer);

// Whether `test` holds for the node or one below it. Does not look into subqueries.
bool AnyNode(const Syntax& syntax, const std::function<bool(const Syntax&)>& test);
bool HasSubquery(const Syntax& syntax);
// The operands of nested ANDs; none for null.
std::vector<SyntaxPtr> ConjunctsOf(const SyntaxPtr& condition);

}  // namespace sluice::sql
