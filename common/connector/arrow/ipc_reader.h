// Reads Arrow IPC files and streams.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "common/connector/typed/typed_decoder.h"

namespace sluice {

std::unique_ptr<TypedFile> OpenArrowFile(InputFile& file, std::span<const std::string> hints);

}  // namespace sluice
