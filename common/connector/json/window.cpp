#include "common/connector/json/window.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace sluice::json {

void Window::Move(int64_t offset, size_t count) {
  const size_t kept = offset >= offset_ && offset < OffsetOf(end()) ? OffsetOf(end()) - offset : 0;
  const char* const from = end() - kept;
  Buffer previous;
  if (!buffer_.unique() || buffer_.size() < kept + count) {
    // The last block's rows may be held until the next are ready, so two buffers take turns.
    previous = std::exchange(buffer_, std::move(spare_));
    if (!buffer_.unique() || buffer_.size() < kept + count) buffer_ = Buffer(kept + count + count / 16);
  }
  std::memmove(buffer_.data(), from, kept);
  if (previous) spare_ = std::move(previous);
  const size_t read = file_.ReadAt(offset + static_cast<int64_t>(kept), buffer_.data() + kept, count);
  offset_ = offset;
  size_ = kept + read;
  ends_file_ = read < count;
  buffer_.data()[size_] = 0;
}

int64_t LineCounter::LineOf(int64_t offset) {
  constexpr size_t kReadBytes = 256 << 10;
  for (;; window_.Move(counted_to_, kReadBytes)) {
    const int64_t reached = std::min(offset, window_.OffsetOf(window_.end()));
    line_ += std::count(window_.At(counted_to_), window_.At(reached), '\n');
    counted_to_ = reached;
    if (reached == offset || window_.ends_file()) return line_;
  }
}

}  // namespace sluice::json
