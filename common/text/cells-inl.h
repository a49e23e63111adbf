// Cells as vectors of 64-bit lanes, for code that Highway compiles once for each instruction set.
#if defined(SLUICE_COMMON_TEXT_CELLS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SLUICE_COMMON_TEXT_CELLS_INL_H_
#undef SLUICE_COMMON_TEXT_CELLS_INL_H_
#else
#define SLUICE_COMMON_TEXT_CELLS_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <string_view>

HWY_BEFORE_NAMESPACE();
namespace sluice::text::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using WordTag = hn::CappedTag<uint64_t, 8>;
using Words = hn::Vec<WordTag>;
using WordMask = hn::Mask<WordTag>;
inline constexpr size_t kWordLanes = hn::MaxLanes(WordTag());

HWY_INLINE Words Splat(uint64_t word) { return hn::Set(WordTag(), word); }

// For lanes below 2^63, which more instruction sets can compare.
HWY_INLINE WordMask Above(Words left, Words right) {
  const hn::RebindToSigned<WordTag> tag;
  return hn::RebindMask(WordTag(), hn::Gt(hn::BitCast(tag, left), hn::BitCast(tag, right)));
}

// For lanes and a factor below 2^32.
HWY_INLINE Words Times(Words words, uint32_t factor) {
  const hn::Repartition<uint32_t, WordTag> halves;
  return hn::MulEven(hn::BitCast(halves, words), hn::Set(halves, factor));
}

// The days before a month from 3 (March) to 14 (the next February).
HWY_INLINE Words DaysSinceMarch(Words month) { return hn::ShiftRight<5>(hn::Sub(Times(month, 979), Splat(2919))); }

// Sixteen bytes for each lane.
struct WordPair {
  Words first;
  Words second;
};

// The sixteen bytes at `address_of(lane)` in a block of their own, for every second lane from `lane` on.
template <typename Tag, typename AddressOf>
HWY_INLINE hn::Vec<Tag> LoadBlocks(Tag tag, size_t lane, const AddressOf& address_of) {
  if constexpr (hn::MaxLanes(Tag()) == 2) {
    return hn::BitCast(tag, hn::LoadU(hn::Full128<uint8_t>(), reinterpret_cast<const uint8_t*>(address_of(lane))));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, LoadBlocks(half, lane + hn::MaxLanes(half), address_of),
                       LoadBlocks(half, lane, address_of));
  }
}

// Plain loads, which are several times faster than gather instructions on many processors.
template <typename AddressOf>
HWY_INLINE WordPair LoadWordPairs(const AddressOf& address_of) {
  const Words even = LoadBlocks(WordTag(), 0, address_of);
  const Words odd = LoadBlocks(WordTag(), 1, address_of);
  return {hn::InterleaveLower(WordTag(), even, odd), hn::InterleaveUpper(WordTag(), even, odd)};
}

// Standard libraries differ in which half of a view is its size. The compiler folds this to a constant.
HWY_INLINE bool SizeComesFirst() { return std::bit_cast<std::array<uint64_t, 2>>(std::string_view("")).front() == 0; }

struct CellWords {
  Words address;  // 0 for NULL.
  Words size;
};

HWY_INLINE CellWords LoadCells(const std::string_view* cells) {
  Words first;
  Words second;
  hn::LoadInterleaved2(WordTag(), reinterpret_cast<const uint64_t*>(cells), first, second);
  return SizeComesFirst() ? CellWords{second, first} : CellWords{first, second};
}

HWY_INLINE void StoreCells(const CellWords& words, std::string_view* cells) {
  hn::StoreInterleaved2(SizeComesFirst() ? words.size : words.address, SizeComesFirst() ? words.address : words.size,
                        WordTag(), reinterpret_cast<uint64_t*>(cells));
}

}  // namespace sluice::text::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
