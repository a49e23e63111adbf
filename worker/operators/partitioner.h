// Deals rows out to buckets, for exchanges and for spilling.
#pragma once

#include <functional>
#include <vector>

#include "worker/operators/batches.h"
#include "worker/operators/workspace.h"

namespace sluice::exec {

// Gathers many rows and then deals them out a column at a time, so that each bucket's batches are large, own their
// bytes, waste no memory and keep the rows' order.
class Partitioner {
 public:
  using Deliver = std::function<void(uint32_t bucket, Batch batch)>;

  Partitioner(uint32_t buckets, const Workspace& workspace, Deliver deliver);

  // A partitioner is given rows in only one of these two ways.
  void Add(const Batch& batch, uint32_t bucket);
  // `buckets` has one entry for each row.
  void Add(const Batch& batch, std::span<const uint32_t> buckets);
  void Flush();

 private:
  void MakeRoom(const Batch& batch);
  void Hold(const Batch& batch);
  void Deal(const Batch& held);

  uint32_t buckets_;
  Deliver deliver_;
  size_t most_bytes_;
  Allowance allowance_;
  BatchBuilder held_;
  size_t room_rows_ = 0;                // What `held_` has reserved, once the size of a row is known.
  std::vector<uint32_t> held_buckets_;  // One for each row; empty if all go to `only_bucket_`.
  uint32_t only_bucket_ = 0;
};

// Rows on disk, parted by the hash of their keys.
class SpilledPartitions {
 public:
  static constexpr uint32_t kCount = 32;

  // Rows that one `level` put together are parted by the next. The workspace is used only until Flush.
  SpilledPartitions(Places keys, uint32_t level, Workspace& workspace);

  void Add(const Batch& batch);
  void Flush() { partitioner_.Flush(); }

  const std::vector<Extent>& extents(uint32_t partition) const { return extents_[partition]; }
  Batch Read(const Extent& extent) const { return file_.Read(extent); }

 private:
  Places keys_;
  uint32_t level_;
  SpillFile file_;
  std::vector<std::vector<Extent>> extents_{kCount};
  Partitioner partitioner_;
};

}  // namespace sluice::exec
