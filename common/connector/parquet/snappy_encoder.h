// Snappy for pages of text, where the library spends most of its time on matches too short to save anything.
#pragma once

#include <string_view>

#include "common/connector/parquet/bytes.h"

namespace sluice::parquet_io {

// Appends a Snappy block that copies only matches of 8 bytes or more. The 16 bytes after `plain` are readable.
void SnappyCompressLongMatches(std::string_view plain, ByteWriter& out);

// Appends a block that is one literal. `plain` is not empty.
void SnappyWrap(std::string_view plain, ByteWriter& out);

}  // namespace sluice::parquet_io
