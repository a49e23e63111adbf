// What a partial aggregation hands to the final one.
#pragma once

#include <optional>
#include <vector>

#include "common/expr/expr.h"

namespace sluice {

// The bigint columns that hold the state of a sum of doubles.
inline constexpr size_t kRealSumColumns = 8;

// The types of the columns that hold a call's state between the phases. `input` holds the columns that the call names.
// Gives nothing if the call cannot be split: the rows themselves then go through an exchange to a kComplete aggregate.
std::optional<std::vector<Type>> PartialLayout(const AggregateCall& call, const Layout& input);

}  // namespace sluice
