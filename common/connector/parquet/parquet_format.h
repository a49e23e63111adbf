// Parquet files, in and out.
#pragma once

#include "common/connector/file/format.h"

namespace sluice {

const FileFormat& ParquetFormat();

}  // namespace sluice
