// The casts that SQL adds without being asked.
#pragma once

#include <optional>
#include <span>

#include "common/expr/expr.h"

namespace sluice::expr {

// How much of a stretch it is to use `value` as a `to`: 0 for the same type, nothing if a CAST must be written.
std::optional<int> ImplicitCastCost(const Expr& value, const Type& to);

// As MakeCast, but a quoted literal that cannot be a `to` is a usage Error at once.
ExprPtr Coerce(const ExprPtr& value, const Type& to);

// As a bool; a number is true unless it is zero. Throws a usage Error for other types.
ExprPtr AsCondition(const ExprPtr& value);

// A quoted literal takes whatever type its place needs.
bool IsQuotedLiteral(const Expr& value);

// The type for all of `values`, if there is one.
std::optional<Type> CommonTypeOf(std::span<const ExprPtr> values);
// Casts all to that type, or throws a usage Error that starts with "cannot <action>".
void Unify(std::span<ExprPtr> values, std::string_view action);

// The fields of both structs, matched by name. `unite` gives the type of a field that is in both.
using TypeUnion = std::optional<Type> (*)(const Type&, const Type&);
std::optional<Type> UniteStructs(const Type& left, const Type& right, TypeUnion unite);

// The decimal that holds every value of an integer or decimal type.
Type AsDecimal(const Type& type);

// Without any origin, as the type of a computed value.
Type WithoutOrigin(const Type& type);

}  // namespace sluice::expr
