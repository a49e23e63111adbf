// One schema for several files that carry their own types.
#pragma once

#include <optional>

#include "common/data/column.h"

namespace sluice {

// The type that holds every value of both without change, if there is one. The fields of structs are matched by name.
// An origin is kept only where both have the same.
std::optional<Type> UniteTypes(const Type& left, const Type& right);

// Whether the types are the same down to the origin of each part.
bool SameWithOrigins(const Type& left, const Type& right);

// Converts as CAST does, except that the fields of structs are matched by name, and are NULL where they are missing.
// Throws if the types allow no such cast.
Column Conform(const Column& column, const Type& type, RowErrors& errors);

}  // namespace sluice
