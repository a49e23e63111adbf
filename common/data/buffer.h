// Raw memory for columns.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "common/data/text.h"

namespace sluice {

// Shared bytes, aligned to 16. Copies refer to the same memory; whoever allocates it fills it before sharing it.
class Buffer {
 public:
  // This many bytes past the end may be read and overwritten, so that kernels need no tail loop.
  static constexpr size_t kPadding = 64;

  Buffer() = default;
  // Not initialised.
  explicit Buffer(size_t size);
  static Buffer Filled(size_t size, unsigned char byte);
  // One owner that keeps many alive, and so is cheap to copy. It has their total size, but no bytes to read.
  static Buffer Bundle(std::vector<Buffer> buffers);

  template <typename T = char>
  T* data() const {
    return reinterpret_cast<T*>(memory_.get());
  }
  size_t size() const { return size_; }
  explicit operator bool() const { return memory_ != nullptr; }
  bool operator==(const Buffer& other) const { return memory_ == other.memory_; }

  // Whether nothing else refers to the memory, so that it can be filled again.
  bool unique() const { return memory_.use_count() == 1; }
  Buffer Slice(size_t offset, size_t size) const;
  // Moves to new memory of `size` bytes, keeping the first `kept`.
  void Reallocate(size_t size, size_t kept);

 private:
  std::shared_ptr<char> memory_;
  size_t size_ = 0;
};

// Room for the bytes of long texts. What it hands out never moves.
class Arena {
 public:
  // At least Buffer::kPadding bytes past the end are readable.
  char* Allocate(size_t size) {
    if (size > left_) Grow(size);
    left_ -= size;
    next_ += size;
    return next_ - size;
  }

  // A Text that refers to nothing outside this arena.
  Text Copy(std::string_view text) {
    if (text.size() <= Text::kInlineBytes) return Text(text);
    char* copy = Allocate(text.size());
    std::memcpy(copy, text.data(), text.size());
    return Text::FromPadded(copy, text.size());
  }
  Text Copy(const Text& text) { return text.is_inline() ? text : Copy(text.view()); }

  size_t bytes() const { return bytes_; }
  // For a column's owners.
  const std::vector<Buffer>& blocks() const { return blocks_; }

 private:
  void Grow(size_t size);

  std::vector<Buffer> blocks_;
  char* next_ = nullptr;
  size_t left_ = 0;
  size_t bytes_ = 0;
};

}  // namespace sluice
