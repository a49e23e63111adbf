// The first pass of WriteScalars: several values at a time, for numbers of up to eight digits, dates and timestamps.
#pragma once

#include <span>
#include <string_view>

#include "common/data/column.h"

namespace sluice::text {

// As WriteScalars, with `out` moved on, for as many of the first values as it can. Returns their number.
size_t WriteVectors(const Column& column, size_t first, std::span<std::string_view> cells, char*& out);

}  // namespace sluice::text
