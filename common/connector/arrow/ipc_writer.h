// Writes Arrow IPC files.
#pragma once

#include <memory>
#include <string_view>

#include "common/connector/file/format.h"

namespace sluice {

std::unique_ptr<FileEncoder> BindArrowEncoder(const Option& write, const Schema& schema);
std::unique_ptr<FileEncoder> OpenArrowEncoder(std::string_view state);

}  // namespace sluice
