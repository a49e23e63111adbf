// What the formats that hold tables as text have in common: options for spelling, and the naming of columns.
#pragma once

#include <string>
#include <vector>

#include "common/base/option.h"
#include "common/text/inference.h"

namespace sluice {

char DecimalMarkOf(const Option& option);

// From the `decimal` and `date_format` of a `read`.
InferenceRules RulesOf(const Option& read);

// A blank name becomes column0, column1, ... by its place, and a repeated one gets _1, _2, ...
std::vector<std::string> UniqueNames(std::vector<std::string> names);

}  // namespace sluice
