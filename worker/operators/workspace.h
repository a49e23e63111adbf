// What an attempt lends to its operators: memory, room on disk, and a way to learn that it is cancelled.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/descriptor.h"
#include "common/base/memory_budget.h"
#include "common/data/column.h"

namespace sluice::exec {

struct Workspace {
  MemoryBudget& memory;
  int threads = 1;  // The attempts that may run at once.
  const std::string& scratch_folder;
  const std::atomic<bool>& cancelled;
  std::atomic<int64_t>& progress;
  int64_t spilled_bytes = 0;

  // To be called for each batch of any long work. Throws once the attempt is cancelled.
  void Tick() const;
  // The most that one operator of one thread should hold.
  size_t share_bytes() const;
};

// The memory of one holder that can spill. A little is always granted, so that every holder makes progress.
class Allowance {
 public:
  explicit Allowance(const Workspace& workspace) : Allowance(workspace, workspace.share_bytes()) {}
  Allowance(const Workspace& workspace, size_t most_bytes);

  // Whether the holder may have this much in all. If not, it keeps what it was last granted.
  bool TryHold(size_t bytes);
  // For memory that it cannot do without, and to give some back.
  void Hold(size_t bytes) { reservation_.Resize(static_cast<int64_t>(bytes)); }

 private:
  Reservation reservation_;
  size_t least_bytes_;
  size_t most_bytes_;
};

// Checksummed batches of one layout, in a file that has no name and so vanishes with its process.
// Any number of threads may read once the writing is over.
class SpillFile {
 public:
  Extent Write(const Batch& batch, Workspace& workspace);
  Batch Read(const Extent& extent) const;

 private:
  Descriptor file_;
  std::vector<Type> types_;
  int64_t size_ = 0;
};

}  // namespace sluice::exec
