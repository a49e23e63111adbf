#include "worker/operators/partitioner.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/data/hash.h"

namespace sluice::exec {
namespace {

constexpr size_t kBufferRows = 4096;
constexpr size_t kSmallestBufferBytes = 8 << 10;
constexpr size_t kLargestBufferBytes = 1 << 20;

}  // namespace

Partitioner::Partitioner(uint32_t buckets, const Workspace& workspace, Deliver deliver)
    : buffers_(buckets),
      deliver_(std::move(deliver)),
      buffer_bytes_(std::clamp(workspace.share_bytes() / 4 / buckets, kSmallestBufferBytes, kLargestBufferBytes)),
      allowance_(workspace) {}

void Partitioner::Add(const Batch& batch, uint32_t bucket) {
  Append(batch, AllRows(batch.rows), bucket);
  allowance_.Hold(held_bytes_);
}

void Partitioner::Add(const Batch& batch, std::span<const uint32_t> buckets) {
  ends_.assign(buffers_.size(), 0);
  for (const uint32_t bucket : buckets) ++ends_[bucket];
  uint32_t begin = 0;
  for (uint32_t& end : ends_) begin += std::exchange(end, begin);
  dealt_.resize(batch.rows);
  for (uint32_t row = 0; row < batch.rows; ++row) dealt_[ends_[buckets[row]]++] = row;

  begin = 0;
  for (uint32_t bucket = 0; bucket < ends_.size(); begin = ends_[bucket++]) {
    if (ends_[bucket] > begin) Append(batch, Rows(dealt_).subspan(begin, ends_[bucket] - begin), bucket);
  }
  allowance_.Hold(held_bytes_);
}

void Partitioner::Append(const Batch& batch, Rows rows, uint32_t bucket) {
  BatchBuilder& buffer = buffers_[bucket];
  // A buffer leaves when it is full, rather than grow for its last rows.
  const size_t wanted = buffer.rows() + rows.size();
  if (wanted > kBufferRows || (wanted > std::bit_ceil(buffer.rows()) && buffer.bytes() * 2 > buffer_bytes_)) {
    const size_t full_rows = std::bit_ceil(buffer.rows());
    Flush(bucket);
    buffer.Reserve(std::min(full_rows, kBufferRows));
    held_bytes_ += buffer.bytes();
  }
  held_bytes_ -= buffer.bytes();
  if (buffer.rows() > 0) buffer.Reserve(std::bit_ceil(buffer.rows() + rows.size()));
  if (rows.size() == batch.rows) {
    buffer.Append(batch);
  } else {
    buffer.Append(batch, rows);
  }
  const size_t bytes = buffer.bytes();
  held_bytes_ += bytes;
  if (bytes > 2 * buffer_bytes_) Flush(bucket);
}

void Partitioner::Flush(uint32_t bucket) {
  BatchBuilder& buffer = buffers_[bucket];
  held_bytes_ -= buffer.bytes();
  if (buffer.rows() > 0) deliver_(bucket, buffer.Finish());
}

void Partitioner::Flush() {
  for (uint32_t bucket = 0; bucket < buffers_.size(); ++bucket) Flush(bucket);
  allowance_.Hold(0);
}

SpilledPartitions::SpilledPartitions(Places keys, uint32_t level, Workspace& workspace)
    : keys_(std::move(keys)),
      level_(level),
      partitioner_(kCount, workspace, [this, &workspace](uint32_t partition, const Batch& batch) {
        extents_[partition].push_back(file_.Write(batch, workspace));
      }) {}

void SpilledPartitions::Add(const Batch& batch) {
  std::vector<uint64_t> hashes;
  HashRows(Project(batch, keys_).columns, batch.rows, hashes);
  std::vector<uint32_t> partitions(batch.rows);
  for (size_t row = 0; row < batch.rows; ++row) partitions[row] = BucketOf(MixBits(hashes[row] + level_), kCount);
  partitioner_.Add(batch, partitions);
}

}  // namespace sluice::exec
