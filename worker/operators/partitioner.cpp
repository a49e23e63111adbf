#include "worker/operators/partitioner.h"

#include <algorithm>
#include <utility>

#include "common/data/hash.h"

namespace sluice::exec {
namespace {

constexpr size_t kRowsPerBucket = kBatchRows;
constexpr size_t kFewestHeldRows = 4 * kBatchRows;
constexpr size_t kSmallestHoldingBytes = 256 << 10;
constexpr size_t kLargestHoldingBytes = 16 << 20;

// A deep copy that takes no more memory than it needs.
Column CopyRows(const Column& column, Rows rows) {
  if (column.type.is_nested()) {
    ColumnBuilder builder(column.type);
    builder.AppendRows(column, rows);
    return builder.Finish();
  }
  Column copy = column.Take(rows);
  if (copy.owners.empty()) return copy;
  const std::span texts(copy.data<Text>(), copy.size);
  size_t bytes = 0;
  for (const Text& text : texts) bytes += text.is_inline() ? 0 : text.size();
  copy.owners = {Buffer(bytes)};
  char* next = copy.owners[0].data();
  for (Text& text : texts) {
    if (text.is_inline()) continue;
    std::memcpy(next, text.data(), text.size());
    text = Text::FromPadded(next, text.size());
    next += text.size();
  }
  return copy;
}

}  // namespace

Partitioner::Partitioner(uint32_t buckets, const Workspace& workspace, Deliver deliver)
    : buckets_(buckets),
      deliver_(std::move(deliver)),
      most_bytes_(std::clamp(workspace.share_bytes() / 6, kSmallestHoldingBytes, kLargestHoldingBytes)),
      allowance_(workspace) {}

void Partitioner::Add(const Batch& batch, uint32_t bucket) {
  if (bucket != only_bucket_) Flush();
  only_bucket_ = bucket;
  MakeRoom(batch);
  Hold(batch);
}

void Partitioner::Add(const Batch& batch, std::span<const uint32_t> buckets) {
  MakeRoom(batch);
  held_buckets_.insert(held_buckets_.end(), buckets.begin(), buckets.end());
  Hold(batch);
}

void Partitioner::MakeRoom(const Batch& batch) {
  if (room_rows_ == 0 || held_.rows() + batch.rows <= room_rows_) return;
  Flush();
  held_.Reserve(room_rows_);
}

void Partitioner::Hold(const Batch& batch) {
  held_.Append(batch);
  const size_t bytes = held_.bytes() + held_buckets_.size() * 2 * sizeof(uint32_t);
  allowance_.Hold(bytes);
  if (bytes > most_bytes_ * 3 / 2) {
    room_rows_ = 0;
    Flush();
  } else if (room_rows_ == 0 && (held_.rows() >= kFewestHeldRows || bytes > most_bytes_ / 2)) {
    const size_t wanted_rows = std::max(kFewestHeldRows, held_buckets_.empty() ? 0 : buckets_ * kRowsPerBucket);
    room_rows_ = std::min(wanted_rows, most_bytes_ * held_.rows() / std::max<size_t>(bytes, 1));
    held_.Reserve(room_rows_);
  }
}

void Partitioner::Deal(const Batch& held) {
  std::vector<uint32_t> ends(buckets_);
  for (const uint32_t bucket : held_buckets_) ++ends[bucket];
  std::vector<Batch> parts(buckets_);
  uint32_t begin = 0;
  for (uint32_t bucket = 0; bucket < buckets_; ++bucket) {
    parts[bucket].rows = ends[bucket];
    parts[bucket].columns.reserve(held.columns.size());
    begin += std::exchange(ends[bucket], begin);
  }
  std::vector<uint32_t> rows(held.rows);
  for (uint32_t row = 0; row < held.rows; ++row) rows[ends[held_buckets_[row]]++] = row;
  held_buckets_.clear();

  for (const Column& column : held.columns) {
    for (uint32_t bucket = 0; bucket < buckets_; ++bucket) {
      Batch& part = parts[bucket];
      if (part.rows > 0) part.columns.push_back(CopyRows(column, Rows(rows).first(ends[bucket]).last(part.rows)));
    }
  }
  for (uint32_t bucket = 0; bucket < buckets_; ++bucket) {
    if (parts[bucket].rows > 0) deliver_(bucket, std::move(parts[bucket]));
  }
}

void Partitioner::Flush() {
  if (held_.rows() == 0) return;
  Batch held = held_.Finish();
  if (!held_buckets_.empty()) {
    Deal(held);
  } else {
    if (held.rows < room_rows_ * 3 / 4) {
      for (Column& column : held.columns) column = CopyRows(column, AllRows(held.rows));
    }
    deliver_(only_bucket_, std::move(held));
  }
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
