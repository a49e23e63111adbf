// One value from its SQL or ISO 8601 spelling. Spaces around it are ignored, and nothing is rounded, except to the
// nearest float or double. For many values, ParseColumn and CellParser are several times faster.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/data/type.h"

namespace sluice {

// true, t, yes, y, on and 1, and their opposites, in any letter case.
std::optional<bool> ParseBool(std::string_view text);

// Also "+7", "007", "7.0" and "7e3".
std::optional<int64_t> ParseInteger(std::string_view text);
// The unscaled value.
std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale);
// Also "nan" and "inf". A number too large for the type is none.
std::optional<double> ParseDouble(std::string_view text);
std::optional<float> ParseFloat(std::string_view text);

// "2025-04-03", also with slashes, or followed by the time of midnight.
std::optional<int32_t> ParseDate(std::string_view text);
// "14:30", "14:30:05.25".
std::optional<int64_t> ParseTime(std::string_view text);
// A date, perhaps with a time after a space or 'T'. One with 'Z' or an offset is converted to UTC.
std::optional<int64_t> ParseTimestamp(std::string_view text);
std::optional<int64_t> ParseTimestampNs(std::string_view text);
// "1 year 2 months", "3 days 04:05:06", "90 minutes ago".
std::optional<Interval> ParseInterval(std::string_view text);

}  // namespace sluice
