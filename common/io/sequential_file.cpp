#include "common/io/sequential_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "common/base/error.h"

namespace sluice {
namespace {

constexpr size_t kBlockBytes = 4096;  // What direct writes are aligned to, in memory and in the file.
constexpr size_t kFirstBufferBytes = 1 << 20;
// From a huge page a direct write is twice as fast, but in a virtual machine it can take milliseconds to get one.
constexpr size_t kHugePageBytes = 2 << 20;
constexpr int64_t kHugePageFromBytes = 96 << 20;
constexpr size_t kUnbufferedBytes = 64 << 10;
constexpr int64_t kDirectFromBytes = 1 << 20;

}  // namespace

SequentialFile::SequentialFile(Descriptor file, int64_t kept_bytes, Lifetime lifetime)
    : file_(std::move(file)),
      buffer_offset_(kept_bytes / static_cast<int64_t>(kBlockBytes) * static_cast<int64_t>(kBlockBytes)),
      first_offset_(buffer_offset_),
      mode_(lifetime == Lifetime::kLasting ? Mode::kSmall : Mode::kTemporary) {
  UseBuffer(kFirstBufferBytes, kBlockBytes);
  filled_ = kept_bytes - buffer_offset_;
  if (file_.ReadAt(buffer_offset_, buffer_, filled_) != filled_) {
    Throw(ErrorKind::kTransient, "{} has fewer than the {} bytes that were written to it", file_.path(), kept_bytes);
  }
}

void SequentialFile::Write(std::string_view bytes) {
  if (mode_ == Mode::kTemporary && bytes.size() >= kUnbufferedBytes) {
    file_.WriteAt(buffer_offset_, {buffer_, filled_});
    file_.WriteAt(size(), bytes);
    buffer_offset_ = size() + static_cast<int64_t>(bytes.size());
    filled_ = 0;
    return;
  }
  while (!bytes.empty()) {
    const size_t count = std::min(bytes.size(), buffer_bytes_ - filled_);
    std::memcpy(buffer_ + filled_, bytes.data(), count);
    filled_ += count;
    bytes.remove_prefix(count);
    if (filled_ == buffer_bytes_) Flush();
  }
}

void SequentialFile::Flush() {
  if (filled_ == 0) return;
  if (mode_ == Mode::kSmall && size() >= kDirectFromBytes) SetMode(Mode::kDirect);
  if (mode_ == Mode::kDirect) {
    const size_t padded = (filled_ + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    std::memset(buffer_ + filled_, 0, padded - filled_);
    // Whatever the cause of a failure, the ordinary write below either works or reports it.
    if (pwrite(file_.number(), buffer_, padded, buffer_offset_) != static_cast<ssize_t>(padded)) SetMode(Mode::kCached);
  }
  if (mode_ != Mode::kDirect) file_.WriteAt(buffer_offset_, {buffer_, filled_});
  if (mode_ == Mode::kCached) {
    sync_file_range(file_.number(), buffer_offset_, static_cast<off64_t>(filled_), SYNC_FILE_RANGE_WRITE);
  }
  // The last block is not full, so it will be written again.
  const size_t done = filled_ / kBlockBytes * kBlockBytes;
  std::memmove(buffer_, buffer_ + done, filled_ - done);
  buffer_offset_ += static_cast<int64_t>(done);
  filled_ -= done;
  if (mode_ == Mode::kDirect && buffer_bytes_ < kHugePageBytes && size() - first_offset_ >= kHugePageFromBytes)
    UseBuffer(kHugePageBytes, kHugePageBytes);
}

void SequentialFile::Close() {
  Flush();
  if (ftruncate(file_.number(), size()) != 0) ThrowErrno(ErrorKind::kTransient, "write", file_.path());
}

void SequentialFile::UseBuffer(size_t bytes, size_t alignment) {
  Buffer memory(bytes + alignment);
  char* buffer = memory.data() + (-reinterpret_cast<uintptr_t>(memory.data()) & (alignment - 1));
  if (alignment == kHugePageBytes) madvise(buffer, bytes, MADV_HUGEPAGE);
  std::copy_n(buffer_, filled_, buffer);
  memory_ = std::move(memory);
  buffer_ = buffer;
  buffer_bytes_ = bytes;
}

void SequentialFile::SetMode(Mode mode) {
  mode_ = fcntl(file_.number(), F_SETFL, mode == Mode::kDirect ? O_DIRECT : 0) == 0 ? mode : Mode::kCached;
}

}  // namespace sluice
