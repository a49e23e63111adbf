#include "common/connector/parquet/packing.h"

#include <bit>
#include <limits>
#include <utility>

#include "common/connector/parquet/min_max.h"

namespace sluice::parquet_io {
namespace {

// A word holds this many bits after up to 7 of the byte that it starts in.
constexpr int kWordBits = 56;
constexpr size_t kGroupValues = 8;
// A shorter run saves too little to be worth ending a packed one.
constexpr size_t kShortestRun = 32;

// Joins kTogether values before each store, which shortens the chain of operations that wait for each other.
template <size_t kTogether, typename T>
void PackNarrow(const T* values, size_t count, int width, char* out) {
  uint64_t word = 0;
  unsigned filled = 0;
  const auto put = [&](uint64_t bits, unsigned bit_count) {
    word |= bits << filled;
    StoreUnaligned(out, word);
    filled += bit_count;
    out += filled / 8;
    word >>= filled & kWordBits;
    filled %= 8;
  };
  size_t i = 0;
  for (; i + kTogether <= count; i += kTogether) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (size_t j = kTogether; j > 0; --j) bits = bits << width | values[i + j - 1];
    put(bits, kTogether * width);
  }
  for (; i < count; ++i) put(values[i], width);
}

// `width` is at most kWordBits, or else all the bits of T.
template <typename T>
void Pack(std::span<const T> values, int width, ByteWriter& out) {
  const size_t bytes = (values.size() * width + 7) / 8;
  char* packed = out.Reserve(bytes);
  if (width == std::numeric_limits<T>::digits) {
    std::memcpy(packed, values.data(), bytes);
  } else if (width > kWordBits / 2) {
    PackNarrow<1>(values.data(), values.size(), width, packed);
  } else if (width > kWordBits / 4) {
    PackNarrow<2>(values.data(), values.size(), width, packed);
  } else if (width > kWordBits / 8) {
    PackNarrow<4>(values.data(), values.size(), width, packed);
  } else if (width > 0) {
    PackNarrow<8>(values.data(), values.size(), width, packed);
  }
  out.EndAt(packed + bytes);
}

template <typename T>
void AppendPackedRun(std::span<const T> values, int width, ByteWriter& out) {
  if (values.empty()) return;
  const size_t groups = (values.size() + kGroupValues - 1) / kGroupValues;
  out.AppendVarint(groups << 1 | 1);
  const size_t end = out.size() + groups * width;
  Pack(values, width, out);
  while (out.size() < end) out.AppendValue('\0');
}

// How many values equal the first, to within a word's worth except at the end.
template <typename T>
size_t RunLength(std::span<const T> values) {
  constexpr size_t kWordValues = sizeof(uint64_t) / sizeof(T);
  const uint64_t repeated = values[0] * (~uint64_t{0} / std::numeric_limits<T>::max());
  size_t length = 0;
  for (; length + kWordValues <= values.size(); length += kWordValues) {
    if (LoadUnaligned<uint64_t>(&values[length]) != repeated) return length;
  }
  while (length < values.size() && values[length] == values[0]) ++length;
  return length;
}

// Without a branch for each word, since in data with few values most stretches start like a run.
template <typename T>
bool StartsRun(const T* values) {
  const uint64_t repeated = values[0] * (~uint64_t{0} / std::numeric_limits<T>::max());
  uint64_t different = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < kShortestRun; i += sizeof(uint64_t) / sizeof(T)) {
    different |= LoadUnaligned<uint64_t>(values + i) ^ repeated;
  }
  return different == 0;
}

}  // namespace

template <typename T>
void AppendPacked(std::span<const T> values, int width, ByteWriter& out) {
  Pack(values, width, out);
}

template <typename T>
void AppendHybrid(std::span<const T> values, int width, ByteWriter& out) {
  size_t waiting = 0;  // Values at the front that go into the next packed run.
  while (waiting + kShortestRun <= values.size()) {
    if (!StartsRun(&values[waiting])) {
      waiting += kShortestRun;
      continue;
    }
    AppendPackedRun(values.first(waiting), width, out);
    values = values.subspan(std::exchange(waiting, 0));
    const size_t length = RunLength(values);
    out.AppendVarint(length << 1);
    out.Append({reinterpret_cast<const char*>(values.data()), static_cast<size_t>(width + 7) / 8});
    values = values.subspan(length);
  }
  AppendPackedRun(values, width, out);
}

template <typename T>
void Unpack(const char* packed, size_t first, int width, std::span<T> values) {
  const uint64_t mask = width == 0 ? 0 : ~uint64_t{0} >> (64 - width);
  size_t bit = first * width;
  size_t i = 0;
  if (width <= kWordBits / 4) {
    for (; i + 4 <= values.size(); i += 4, bit += 4 * static_cast<size_t>(width)) {
      uint64_t word = LoadUnaligned<uint64_t>(packed + bit / 8) >> bit % 8;
#pragma GCC unroll 4
      for (size_t j = 0; j < 4; ++j, word >>= width) values[i + j] = static_cast<T>(word & mask);
    }
  }
  for (; i < values.size() && width <= kWordBits; ++i, bit += width) {
    values[i] = static_cast<T>(LoadUnaligned<uint64_t>(packed + bit / 8) >> bit % 8 & mask);
  }
  for (; i < values.size(); ++i, bit += width) {
    values[i] = static_cast<T>(LoadUnaligned<UInt128>(packed + bit / 8) >> bit % 8 & mask);
  }
}

HybridDecoder::HybridDecoder(std::string_view bytes, int width) : bytes_(bytes), width_(width) {
  if (width > 32) Damaged("a page has indices of more than 32 bits");
}

void HybridDecoder::StartRun() {
  const uint64_t header = bytes_.TakeVarint();
  if (header > std::numeric_limits<uint32_t>::max()) Damaged("a page has an impossible run");
  run_done_ = 0;
  run_size_ = header >> 1;
  if ((header & 1) != 0) {
    // Some writers leave out the padding of the last run.
    const std::string_view packed = bytes_.Take(std::min(run_size_ * width_, bytes_.rest().size()));
    packed_ = packed.data();
    run_size_ = width_ == 0 ? run_size_ * kGroupValues : packed.size() * 8 / width_;
  } else {
    const std::string_view value = bytes_.Take(static_cast<size_t>(width_ + 7) / 8);
    packed_ = nullptr;
    repeated_ = 0;
    std::memcpy(&repeated_, value.data(), value.size());
  }
}

template <typename T>
void HybridDecoder::Read(std::span<T> values) {
  while (!values.empty()) {
    if (run_done_ == run_size_) StartRun();
    const std::span<T> part = values.first(std::min(values.size(), run_size_ - run_done_));
    if (packed_ != nullptr) {
      Unpack(packed_, run_done_, width_, part);
    } else {
      std::fill(part.begin(), part.end(), static_cast<T>(repeated_));
    }
    run_done_ += part.size();
    values = values.subspan(part.size());
  }
}

template <typename T>
void DeltaEncoder<T>::Add(std::span<const T> values) {
  if (values.empty()) return;
  const bool starts = count_ == 0;
  count_ += values.size();
  if (starts) {
    first_ = last_ = values[0];
    values = values.subspan(1);
  }
  while (!values.empty()) {
    const size_t count = std::min(values.size(), kBlockValues - delta_count_);
    Unsigned* deltas = &deltas_[delta_count_];
    deltas[0] = static_cast<Unsigned>(values[0]) - static_cast<Unsigned>(last_);
    for (size_t i = 1; i < count; ++i)
      deltas[i] = static_cast<Unsigned>(values[i]) - static_cast<Unsigned>(values[i - 1]);
    last_ = values[count - 1];
    values = values.subspan(count);
    delta_count_ += count;
    if (delta_count_ == kBlockValues) PackBlock();
  }
}

template <typename T>
void DeltaEncoder<T>::PackBlock() {
  constexpr size_t kMiniblockValues = kBlockValues / kMiniblocks;
  const T least = LeastAndGreatest<T>({reinterpret_cast<const T*>(deltas_.data()), delta_count_}).first;
  std::fill(deltas_.begin() + delta_count_, deltas_.end(), static_cast<Unsigned>(least));
  blocks_.AppendZigzag(least);
  const size_t widths_offset = blocks_.size();
  blocks_.AppendValue(std::array<uint8_t, kMiniblocks>{});
  for (size_t miniblock = 0; miniblock * kMiniblockValues < delta_count_; ++miniblock) {
    const std::span<Unsigned, kMiniblockValues> deltas(&deltas_[miniblock * kMiniblockValues], kMiniblockValues);
    Unsigned all_bits = 0;
    for (Unsigned& delta : deltas) all_bits |= delta -= static_cast<Unsigned>(least);
    const int width = std::bit_width(all_bits) > kWordBits ? 64 : std::bit_width(all_bits);
    blocks_.data()[widths_offset + miniblock] = static_cast<char>(width);
    Pack<Unsigned>(deltas, width, blocks_);
  }
  delta_count_ = 0;
}

template <typename T>
void DeltaEncoder<T>::Finish(ByteWriter& out) {
  if (delta_count_ > 0) PackBlock();
  out.AppendVarint(kBlockValues);
  out.AppendVarint(kMiniblocks);
  out.AppendVarint(std::exchange(count_, 0));
  out.AppendZigzag(std::exchange(first_, 0));
  out.Append(blocks_.view());
  blocks_.Clear();
}

DeltaDecoder::DeltaDecoder(std::string_view bytes) : bytes_(bytes) {
  const uint64_t block_values = bytes_.TakeVarint();
  miniblocks_ = bytes_.TakeVarint();
  values_left_ = bytes_.TakeVarint();
  last_ = static_cast<uint64_t>(bytes_.TakeZigzag());
  miniblock_values_ = miniblocks_ == 0 ? 0 : block_values / miniblocks_;
  if (miniblock_values_ == 0 || miniblock_values_ % kGroupValues != 0 ||
      block_values > std::numeric_limits<uint32_t>::max()) {
    Damaged("a page of deltas has an impossible block size");
  }
  miniblock_done_ = miniblock_values_;
}

void DeltaDecoder::StartMiniblock() {
  if (widths_.empty()) {
    least_delta_ = static_cast<uint64_t>(bytes_.TakeZigzag());
    widths_ = bytes_.Take(miniblocks_);
  }
  width_ = static_cast<uint8_t>(widths_[0]);
  widths_.remove_prefix(1);
  if (width_ > 64) Damaged("a page has deltas of more than 64 bits");
  const size_t used_bytes = (std::min(miniblock_values_, values_left_) * width_ + 7) / 8;
  packed_ = bytes_.Take(used_bytes).data();
  bytes_.Take(std::min(miniblock_values_ * width_ / 8 - used_bytes, bytes_.rest().size()));
  miniblock_done_ = 0;
}

void DeltaDecoder::Read(std::span<uint64_t> values) {
  if (values.size() > values_left_) Damaged("a page has fewer values than its header says");
  if (!started_ && !values.empty()) {
    started_ = true;
    values[0] = last_;
    values = values.subspan(1);
    --values_left_;
  }
  while (!values.empty()) {
    if (miniblock_done_ == miniblock_values_) StartMiniblock();
    const std::span<uint64_t> part = values.first(std::min(values.size(), miniblock_values_ - miniblock_done_));
    Unpack(packed_, miniblock_done_, width_, part);
    uint64_t last = last_;
    const uint64_t least_delta = least_delta_;
    for (uint64_t& value : part) value = last += value + least_delta;
    last_ = last;
    miniblock_done_ += part.size();
    values_left_ -= part.size();
    values = values.subspan(part.size());
  }
}

std::string_view DeltaDecoder::Rest() const {
  DeltaDecoder walker = *this;
  walker.values_left_ -= std::min<size_t>(values_left_, 1);
  while (walker.values_left_ > 0) {
    walker.StartMiniblock();
    walker.values_left_ -= std::min(walker.values_left_, miniblock_values_);
  }
  return walker.bytes_.rest();
}

template void AppendPacked(std::span<const uint8_t>, int, ByteWriter&);
template void AppendHybrid(std::span<const uint8_t>, int, ByteWriter&);
template void AppendHybrid(std::span<const uint16_t>, int, ByteWriter&);
template void Unpack(const char*, size_t, int, std::span<uint8_t>);
template void HybridDecoder::Read(std::span<uint8_t>);
template void HybridDecoder::Read(std::span<uint32_t>);
template class DeltaEncoder<int32_t>;
template class DeltaEncoder<int64_t>;

}  // namespace sluice::parquet_io
