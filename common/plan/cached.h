// How a plan refers to rows in the cache. The journal and the master's store hold these, so members are only appended.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "common/base/descriptor.h"

namespace sluice {

// The file that one attempt wrote for an entry.
struct CachePart {
  uint64_t holder = 0;  // Its worker's id; 0 for the folder that embedded runs share.
  std::string address;  // Of that worker's shuffle socket.
  std::string file;     // Starts with the name of the run that made it.
  int64_t blocks = 0;
  int64_t rows = 0;
  Extent index;  // Ends the file.

  static auto Fields(auto& self) {
    return std::tie(self.holder, self.address, self.file, self.blocks, self.rows, self.index);
  }
};

// An entry that a scan reads in place of its source. The units are the parts' blocks, in turn.
struct CachedInput {
  std::string entry;
  std::vector<CachePart> parts;
  std::vector<uint32_t> columns;  // For each of the scan's columns, its place in the entry.
  uint32_t position_column = 0;   // Likewise, if the scan wants positions.
  int64_t position_base = 0;      // What the stored positions include.

  static auto Fields(auto& self) {
    return std::tie(self.entry, self.parts, self.columns, self.position_column, self.position_base);
  }
};

inline constexpr int64_t kDefaultCacheBytes = 2'000'000'000;

}  // namespace sluice
