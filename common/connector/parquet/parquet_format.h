// Parquet files, in and out. Pages are encoded and decoded here; libparquet handles the footer.
#pragma once

#include "common/connector/file/format.h"

namespace sluice {

const FileFormat& ParquetFormat();

}  // namespace sluice
