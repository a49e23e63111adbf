// Typed values to text: the one implementation behind every text writer, CAST and message.
#pragma once

#include <string>

#include "common/data/column.h"
#include "common/data/value.h"

namespace sluice {

// A text column that spells each value of any type as SQL's CAST does. NULL stays NULL.
Column FormatColumn(const Column& column);

// The same with another spelling, such as AppendJson.
Column FormatRows(const Column& column, void (*append)(const Column& column, size_t row, std::string& out));

// FormatColumn's spelling, with "NULL" for NULL.
std::string FormatValue(const Value& value);

// Appends one value as JSON, with "null" for NULL.
void AppendJson(const Column& column, size_t row, std::string& out);

// Appends a JSON string. A byte that is not valid UTF-8 becomes U+FFFD.
void AppendJsonString(std::string_view text, std::string& out);

}  // namespace sluice
