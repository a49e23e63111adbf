// How Spark reads a source's files where they are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/activity/lowering.h"

namespace sluice::spark {

struct InputFiles {
  std::vector<std::string> tables;  // For each file: what follows a view's name in CREATE TEMPORARY VIEW.
  bool exact = false;               // Whether the files hold typed values, which leave Spark nothing to parse.
};

// An expression that ascends through the rows of each file, and from one file to the next.
std::string PositionIn(size_t file);

// Nothing unless they are local files of Parquet, JSON Lines or ordinary CSV, with the `wanted` fields in plain form.
std::optional<InputFiles> FilesOf(const ReadSpec& read, const ColumnSet& wanted);

// The OPTIONS entry that names one local file.
std::string PathOption(const std::string& path);

}  // namespace sluice::spark
