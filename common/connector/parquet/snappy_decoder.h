// Snappy decompression, which is the largest cost of reading Parquet. Column data is mostly very short literals and
// copies, on which the reference library takes about three times as long as this.
#pragma once

#include <span>
#include <string_view>

namespace sluice::parquet_io {

// False unless the bytes are a valid stream that fills `plain` exactly. Both are padded as a Buffer is.
bool SnappyDecompress(std::string_view compressed, std::span<char> plain);

}  // namespace sluice::parquet_io
