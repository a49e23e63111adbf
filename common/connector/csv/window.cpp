#include "common/connector/csv/window.h"

#include <algorithm>

#include "common/base/error.h"

namespace sluice::csv {
namespace {

// The bytes do not end between a CR and its LF, and the byte after them is readable.
int64_t CountLineEnds(std::string_view bytes) {
  const char* data = bytes.data();
  uint32_t count = 0;
  for (size_t at = 0; at < bytes.size(); ++at)
    count += (data[at] == '\n') | ((data[at] == '\r') & (data[at + 1] != '\n'));
  return count;
}

}  // namespace

void Window::Fill(int64_t offset, size_t size) {
  const size_t kept = offset >= offset_ && offset < end() ? end() - offset : 0;
  const bool reaches_end = file_.seekable() && offset + static_cast<int64_t>(size) >= file_.size();
  if (reaches_end) size = std::max<int64_t>(file_.size() - offset, 0);
  // Columns may still point into the old buffer.
  Buffer next = buffer_.unique() && buffer_.size() > size ? buffer_ : Buffer(size + 1);
  if (kept > 0) std::memmove(next.data(), buffer_.data() + (offset - offset_), kept);
  buffer_ = std::move(next);
  offset_ = offset;
  size_ = kept;
  if (size > kept) size_ += file_.ReadAt(end(), buffer_.data() + kept, size - kept);
  at_end_ = reaches_end || size_ < size;
  std::memset(buffer_.data() + size_, 0, Buffer::kPadding);
  if (at_end_) buffer_.data()[size_] = '\n';
}

Chunk Window::Load(int64_t offset, size_t size) {
  const int64_t wanted_end = offset + static_cast<int64_t>(size);
  if (!buffer_ || offset < offset_ || offset > end() || (wanted_end > end() && !at_end_)) Fill(offset, size);
  std::string_view bytes(buffer_.data() + (offset - offset_), std::min(wanted_end, end()) - offset);
  if (at_end_ && wanted_end >= end()) {
    return {{bytes.data(), bytes.size() + (!bytes.empty() && bytes.back() != '\n')}, true};
  }
  while (bytes.ends_with('\r')) bytes.remove_suffix(1);
  return {bytes, false};
}

size_t Window::Enlarge(int64_t offset, size_t size) {
  if (size >= kMaxRecordBytes) {
    Window from_start(file_);
    Throw(ErrorKind::kFailed, "{}:{}: the row is longer than the limit of {} MB; is a quote left open?", file_.path(),
          LineCounter(from_start).LineAt(offset), kMaxRecordBytes >> 20);
  }
  return std::min(size * 4, kMaxRecordBytes);
}

int64_t Window::OffsetOf(int64_t offset, size_t place) const {
  return std::min(offset + static_cast<int64_t>(place), end());
}

int64_t LineCounter::LineAt(int64_t offset) {
  constexpr int64_t kStepBytes = 256 << 10;
  while (offset_ < offset) {
    // The byte after the step is loaded too, to tell a CR from a CRLF.
    const int64_t step = std::min(offset - offset_, kStepBytes);
    const Chunk chunk = window_.Load(offset_, step + 1);
    if (chunk.is_last && static_cast<int64_t>(chunk.bytes.size()) < step) break;
    line_ += CountLineEnds({chunk.bytes.data(), static_cast<size_t>(step)});
    offset_ += step;
  }
  return line_;
}

}  // namespace sluice::csv
