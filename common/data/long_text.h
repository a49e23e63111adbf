// Hashing and comparing texts that are not inline. Most are not much longer, and those take four overlapping words,
// without a call or a branch on their size.
#pragma once

#include <xxhash.h>

#include <algorithm>
#include <array>

#include "common/data/text.h"
#include "common/data/type.h"

namespace sluice {

inline constexpr size_t kFourWordBytes = 32;

// Of a text of 8 to kFourWordBytes bytes, all of which they cover.
inline std::array<uint64_t, 4> FourWordsOf(const char* text, size_t size) {
  const auto word_at = [text, last = size - sizeof(uint64_t)](size_t offset) {
    uint64_t word = 0;
    std::memcpy(&word, text + std::min(offset, last), sizeof(word));
    return word;
  };
  return {word_at(0), word_at(8), word_at(16), word_at(24)};
}

inline uint64_t FoldedProduct(uint64_t left, uint64_t right) {
  const UInt128 product = UInt128{left} * right;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// The constants are no UTF-8, so no valid text makes a factor zero.
inline uint64_t HashLongText(const Text& text) {
  if (text.size() > kFourWordBytes) return XXH3_64bits(text.data(), text.size());
  const auto [a, b, c, d] = FourWordsOf(text.data(), text.size());
  return FoldedProduct(a ^ 0xA0761DFF78BD642FULL, b ^ 0xE7037EFFA0B428DBULL) +
         FoldedProduct(c ^ 0x8EBC6AFF9C88C6E3ULL, d ^ 0x589965FF75374CC3ULL) + text.size();
}

// As ==, for any two texts.
inline bool SameText(const Text& left, const Text& right) {
  if (left.is_inline() || left.size() > kFourWordBytes || left.head() != right.head()) return left == right;
  const auto one = FourWordsOf(left.data(), left.size());
  const auto other = FourWordsOf(right.data(), left.size());
  return ((one[0] ^ other[0]) | (one[1] ^ other[1]) | (one[2] ^ other[2]) | (one[3] ^ other[3])) == 0;
}

}  // namespace sluice
