#include <fcntl.h>

#include "common/base/codec.h"
#include "common/data/serialize.h"
#include "worker/cache/part_file.h"

namespace sluice {
namespace {

constexpr size_t kLeastBlockRows = kBatchRows / 2;
constexpr size_t kWriteBytes = 1 << 20;

}  // namespace

PartWriter::PartWriter(const CacheAccess& cache, const std::string& file)
    : folder_(cache.folder), part_{cache.holder, cache.address, file} {}

void PartWriter::Write(const Batch& batch) {
  if (small_batches_.rows() == 0 && batch.rows >= kLeastBlockRows) return WriteBlock(batch);
  small_batches_.Append(batch);
  if (small_batches_.rows() >= kBatchRows || small_batches_.bytes() >= kWriteBytes) WriteBlock(small_batches_.Finish());
}

std::optional<CachePart> PartWriter::Finish() {
  if (small_batches_.rows() > 0) WriteBlock(small_batches_.Finish());
  if (!blocks_.empty()) {
    part_.blocks = std::ssize(blocks_);
    part_.index = Append(Encode(blocks_));
    has_given_up_ |= part_.index.size > kMostCacheBlockBytes;
    Flush();
  }
  return has_given_up_ ? std::nullopt : std::optional(part_);
}

void PartWriter::WriteBlock(const Batch& batch) {
  CacheBlock& block = blocks_.emplace_back(static_cast<int64_t>(batch.rows));
  part_.rows += block.rows;
  int64_t block_bytes = 0;
  for (const Column& column : batch.columns) {
    const Buffer bytes = SerializeBatch({batch.rows, {column}});
    block_bytes += block.columns.emplace_back(Append({bytes.data(), bytes.size()})).size;
  }
  has_given_up_ |= block_bytes > kMostCacheBlockBytes;
  if (unwritten_.size() >= kWriteBytes) Flush();
}

Extent PartWriter::Append(std::string_view bytes) {
  const Extent extent = ExtentOf(written_bytes_ + std::ssize(unwritten_), bytes);
  unwritten_ += bytes;
  return extent;
}

void PartWriter::Flush() {
  has_given_up_ = has_given_up_ || !folder_.TryTake(std::ssize(unwritten_));
  if (has_given_up_) return;
  try {
    if (!file_) file_ = Descriptor::Open(folder_.PathOf(part_.file), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    file_.WriteAt(written_bytes_, unwritten_);
  } catch (const Error&) {
    has_given_up_ = true;
  }
  written_bytes_ += std::ssize(unwritten_);
  unwritten_.clear();
}

}  // namespace sluice
