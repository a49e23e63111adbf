// What goes into the master's store.
#pragma once

#include <cstdint>
#include <string>

namespace sluice {

// Keys are paths whose first part names their owner: "job/", "history/", "statistics/".
struct Record {
  enum class Change : uint8_t { kPut, kErase, kErasePrefix };

  std::string key;
  std::string value;
  Change change = Change::kPut;
};

}  // namespace sluice
