#include "common/connector/parquet/snappy_encoder.h"

#include <array>
#include <bit>
#include <utility>

namespace sluice::parquet_io {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr int kTableBits = 12;
constexpr size_t kShortLiteralBytes = 16;
constexpr size_t kLongestTaggedLiteral = 60;
constexpr size_t kLongestCopy = 64;
// After this many places without a match, the search takes longer steps.
constexpr int kPatienceBits = 4;

char* WriteLiteral(const char* from, size_t size, char* out) {
  if (size <= kShortLiteralBytes) {
    // Without a branch for an empty one, whose tag is overwritten.
    *out = static_cast<char>((size - 1) << 2);
    std::memcpy(out + 1, from, kShortLiteralBytes);
    return out + size + (size > 0 ? 1 : 0);
  }
  const size_t size_bytes = size <= kLongestTaggedLiteral ? 0 : (std::bit_width(size - 1) + 7) / 8;
  *out++ = static_cast<char>((size_bytes == 0 ? size - 1 : kLongestTaggedLiteral - 1 + size_bytes) << 2);
  StoreUnaligned(out, static_cast<uint32_t>(size - 1));
  std::memcpy(out + size_bytes, from, size);
  return out + size_bytes + size;
}

char* WriteCopy(size_t offset, size_t size, char* out) {
  constexpr uint32_t kCopyTag = 2;
  constexpr size_t kCopyBytes = 3;
  do {
    const size_t part = std::min(size, kLongestCopy);
    StoreUnaligned(out, static_cast<uint32_t>(kCopyTag | (part - 1) << 2 | offset << 8));
    out += kCopyBytes;
    size -= part;
  } while (size > 0);
  return out;
}

// Of bytes that agree in their first word, up to `most`.
size_t MatchSize(const char* earlier, const char* later, size_t most) {
  for (size_t size = kWordBytes; size < most; size += 2 * kWordBytes) {
    const uint64_t low = LoadUnaligned<uint64_t>(earlier + size) ^ LoadUnaligned<uint64_t>(later + size);
    const uint64_t high =
        LoadUnaligned<uint64_t>(earlier + size + kWordBytes) ^ LoadUnaligned<uint64_t>(later + size + kWordBytes);
    if ((low | high) == 0) continue;
    const auto low_bits = static_cast<size_t>(std::countr_zero(low));
    return std::min(most, size + (low_bits + (low_bits >> 6) * std::countr_zero(high)) / 8);
  }
  return most;
}

}  // namespace

void SnappyCompressLongMatches(std::string_view plain, ByteWriter& out) {
  out.AppendVarint(plain.size());
  char* next = out.Reserve(plain.size() + plain.size() / 8 + 4 * kShortLiteralBytes);
  const char* text = plain.data();
  // The low bits of the place where each hash was last seen, which is all that a copy can reach.
  std::array<uint16_t, 1 << kTableBits> seen{};
  size_t written = 0;
  for (size_t at = 1; at + kWordBytes <= plain.size();) {
    const auto word = LoadUnaligned<uint64_t>(text + at);
    uint16_t& last = seen[word * 0x9E3779B185EBCA87ULL >> (64 - kTableBits)];
    const size_t offset = static_cast<uint16_t>(at - std::exchange(last, static_cast<uint16_t>(at)));
    if (LoadUnaligned<uint64_t>(text + at - offset) != word || offset == 0) {
      at += 1 + ((at - written) >> kPatienceBits);
      continue;
    }
    const size_t size = MatchSize(text + at - offset, text + at, plain.size() - at);
    next = WriteCopy(offset, size, WriteLiteral(text + written, at - written, next));
    written = at += size;
  }
  out.EndAt(WriteLiteral(text + written, plain.size() - written, next));
}

void SnappyWrap(std::string_view plain, ByteWriter& out) {
  out.AppendVarint(plain.size());
  out.EndAt(WriteLiteral(plain.data(), plain.size(), out.Reserve(plain.size() + 2 * kShortLiteralBytes)));
}

}  // namespace sluice::parquet_io
