// Reads files as a worker does, for the fuzz targets of file formats.
#pragma once

#include <span>
#include <string_view>

#include "common/data/column.h"
#include "common/expr/expr.h"

namespace sluice::fuzz {

// The input's first byte chooses one of `reads`, which are in YAML and name one path; the second says where to cut; and
// the rest is the file. Stops the process unless the two ranges give the same rows as the whole.
void CheckFile(std::string_view input, std::span<const std::string_view> reads);

struct Table {
  Layout layout;
  Batch batch;
};

// The first block of a file in the folder.
Table ReadTable(std::string_view name);

}  // namespace sluice::fuzz
