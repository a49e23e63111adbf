#include "common/connector/parquet/snappy_decoder.h"

#include <algorithm>
#include <array>

#include "common/connector/parquet/bytes.h"

namespace sluice::parquet_io {
namespace {

// The low two bits of the byte that starts each element.
constexpr uint32_t kLiteral = 0;
constexpr uint32_t kNearCopy = 1;  // 4 to 11 bytes, with an offset of 11 bits.
constexpr uint32_t kCopy = 2;      // Up to 64 bytes, with an offset of 16 bits.

constexpr size_t kLongestShortLiteral = 60;
// Short elements move this many bytes whatever their size, which is faster than finding out.
constexpr size_t kMoveBytes = 32;

// The two may overlap.
void MoveFixed(char* to, const char* from) {
  const auto low = LoadUnaligned<std::array<char, kMoveBytes / 2>>(from);
  const auto high = LoadUnaligned<std::array<char, kMoveBytes / 2>>(from + kMoveBytes / 2);
  StoreUnaligned(to, low);
  StoreUnaligned(to + kMoveBytes / 2, high);
}

// What the first byte says about an element, arranged so that `size > offset` marks all but the simple ones.
struct Element {
  uint32_t size = 0;
  uint16_t offset_mask = 0;  // For the next two bytes.
  uint16_t offset_base = 0;
};

constexpr auto kElements = [] {
  constexpr uint32_t kNotSimple = 1 << 20;
  std::array<Element, 256> elements;
  for (uint32_t tag = 0; tag < elements.size(); ++tag) {
    const uint32_t size = (tag >> 2) + 1;
    Element& element = elements[tag] = {kNotSimple, 0, 0};
    if ((tag & 3) == kNearCopy) element = {(tag >> 2 & 7) + 4, 0xFF, static_cast<uint16_t>(tag >> 5 << 8)};
    if ((tag & 3) == kLiteral && size <= kMoveBytes) element = {size, 0, kMoveBytes};
    if ((tag & 3) == kCopy && size <= kMoveBytes) element = {size, 0xFFFF, 0};
  }
  return elements;
}();

// A copy that may overlap itself, and so repeat its first `offset` bytes.
void Repeat(char* out, size_t offset, size_t size) {
  if (offset < sizeof(uint64_t)) {
    for (size_t i = 0; i < size; ++i) out[i] = *(out + i - offset);
    return;
  }
  for (size_t i = 0; i < size; i += sizeof(uint64_t))
    StoreUnaligned(out + i, LoadUnaligned<uint64_t>(out + i - offset));
}

struct Cursor {
  const char* in = nullptr;
  char* out = nullptr;
};

// Any element. Returns null pointers if it is invalid.
Cursor DecodeElement(Cursor at, const char* in_end, std::span<char> plain) {
  const auto tag = static_cast<uint8_t>(*at.in++);
  const uint64_t next = LoadUnaligned<uint32_t>(at.in);
  const auto done = static_cast<size_t>(at.out - plain.data());
  size_t size = (tag >> 2) + size_t{1};
  if ((tag & 3) == kLiteral) {
    if (size > kLongestShortLiteral) {
      const size_t size_bytes = size - kLongestShortLiteral;
      size = (next & ((uint64_t{1} << 8 * size_bytes) - 1)) + 1;
      at.in += size_bytes;
    }
    if (static_cast<ptrdiff_t>(size) > in_end - at.in || size > plain.size() - done) return {};
    return {at.in + size, std::copy_n(at.in, size, at.out)};
  }
  const size_t offset_bytes = size_t{1} << ((tag & 3) - 1);
  const size_t offset = (next & ((uint64_t{1} << 8 * offset_bytes) - 1)) + kElements[tag].offset_base;
  if ((tag & 3) == kNearCopy) size = kElements[tag].size;
  if (offset == 0 || offset > done || size > plain.size() - done) return {};
  Repeat(at.out, offset, size);
  return {at.in + offset_bytes, at.out + size};
}

// Each element starts where the one before ends, so decoding waits for that chain. It is shortest if the size that an
// element would have at each byte is worked out beforehand, which is done for many bytes at once.
void FindElementSizes(const char* in, std::span<uint8_t> sizes) {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const auto tag = static_cast<uint8_t>(in[i]);
    const uint8_t kind = tag & 3;
    sizes[i] = kind == kLiteral ? static_cast<uint8_t>((tag >> 2) + 2) : static_cast<uint8_t>(kind + 1);
  }
}

// The elements that start within the next few hundred bytes.
Cursor DecodeStretch(Cursor at, const char* in_end, std::span<char> plain) {
  std::array<uint8_t, 512> element_sizes;
  const size_t stretch = std::min(element_sizes.size(), static_cast<size_t>(in_end - at.in));
  FindElementSizes(at.in, {element_sizes.data(), stretch});
  size_t read = 0;
  auto done = static_cast<size_t>(at.out - plain.data());
  while (read < stretch && done <= plain.size()) {
    const char* in = at.in + read;
    char* out = plain.data() + done;
    const auto tag = static_cast<uint8_t>(*in);
    const Element& element = kElements[tag];
    const size_t offset = (size_t{LoadUnaligned<uint16_t>(in + 1)} & element.offset_mask) + element.offset_base;
    if (element.size > offset || offset > done) [[unlikely]] {
      const Cursor next = DecodeElement({in, out}, in_end, plain);
      if (next.in == nullptr) return next;
      read = static_cast<size_t>(next.in - at.in);
      done = static_cast<size_t>(next.out - plain.data());
      continue;
    }
    const char* copied = out - offset;
    MoveFixed(out, __builtin_expect_with_probability((tag & 3) == kLiteral, true, 0.5) ? in + 1 : copied);
    done += element.size;
    read += element_sizes[read];
  }
  return done <= plain.size() ? Cursor{at.in + read, plain.data() + done} : Cursor{};
}

}  // namespace

bool SnappyDecompress(std::string_view compressed, std::span<char> plain) {
  ByteReader header(compressed);
  if (header.TakeVarint() != plain.size()) return false;
  Cursor at{header.rest().data(), plain.data()};
  const char* in_end = at.in + header.rest().size();
  while (at.in != nullptr && at.in < in_end) at = DecodeStretch(at, in_end, plain);
  return at.in == in_end && at.out == plain.data() + plain.size();
}

}  // namespace sluice::parquet_io
