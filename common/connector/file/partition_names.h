// Folders named key=value, as Hive, Spark, DuckDB and Arrow write and read them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::files {

// Nothing stands for NULL.
using PartitionValue = std::optional<std::string>;

struct PartitionKey {
  std::string name;
  PartitionValue value;
};

// The name of one folder. Any text survives the way there and back.
std::string PartitionFolder(std::string_view name, std::optional<std::string_view> value);

// Nothing if the name is not of that form.
std::optional<PartitionKey> ParsePartitionFolder(std::string_view folder);

// The keys among the folders of a file's relative path, from the outside in.
std::vector<PartitionKey> PartitionKeysOf(std::string_view relative_path);

}  // namespace sluice::files
