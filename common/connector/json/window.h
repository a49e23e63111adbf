// A part of a file in memory, which moves forwards.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/data/buffer.h"
#include "common/io/input_file.h"

namespace sluice::json {

// A zero byte follows its text. Memory that a copy of buffer() still refers to is not used again.
class Window {
 public:
  // It starts empty, at offset 0.
  explicit Window(InputFile& file) : file_(file), buffer_(0) { *buffer_.data() = 0; }

  // Starts at `offset` instead, keeps what it holds from there on, and reads `count` bytes more.
  void Move(int64_t offset, size_t count);

  const char* begin() const { return buffer_.data(); }
  const char* end() const { return begin() + size_; }
  std::string_view From(const char* at) const { return {at, end()}; }
  int64_t OffsetOf(const char* at) const { return offset_ + (at - begin()); }
  const char* At(int64_t offset) const { return begin() + (offset - offset_); }
  bool ends_file() const { return ends_file_; }
  const Buffer& buffer() const { return buffer_; }

 private:
  InputFile& file_;
  Buffer buffer_;
  Buffer spare_;
  int64_t offset_ = 0;
  size_t size_ = 0;
  bool ends_file_ = false;
};

// Tells the lines of ascending offsets in one pass.
class LineCounter {
 public:
  explicit LineCounter(InputFile& file) : window_(file) {}

  // From 1. Afterwards the window reaches the offset.
  int64_t LineOf(int64_t offset);
  Window& window() { return window_; }

 private:
  Window window_;
  int64_t counted_to_ = 0;
  int64_t line_ = 1;
};

}  // namespace sluice::json
