// The signatures of aggregate functions. Workers implement these, under their canonical names:
//
//   function                       arguments, after casts         result
//   count                          none, or any                   bigint
//   count_if                       bool                           bigint
//   sum                            int, bigint, decimal, double   decimal(38, the argument's scale), or double
//   avg                            int, bigint, decimal, double   double
//   min, max, mode, any_value      any                            the same; all skip NULLs
//   first, last                    any                            the same; both keep a NULL
//   arg_min, arg_max               any, any                       the first's; rows with a NULL in either are skipped
//   bool_and, bool_or              bool                           bool
//   stddev_samp, stddev_pop,
//   var_samp, var_pop              double                         double
//   quantile_cont                  double, decimal, timestamp     the same; constants = {the fraction, a double}
//   quantile_disc                  any                            the same; constants = {the fraction, a double}
//   string_agg                     text                           text; constants = {the separator}
//   list                           any                            a list of it, NULLs included
//
// Over no rows, count gives 0 and the others NULL. median becomes quantile_cont or quantile_disc at 0.5.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/expr/binder.h"
#include "common/expr/catalog.h"

namespace sluice {

// An aggregate call whose inputs are still expressions. The caller computes them as columns for an AggregateCall.
struct BoundAggregate {
  struct Order {
    ExprPtr value;
    bool descending = false;
    bool nulls_first = false;
  };

  std::string function;  // Canonical.
  std::vector<ExprPtr> arguments;
  std::vector<Value> constants;
  Type result;
  bool distinct = false;     // Cleared where it cannot change the result.
  ExprPtr filter;            // Or null.
  std::vector<Order> order;  // Cleared where it cannot change the result.
};

std::vector<FunctionHelp> DescribeAggregates();

// Whether this is a call of an aggregate function, with or without OVER.
bool IsAggregateCall(const Syntax& syntax);

// Binds such a call's arguments, FILTER and ORDER BY in `scope`, and ignores any OVER. Throws a Mistake.
BoundAggregate BindAggregate(const Syntax& call, const Scope& scope);
// From arguments that are bound already. Throws an Error of kind kUsage.
BoundAggregate MakeAggregate(std::string_view name, std::vector<ExprPtr> arguments);

struct AggregateTraits {
  bool depends_on_order = false;  // The order of its rows can change the result, if only between ties.
  bool splittable = false;        // Partial results of a small, fixed size can be merged. Never so with DISTINCT.
  bool ignores_repeats = false;   // A repeated row changes nothing.
  bool can_fail = false;
};
// `argument` is the type of the first argument, if there is one.
AggregateTraits TraitsOf(const AggregateCall& call, const Type& argument = {});

}  // namespace sluice
