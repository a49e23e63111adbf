// Parquet as a target. A fragment is whole row groups, and the footer is built from their summaries.
#pragma once

#include <memory>

#include "common/connector/file/format.h"

namespace sluice::parquet_io {

// As in FileFormat.
std::unique_ptr<FileEncoder> BindEncoder(const Option& write, const Schema& schema);
std::unique_ptr<FileEncoder> OpenEncoder(std::string_view state);

}  // namespace sluice::parquet_io
