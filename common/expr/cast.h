// Conversions between types.
#pragma once

#include "common/data/column.h"

namespace sluice::expr {

bool CanCast(const Type& from, const Type& to);
// Different values stay different.
bool CastIsInjective(const Type& from, const Type& to);
// About the nanoseconds that a row takes.
double CastCost(const Type& from, const Type& to);

// CanCast holds. A value that does not convert gives an error and becomes NULL, also inside a list or a struct.
Column CastColumn(const Column& from, const Type& to, RowErrors& errors);

// The part of that for JSON, as its values rather than its text. In functions/json.cpp.
Column CastFromJson(const Column& json, const Type& to, RowErrors& errors);

}  // namespace sluice::expr
