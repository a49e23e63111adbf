// Decimal digits, eight at a time in a 64-bit word. The first character is in the lowest byte.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace sluice::digits {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kZeros = 0x3030303030303030;
// So many digits always fit a uint64_t.
inline constexpr size_t kMaxDigits = 19;

inline constexpr auto kPowersOfTen = [] {
  std::array<uint64_t, kMaxDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

constexpr bool IsDigit(char character) { return static_cast<unsigned char>(character - '0') < 10; }

inline uint64_t LoadWord(const char* from) {
  uint64_t word = 0;
  std::memcpy(&word, from, sizeof(word));
  return word;
}

inline void StoreWord(uint64_t word, char* to) { std::memcpy(to, &word, sizeof(word)); }

// For a word of characters XORed with kZeros: 0 if all were digits, else the lowest bit set is in the first other byte.
constexpr uint64_t NonDigits(uint64_t values) { return ((values + 0x7676767676767676) | values) & 0x8080808080808080; }

// The number that eight bytes from 0 to 9 spell.
constexpr uint64_t Combine(uint64_t values) {
  values = (values * (10 * 0x100 + 1) >> 8) & 0x00FF00FF00FF00FF;
  values = (values * (100 * 0x10000 + 1) >> 16) & 0x0000FFFF0000FFFF;
  return values * (10000 * 0x100000000 + 1) >> 32;
}

// The reverse of Combine, for a number below 10^8.
constexpr uint64_t Spread(uint64_t number) {
  const uint64_t high = number * 109951163 >> 40;  // Divides by 10,000.
  const uint64_t fours = high | (number - high * 10000) << 32;
  const uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
  const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
  const uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;
  return tens | (twos - tens * 10) << 8;
}

// Reads 1 to 8 digits, where 8 bytes are readable. `faults` gains bits if one is no digit.
inline uint64_t ReadShort(const char* from, size_t count, uint64_t& faults) {
  const uint64_t values = (LoadWord(from) ^ kZeros) << (64 - 8 * count);
  faults |= NonDigits(values);
  return Combine(values);
}

// The same for 1 to kMaxDigits digits.
inline uint64_t Read(const char* from, size_t count, uint64_t& faults) {
  if (count <= 8) return ReadShort(from, count, faults);
  // Long numbers hover around 16 digits, so a branch on that would often be mispredicted.
  const size_t rest = count - 8;
  const size_t middle = rest < 8 ? rest : 8;
  const uint64_t top_bits = 4 * (8 - (rest - middle));
  const uint64_t top = (LoadWord(from) ^ kZeros) << top_bits << top_bits;
  faults |= NonDigits(top);
  return Combine(top) * kPowersOfTen[16] + ReadShort(from + rest - middle, middle, faults) * kPowersOfTen[8] +
         ReadShort(from + rest, 8, faults);
}

// The writers return the end, and may overwrite 8 bytes from there.

// The last `count` (1 to 8) digits of a number below 10^8.
inline char* WriteShort(uint64_t number, size_t count, char* out) {
  StoreWord((Spread(number) | kZeros) >> (64 - 8 * count), out);
  return out + count;
}

// A number below 10^8, without leading zeros.
inline char* WriteShort(uint64_t number, char* out) {
  const uint64_t values = Spread(number);
  const unsigned zero_bits = std::countr_zero(values | 1ULL << 56) & ~7U;
  StoreWord((values | kZeros) >> zero_bits, out);
  return out + 8 - zero_bits / 8;
}

inline char* Write(uint64_t number, char* out) {
  constexpr uint64_t kWord = kPowersOfTen[8];
  if (number < kWord) return WriteShort(number, out);
  const uint64_t high = number / kWord;
  out = high < kWord ? WriteShort(high, out) : WriteShort(high % kWord, 8, WriteShort(high / kWord, out));
  return WriteShort(number % kWord, 8, out);
}

// Exactly `count` (1 to 24) digits of a number that has no more.
inline char* WritePadded(uint64_t number, size_t count, char* out) {
  constexpr uint64_t kWord = kPowersOfTen[8];
  if (count <= 8) return WriteShort(number, count, out);
  const uint64_t high = number / kWord;
  out = count <= 16 ? WriteShort(high, count - 8, out)
                    : WriteShort(high % kWord, 8, WriteShort(high / kWord, count - 16, out));
  return WriteShort(number % kWord, 8, out);
}

}  // namespace sluice::digits
