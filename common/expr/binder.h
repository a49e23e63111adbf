// Gives an expression its columns and types.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/expr/expr.h"
#include "common/expr/syntax.h"

namespace sluice {

// Columns that an expression may name, as `a` or, where `name` is not empty, as `name.a`.
struct ScopeTable {
  std::string name;
  Layout columns;
};

struct Scope {
  std::vector<ScopeTable> tables;
  int64_t now_microseconds = 0;  // What now() gives throughout the job.

  // Sees every node before it is bound, from the root down, and may bind it instead; null leaves it to the binder.
  // This is how a caller takes over aggregates, window calls, subqueries and parameters, which are otherwise refused.
  std::function<ExprPtr(const Syntax&)> intercept;
};

// Names match in any letter case. Constants are folded. Throws a Mistake.
ExprPtr Bind(const Syntax& syntax, const Scope& scope);
// The same for an expression that must be true or false; the result is a bool.
ExprPtr BindCondition(const Syntax& syntax, const Scope& scope);

// The column or struct field that a kName node means, or null if the scope has none. Throws if it is ambiguous.
ExprPtr TryBindName(const Syntax& name, const Scope& scope);

// The functions below build bound trees in code. They fold constants, and throw an Error of kind kUsage, without a
// place, when the types do not fit.

// A function or operator, with implicit casts added. "and", "or" and "coalesce" take any number of arguments, "in"
// takes the value and then the list, and "case" takes pairs of condition and result and then perhaps the ELSE.
ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> arguments);

// An explicit cast; `value` itself if it has that type.
ExprPtr MakeCast(ExprPtr value, const Type& type);
ExprPtr MakeTryCast(ExprPtr value, const Type& type);
// From text spelled as the strptime pattern says, to a date, time or timestamp.
ExprPtr MakeCast(ExprPtr value, const Type& type, std::string_view date_format);

// TRUE for no operands.
ExprPtr MakeAnd(std::vector<ExprPtr> operands);

// The type in which values of both types are compared or united, if there is one.
std::optional<Type> CommonType(const Type& left, const Type& right);

}  // namespace sluice
