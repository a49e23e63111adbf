// Locks between processes, by name. They end with their holder, however that ends, and leave nothing behind.
#pragma once

#include <string>
#include <string_view>

#include "common/base/descriptor.h"

namespace sluice {

// One holder's locks on single bytes of a file. Two holders exclude each other, in one process as in two.
class FileLocks {
 public:
  // Makes the file if it is missing.
  explicit FileLocks(const std::string& path);

  // Any number of holders can share a lock.
  bool TryLock(std::string_view name, bool shared = false) const;
  void Unlock(std::string_view name) const;
  bool IsHeldByOther(std::string_view name) const;

 private:
  Descriptor file_;
};

}  // namespace sluice
