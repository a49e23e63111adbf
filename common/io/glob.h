// Finds the files that a path, a folder or a pattern stands for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/io/file_store.h"

namespace sluice {

// A path whose `pattern` may hold `*`, `?` and `[a-z]` within a name, and `**` for any number of folders.
struct Glob {
  std::string base;  // Taken as it stands.
  std::string pattern;

  // Moves the leading names of the pattern to the base, as far as they are plain or exist under that very name.
  void ExtendBase(const FileStore& store);
};

// The paths of the matching files, and of those in matching folders, in the order of their names with numbers taken
// by value. Wildcards pass over hidden names, and over the folders in which tools keep their notes (`_delta_log`).
std::vector<std::string> FindFiles(const FileStore& store, const Glob& glob);

}  // namespace sluice
