// Turns the joins and conditions of a FROM and a WHERE into activities: finds the keys, puts each condition as early
// as it can stand, and chooses an order.
#pragma once

#include <string>
#include <vector>

#include "common/activity/relation.h"

namespace sluice::sql {

// All of them must be true.
using Conditions = std::vector<ExprPtr>;

// Joins that have not been added to the draft yet. No two tables share a column.
struct JoinTree {
  Relation relation;  // Of a table, which has no inputs.
  std::string name;   // For plans.
  ColumnSet columns;

  std::vector<JoinTree> inputs;  // Two, or none.
  JoinKind kind = JoinKind::kInner;
  Conditions conditions;
};

JoinTree TableTree(const Draft& draft, Relation relation, std::string name);
JoinTree Joined(JoinKind kind, JoinTree left, JoinTree right, Conditions conditions);

// The smallest part of the tree that has the columns, and whose rows are never padded with NULLs.
JoinTree& SmallestPart(JoinTree& tree, const ColumnSet& columns);

// The rows of the tree that meet the filters.
Relation AddJoins(Draft& draft, JoinTree tree, Conditions filters);
// Makes the tree a table, whose relation it returns.
Relation& Collapse(Draft& draft, JoinTree& tree);

// One join, whose keys are the equalities among the conditions.
JoinSpec AddJoinOn(Draft& draft, Relation& left, const Relation& right, JoinKind kind, const Conditions& conditions,
                   const std::string& right_name);

// Drops rows of `inner` whose keys equal the `outer_keys` of no row of `outer`, if some filtered rows that lead to
// `outer` make that cheap. It only saves work: any row may stay.
void SiftByOuterKeys(Draft& draft, Relation& inner, std::span<const ExprPtr> keys, NodeId outer,
                     std::span<const ExprPtr> outer_keys);

// Appends its conjuncts, with those that all branches of an OR share taken out of it.
void AppendConjuncts(const ExprPtr& condition, Conditions& conditions);

// If `condition` compares something of just the `left` columns with something of just the `right` ones by `name`:
// those two, in that order. Otherwise two nulls.
std::pair<ExprPtr, ExprPtr> SidesOf(const Expr& condition, std::string_view name, const ColumnSet& left,
                                    const ColumnSet& right);

// Whether the value is sure to be NULL when those columns are.
bool IsNullWithout(const Draft& draft, const ExprPtr& value, const ColumnSet& columns);

}  // namespace sluice::sql
