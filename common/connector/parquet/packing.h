// Parquet's packed integers, in both directions: bit packing, its hybrid with runs, and deltas.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "common/connector/parquet/bytes.h"

namespace sluice::parquet_io {

// Appends the low `width` bits of each value, whose other bits are zero..
template <typename T>
void AppendPacked(std::span<const T> values, int width, ByteWriter& out);

// The same as runs of one value and runs of packed values. T is uint8_t or uint16_t.
template <typename T>
void AppendHybrid(std::span<const T> values, int width, ByteWriter& out);

// Reads values of `width` bits, starting at the value `first`.
template <typename T>
void Unpack(const char* packed, size_t first, int width, std::span<T> values);

class HybridDecoder {
 public:
  HybridDecoder(std::string_view bytes, int width);

  // T is uint8_t or uint32_t, and holds the width.
  template <typename T>
  void Read(std::span<T> values);

 private:
  void StartRun();

  ByteReader bytes_;
  int width_;
  size_t run_size_ = 0;
  size_t run_done_ = 0;
  const char* packed_ = nullptr;  // Null in a run of one value.
  uint32_t repeated_ = 0;
};

// DELTA_BINARY_PACKED for int32_t or int64_t. Packs each block as soon as it is full.
template <typename T>
class DeltaEncoder {
 public:
  void Add(std::span<const T> values);
  // Appends all that was added, and starts again.
  void Finish(ByteWriter& out);
  size_t bytes() const { return blocks_.size(); }

 private:
  using Unsigned = std::make_unsigned_t<T>;
  static constexpr size_t kBlockValues = 256;
  static constexpr size_t kMiniblocks = 4;

  void PackBlock();

  size_t count_ = 0;
  T first_ = 0;
  T last_ = 0;
  std::array<Unsigned, kBlockValues> deltas_;
  size_t delta_count_ = 0;
  ByteWriter blocks_;
};

// Values of 32 bits are the low halves of those that it gives.
class DeltaDecoder {
 public:
  explicit DeltaDecoder(std::string_view bytes);

  void Read(std::span<uint64_t> values);
  // What follows the last value. Only before the first Read.
  std::string_view Rest() const;

 private:
  void StartMiniblock();

  ByteReader bytes_;
  size_t miniblocks_ = 0;
  size_t miniblock_values_ = 0;
  size_t values_left_ = 0;
  bool started_ = false;
  uint64_t last_ = 0;
  uint64_t least_delta_ = 0;
  std::string_view widths_;  // Of the block's miniblocks that are still to come.
  const char* packed_ = nullptr;
  int width_ = 0;
  size_t miniblock_done_ = 0;
};

}  // namespace sluice::parquet_io
