// A source of the numbers from 0, for SQL's range() and for rows that come from no table.
#pragma once

#include <memory>
#include <string_view>

#include "common/connector/source.h"

namespace sluice {

inline constexpr std::string_view kSeriesConnector = "series";

// `count` rows of one bigint column.
std::shared_ptr<const Source> MakeSeriesSource(int64_t count);
std::shared_ptr<const Source> OpenSeriesSource(std::string_view state);

}  // namespace sluice
