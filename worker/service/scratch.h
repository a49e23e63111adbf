// A process's own folder for spill and shuffle files.
#pragma once

#include <string>

#include "common/base/descriptor.h"

namespace sluice {

// Made inside `parent`, which processes may share, and removed on destruction. Those that dead processes have left
// there are removed too.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& parent);
  ~ScratchFolder();

  const std::string& path() const { return folder_.path(); }

 private:
  Descriptor folder_;  // Locked, for as long as the process lives.
};

}  // namespace sluice
