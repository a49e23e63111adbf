// A stable sort of any number of rows: in memory while they fit, and otherwise by merging sorted runs from disk.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "worker/operators/order.h"
#include "worker/operators/workspace.h"

namespace sluice::exec {

class Sorter {
 public:
  static constexpr size_t kAllRows = std::numeric_limits<size_t>::max();

  // Rows after the first `wanted_rows` may be left out; such a limit needs an ordering of at least one column.
  Sorter(Ordering ordering, Workspace& workspace, size_t wanted_rows = kAllRows);
  ~Sorter();

  void Add(const Batch& batch);
  // The next rows, at least one, or nothing at the end. No Add may follow.
  std::optional<Batch> Next();

  bool spilled() const { return !runs_.empty(); }

 private:
  using Run = std::vector<Extent>;
  class Merger;

  void SortBuffer();
  std::optional<Batch> NextSorted(size_t rows);
  void KeepWanted();
  void SpillRun();
  void StartMerging();

  Ordering ordering_;
  Workspace& workspace_;
  size_t wanted_rows_;
  Allowance allowance_;
  BatchBuilder buffer_;
  std::optional<uint64_t> last_wanted_prefix_;

  Batch sorted_;
  std::vector<uint32_t> sorted_rows_;
  size_t taken_ = 0;
  bool reading_ = false;

  SpillFile file_;
  size_t block_rows_ = kBatchRows;
  std::vector<Run> runs_;
  std::unique_ptr<Merger> merger_;
};

}  // namespace sluice::exec
