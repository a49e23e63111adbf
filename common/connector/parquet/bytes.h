// Writing and reading the bytes of pages.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/connector/typed/fixed_width.h"
#include "common/data/buffer.h"

namespace sluice::parquet_io {

// Whoever knows the file and the column adds them to the message.
[[noreturn]] inline void Damaged(std::string_view what) { Throw(ErrorKind::kFailed, "the file is damaged: {}", what); }

// Bytes that grow at the end.
class ByteWriter {
 public:
  // Room for `count` more bytes and Buffer::kPadding. EndAt then says how many were written.
  char* Reserve(size_t count) {
    if (!buffer_ || size_ + count > buffer_.size()) Grow(size_ + count);
    return buffer_.data() + size_;
  }
  void EndAt(const char* end) { size_ = static_cast<size_t>(end - buffer_.data()); }

  void Append(std::string_view bytes) { EndAt(std::copy(bytes.begin(), bytes.end(), Reserve(bytes.size()))); }
  template <typename T>
  void AppendValue(T value) {
    StoreUnaligned(Reserve(sizeof(T)), value);
    size_ += sizeof(T);
  }
  void AppendVarint(uint64_t value) {
    char* out = Reserve(1);
    for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
    *out = static_cast<char>(value);
    EndAt(out + 1);
  }
  void AppendZigzag(int64_t value) {
    AppendVarint(static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63));
  }
  void Clear() { size_ = 0; }

  char* data() const { return buffer_.data(); }
  std::string_view view() const { return {buffer_.data(), size_}; }
  size_t size() const { return size_; }
  size_t capacity() const { return buffer_.size(); }

 private:
  // With few different sizes, the allocator reuses memory that is already mapped.
  void Grow(size_t bytes) { buffer_.Reallocate(std::bit_ceil(bytes), size_); }

  Buffer buffer_;
  size_t size_ = 0;
};

// The same for many bytes, which stay where they are, in blocks of one size.
class ByteChain {
 public:
  void Append(std::string_view bytes) {
    for (size_ += bytes.size(); !bytes.empty();) {
      if (blocks_.empty() || blocks_.back().size() == kBlockBytes) {
        blocks_.emplace_back();
        if (blocks_.size() > 1) blocks_.back().Reserve(kBlockBytes);
      }
      const std::string_view part = bytes.substr(0, kBlockBytes - blocks_.back().size());
      blocks_.back().Append(part);
      bytes.remove_prefix(part.size());
    }
  }

  const std::vector<ByteWriter>& blocks() const { return blocks_; }
  size_t size() const { return size_; }
  size_t capacity() const { return blocks_.empty() ? 0 : blocks_.size() * blocks_.front().capacity(); }

 private:
  static constexpr size_t kBlockBytes = 64 << 10;

  std::vector<ByteWriter> blocks_;
  size_t size_ = 0;
};

// Takes bytes from the front of a part of a Buffer, and throws rather than pass its end.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view Take(size_t count) {
    if (count > rest_.size()) Damaged("a page or the footer ends too early");
    rest_.remove_prefix(count);
    return {rest_.data() - count, count};
  }
  template <typename T>
  T TakeValue() {
    return LoadUnaligned<T>(Take(sizeof(T)).data());
  }
  uint64_t TakeVarint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = TakeValue<uint8_t>();
      value |= static_cast<uint64_t>(byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    Damaged("a number is too long");
  }
  int64_t TakeZigzag() {
    const uint64_t value = TakeVarint();
    return static_cast<int64_t>(value >> 1 ^ (0 - (value & 1)));
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace sluice::parquet_io
