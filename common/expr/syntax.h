// SQL expressions as written, before names and types are known.
#pragma once

#include <string_view>

#include "common/base/option.h"
#include "common/data/type.h"

namespace sluice {

// Parses a type's name, such as "decimal(10,2)" or "varchar[]". Throws a Mistake; `start` is where the text stands.
Type ParseType(std::string_view text, Location start);

}  // namespace sluice
