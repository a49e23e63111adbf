// Deals rows out to buckets, for exchanges and for spilling.
#pragma once

#include <functional>
#include <vector>

#include "worker/operators/batches.h"
#include "worker/operators/workspace.h"

namespace sluice::exec {

// Buffers each bucket, so that its batches are large, own their bytes and keep the rows' order.
class Partitioner {
 public:
  using Deliver = std::function<void(uint32_t bucket, Batch batch)>;

  Partitioner(uint32_t buckets, const Workspace& workspace, Deliver deliver);

  void Add(const Batch& batch, uint32_t bucket);
  // `buckets` has one entry for each row.
  void Add(const Batch& batch, std::span<const uint32_t> buckets);
  void Flush();

 private:
  void Append(const Batch& batch, Rows rows, uint32_t bucket);
  void Flush(uint32_t bucket);

  std::vector<BatchBuilder> buffers_;
  Deliver deliver_;
  size_t buffer_bytes_;
  size_t held_bytes_ = 0;
  Allowance allowance_;
  std::vector<uint32_t> ends_;
  std::vector<uint32_t> dealt_;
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
