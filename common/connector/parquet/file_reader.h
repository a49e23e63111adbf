// Parquet as a source. A column's pages are read only once some of its rows are loaded.
#pragma once

#include <memory>

#include "common/connector/typed/typed_file.h"

namespace sluice::parquet_io {

// An OpenTypedFile. Each hint names a field whose INT96 timestamps need nanoseconds.
std::unique_ptr<TypedFile> OpenParquetFile(InputFile& file, std::span<const std::string> hints);

}  // namespace sluice::parquet_io
