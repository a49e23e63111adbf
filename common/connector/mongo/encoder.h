// From columns to documents.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/connector/mongo/bson.h"
#include "common/data/column.h"

namespace sluice::mongo {

// Why no value of a column of that name and type can be written, if that is so.
std::optional<std::string> Unwritable(const Field& column);

// Puts one value as a field of a document. With `as_object_id`, text that spells one becomes an ObjectId.
// Throws an Error if BSON cannot hold the value as it is.
void PutField(std::string_view name, const Column& column, size_t row, bool as_object_id, std::string& out);

}  // namespace sluice::mongo
