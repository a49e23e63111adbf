// The columns that the options of a source or a target name.
#pragma once

#include <span>
#include <string>

#include "common/base/option.h"
#include "common/data/type.h"

namespace sluice {

// Both throw a Mistake.

// What `columns` says; empty without it.
Schema DeclaredColumns(const Option& read);

// The place among `names` of the column that an option names.
uint32_t FindColumn(std::span<const std::string> names, const Option& name);

}  // namespace sluice
