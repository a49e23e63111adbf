// Binds JSON files: finds the shape of their records, and opens readers for them.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/connector/file/format.h"

namespace sluice::json {

// As in FileFormat.
std::unique_ptr<FileDecoder> BindDecoder(bool expects_lines, const Option& read, const FileSet& files,
                                         const Schema& declared, std::span<const std::string> hints);
std::unique_ptr<FileDecoder> OpenDecoder(std::string_view state);

}  // namespace sluice::json
