// Bytes that can be read only in order, such as the result of decompression.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "common/data/buffer.h"

namespace sluice {

// For one thread at a time.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Gives up to `count` bytes, which is room for at least one character, and none only at the end.
  virtual size_t Read(char* into, size_t count) = 0;
};

// The input of a decoder: the bytes of a stream that were read and are not yet consumed.
class StreamWindow {
 public:
  explicit StreamWindow(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

  char* data() const { return buffer_.data() + begin_; }
  size_t size() const { return end_ - begin_; }
  void Consume(size_t count) { begin_ += count; }

  // Reads more after the few bytes that are left. False at the end of the stream.
  bool Refill() {
    std::memmove(buffer_.data(), data(), size());
    end_ = size();
    begin_ = 0;
    const size_t got = stream_->Read(buffer_.data() + end_, buffer_.size() - end_);
    end_ += got;
    return got > 0;
  }

 private:
  std::unique_ptr<ByteStream> stream_;
  Buffer buffer_{128 << 10};
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace sluice
