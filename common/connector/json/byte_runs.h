// The lengths of runs of bytes, sixteen at a time. Each function may read 32 bytes past the run's end.
//
// Most keys and values are shorter than a wider vector, so these use the instruction set that every processor of the
// architecture has, and are inlined rather than dispatched.
#pragma once

#define HWY_COMPILE_ONLY_STATIC
#include <hwy/highway.h>

#include <bit>
#include <cstddef>
#include <cstdint>

namespace sluice::json {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr size_t kVectorBytes = 16;
inline constexpr hn::FixedTag<uint8_t, kVectorBytes> kByteLanes;

HWY_INLINE auto LoadBytes(const char* at) { return hn::LoadU(kByteLanes, reinterpret_cast<const uint8_t*>(at)); }

// A bit for each of 16 bytes that are the same in both places.
HWY_INLINE uint32_t EqualBytes(const char* left, const char* right) {
  return hn::BitsFromMask(kByteLanes, hn::Eq(LoadBytes(left), LoadBytes(right)));
}

// A bit for each of 16 bytes that a string cannot hold as it is: a quote, a backslash or a control character.
HWY_INLINE uint32_t SpecialBytes(const char* at) {
  const auto bytes = LoadBytes(at);
  // Flipping one bit puts the quote right after the control characters.
  const auto flipped = hn::Xor(bytes, hn::Set(kByteLanes, '"' ^ ' '));
  const auto quote_or_control = hn::Eq(hn::Min(flipped, hn::Set(kByteLanes, ' ')), flipped);
  return hn::BitsFromMask(kByteLanes, hn::Or(quote_or_control, hn::Eq(bytes, hn::Set(kByteLanes, '\\'))));
}

// The first special byte. There must be one.
HWY_INLINE const char* FindSpecial(const char* at) {
  for (;; at += 2 * kVectorBytes) {
    const uint32_t special = SpecialBytes(at) | SpecialBytes(at + kVectorBytes) << kVectorBytes;
    if (HWY_LIKELY(special != 0)) return at + static_cast<unsigned>(std::countr_zero(special));
  }
}

HWY_INLINE const char* SkipDigits(const char* at) {
  for (;; at += kVectorBytes) {
    const auto values = hn::Sub(LoadBytes(at), hn::Set(kByteLanes, '0'));
    const uint32_t digits = hn::BitsFromMask(kByteLanes, hn::Eq(hn::Min(values, hn::Set(kByteLanes, 9)), values));
    if (HWY_LIKELY(digits != 0xFFFF)) return at + static_cast<unsigned>(std::countr_zero(~digits));
  }
}

}  // namespace sluice::json
