// A view of part of a file. Moving forward never reads a byte twice, as a compressed file needs.
#pragma once

#include <cstdint>

#include "common/connector/csv/record.h"
#include "common/data/buffer.h"
#include "common/io/input_file.h"

namespace sluice::csv {

class Window {
 public:
  explicit Window(InputFile& file) : file_(file) {}

  // About `size` bytes from `offset`, followed by Buffer::kPadding readable ones. A last line gets its line end.
  // They are valid until the next call, or for as long as a copy of buffer() lives.
  Chunk Load(int64_t offset, size_t size);

  // The size to try after `size` bytes did not hold the record at `offset`. Throws past the limit on records.
  size_t Enlarge(int64_t offset, size_t size);

  // The offset of a place in the chunk last loaded from `offset`; the end of the file for one past an added line end.
  int64_t OffsetOf(int64_t offset, size_t place) const;

  const Buffer& buffer() const { return buffer_; }
  InputFile& file() const { return file_; }

 private:
  void Fill(int64_t offset, size_t size);
  int64_t end() const { return offset_ + static_cast<int64_t>(size_); }

  InputFile& file_;
  Buffer buffer_;
  int64_t offset_ = 0;
  size_t size_ = 0;
  bool at_end_ = false;
};

// Counts lines from the start of a file.
class LineCounter {
 public:
  explicit LineCounter(Window& window) : window_(window) {}

  // From 1. Each offset is the start of a line, and not below the one before.
  int64_t LineAt(int64_t offset);

 private:
  Window& window_;
  int64_t offset_ = 0;
  int64_t line_ = 1;
};

}  // namespace sluice::csv
