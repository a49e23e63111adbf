#include "worker/operators/workspace.h"

#include <fcntl.h>
#include <mimalloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "common/base/error.h"
#include "common/data/serialize.h"

// Only the program itself links this allocator.
#pragma weak mi_collect

namespace sluice::exec {
namespace {

// Keeps the row numbers of any one holder within 32 bits.
constexpr size_t kLargestHoldingBytes = size_t{8} << 30;
constexpr size_t kSmallestHoldingBytes = 256 << 10;

constexpr int64_t kTrimEveryMilliseconds = 10;

// The process's memory that no file backs, or 0 where that cannot be told.
int64_t ResidentBytes() {
  static const Descriptor file(open("/proc/self/statm", O_RDONLY | O_CLOEXEC), "/proc/self/statm");
  char text[128] = {};
  if (!file || pread(file.number(), text, sizeof(text) - 1, 0) <= 0) return 0;
  char* next = text;
  std::strtoll(next, &next, 10);
  const int64_t resident_pages = std::strtoll(next, &next, 10);
  return (resident_pages - std::strtoll(next, &next, 10)) * sysconf(_SC_PAGESIZE);
}

// The allocator keeps freed memory for a while, which is fast but can double what the process holds. Near the limit,
// it must give that back.
void TrimNearLimit(int64_t limit_bytes) {
  thread_local int64_t due_milliseconds = 0;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  const int64_t milliseconds = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (milliseconds < due_milliseconds || &mi_collect == nullptr) return;
  due_milliseconds = milliseconds + kTrimEveryMilliseconds;
  if (ResidentBytes() > limit_bytes / 10 * 9) mi_collect(true);
}

Descriptor CreateNameless(const std::string& folder) {
  std::string path = folder + "/spill-XXXXXX";
  const int number = mkostemp(path.data(), O_CLOEXEC);
  if (number < 0) ThrowErrno(ErrorKind::kTransient, "create a spill file in", folder);
  unlink(path.c_str());
  return {number, path};
}

}  // namespace

void Workspace::Tick() const {
  progress.fetch_add(1, std::memory_order_relaxed);
  TrimNearLimit(memory.limit_bytes());
  if (cancelled.load(std::memory_order_relaxed)) Throw(ErrorKind::kTransient, "the attempt was cancelled");
}

size_t Workspace::share_bytes() const { return static_cast<size_t>(memory.limit_bytes() / 2 / threads); }

Allowance::Allowance(const Workspace& workspace, size_t most_bytes)
    : reservation_(workspace.memory),
      least_bytes_(std::clamp(workspace.share_bytes() / 16, kSmallestHoldingBytes, kLargestHoldingBytes)),
      most_bytes_(std::min(most_bytes, kLargestHoldingBytes)) {}

bool Allowance::TryHold(size_t bytes) {
  if (bytes > least_bytes_) return bytes <= most_bytes_ && reservation_.TryResize(static_cast<int64_t>(bytes));
  Hold(bytes);
  return true;
}

Extent SpillFile::Write(const Batch& batch, Workspace& workspace) {
  workspace.Tick();
  if (!file_) {
    file_ = CreateNameless(workspace.scratch_folder);
    for (const Column& column : batch.columns) types_.push_back(column.type);
  }
  const Buffer bytes = SerializeBatch(batch);
  const Extent extent = file_.WriteChecked(size_, {bytes.data(), bytes.size()});
  size_ = extent.end();
  workspace.spilled_bytes += extent.size;
  return extent;
}

Batch SpillFile::Read(const Extent& extent) const {
  const Buffer bytes(static_cast<size_t>(extent.size));
  file_.ReadChecked(extent, bytes.data());
  return DeserializeBatch(bytes, types_);
}

}  // namespace sluice::exec
