// Hashing and comparing many texts. Those of up to 32 bytes take four overlapping words, without a call or a branch on
// their size.
#pragma once

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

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

// Of a text of up to kFourWordBytes bytes. An inline one stands for itself, which takes no branch.
inline std::array<uint64_t, 4> FourWordsOf(const Text& text) {
  const uint64_t is_inline = text.is_inline() ? ~uint64_t{0} : 0;
  const uint64_t address = (reinterpret_cast<uintptr_t>(&text) & is_inline) | (text.tail() & ~is_inline);
  return FourWordsOf(std::bit_cast<const char*>(address), (sizeof(Text) & is_inline) | (text.size() & ~is_inline));
}

// The constants are no UTF-8, so no valid text makes a factor zero.
inline uint64_t HashFourWords(const std::array<uint64_t, 4>& words, size_t size) {
  return FoldedProduct(words[0] ^ 0xA0761DFF78BD642FULL, words[1] ^ 0xE7037EFFA0B428DBULL) +
         FoldedProduct(words[2] ^ 0x8EBC6AFF9C88C6E3ULL, words[3] ^ 0x589965FF75374CC3ULL) + size;
}

// For columns of short and long texts alike.
inline uint64_t HashText(const Text& text) {
  if (text.size() > kFourWordBytes) return XXH3_64bits(text.data(), text.size());
  return HashFourWords(FourWordsOf(text), text.size());
}

// The same, sooner where the text is known to be inline.
inline uint64_t HashInlineText(const Text& text) {
  return HashFourWords({text.head(), text.tail(), text.tail(), text.tail()}, text.size());
}

// As ==.
inline bool SameText(const Text& left, const Text& right) {
  if (std::max(left.size(), right.size()) > kFourWordBytes) return left == right;
  const auto one = FourWordsOf(left);
  const auto other = FourWordsOf(right);
  return ((left.head() ^ right.head()) | (one[0] ^ other[0]) | (one[1] ^ other[1]) | (one[2] ^ other[2]) |
          (one[3] ^ other[3])) == 0;
}

inline bool SameAsInlineText(const Text& inline_text, const Text& other) {
  return ((inline_text.head() ^ other.head()) | (inline_text.tail() ^ other.tail())) == 0;
}

inline bool AreAllInline(std::span<const Text> texts) {
  uint32_t longest = 0;
  for (const Text& text : texts) longest = std::max(longest, text.size());
  return longest <= Text::kInlineBytes;
}

}  // namespace sluice
