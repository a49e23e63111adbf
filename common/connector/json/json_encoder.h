// Writes rows as JSON objects, a line each: bare for JSON Lines, or inside one list.
#pragma once

#include <memory>
#include <string_view>

#include "common/connector/file/format.h"

namespace sluice::json {

std::unique_ptr<FileEncoder> BindEncoder(const Schema& schema, bool as_list);
std::unique_ptr<FileEncoder> OpenEncoder(std::string_view state);

}  // namespace sluice::json
