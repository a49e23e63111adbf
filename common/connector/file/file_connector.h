// Sources and targets that are files, local or in S3, of any format in a table.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "common/connector/binding.h"
#include "common/connector/file/format.h"
#include "common/connector/source.h"
#include "common/connector/target.h"

namespace sluice {

// It outlives whatever is made with it.
using FormatTable = std::span<const FileFormat* const>;

// The names in a ConnectorSpec. Every source has the first; a target has it if it is one file.
inline constexpr std::string_view kFileConnector = "file";
inline constexpr std::string_view kFolderConnector = "folder";

// The options that all formats share, and those that either side takes with an s3:// URL.
std::span<const OptionSpec> FileReadOptions();
std::span<const OptionSpec> FileWriteOptions();
std::span<const OptionSpec> S3Options();

std::shared_ptr<const Source> BindFileSource(const Option& read, const BindContext& context, FormatTable formats);
std::shared_ptr<const Source> OpenFileSource(std::string_view state, FormatTable formats);

// For one file or a folder.
std::shared_ptr<const Target> BindFileTarget(const Option& write, const Schema& schema, const BindContext& context,
                                             FormatTable formats);
std::shared_ptr<const Target> OpenFileTarget(std::string_view state, FormatTable formats);

}  // namespace sluice
