#include "common/data/hash.h"

#include <xxhash.h>

#include "common/data/compare.h"
#include "common/data/text_words.h"

namespace sluice {
namespace {

constexpr uint64_t kNullBits = 0x8BB84B93962EACC9ULL;

// Each gives 64 bits that stand for the value; the caller mixes them.
uint64_t BitsOf(int64_t value) { return static_cast<uint64_t>(value); }
uint64_t BitsOf(int32_t value) { return BitsOf(int64_t{value}); }
uint64_t BitsOf(uint8_t value) { return value; }
uint64_t BitsOf(double value) { return static_cast<uint64_t>(OrderedBits(value)); }
uint64_t BitsOf(float value) { return BitsOf(double{value}); }
uint64_t BitsOf(Int128 value) { return static_cast<uint64_t>(value) ^ MixBits(static_cast<uint64_t>(value >> 64)); }
uint64_t BitsOf(const Interval& value) { return BitsOf(TotalMicroseconds(value)); }
uint64_t BitsOf(const Text& value) {
  if (!value.is_inline()) return HashText(value);
  // No valid short text makes either factor zero.
  return FoldedProduct(value.head() ^ 0xA0761D6478BD642FULL, value.tail() ^ 0xE7037ED1A0B428FBULL);
}

template <typename GetBits>
void MixIn(const Column& column, uint64_t* hashes, GetBits bits_at) {
  const size_t rows = column.size;
  if (const uint8_t* valid = column.valid()) {
    for (size_t row = 0; row < rows; ++row)
      hashes[row] = MixBits(hashes[row] ^ (valid[row] ? bits_at(row) : kNullBits));
  } else {
    for (size_t row = 0; row < rows; ++row) hashes[row] = MixBits(hashes[row] ^ bits_at(row));
  }
}

uint64_t ListBits(const Column& elements, ListEntry list, std::vector<uint64_t>& scratch) {
  const Column slice = elements.Slice(list.offset, list.size);
  HashRows({&slice, 1}, list.size, scratch);
  return XXH3_64bits(scratch.data(), scratch.size() * sizeof(uint64_t));
}

void MixColumn(const Column& column, uint64_t* hashes) {
  std::vector<uint64_t> inner;
  if (column.type.is(TypeKind::kStruct)) {
    HashRows(column.children, column.size, inner);
    MixIn(column, hashes, [&](size_t row) { return inner[row]; });
  } else if (column.type.is(TypeKind::kInterval)) {
    MixIn(column, hashes, [&](size_t row) { return BitsOf(column.data<Interval>()[row]); });
  } else {
    VisitStorage(column.type.storage(), [&]<typename T>(T) {
      const T* values = column.data<T>();
      if constexpr (std::is_same_v<T, ListEntry>) {
        MixIn(column, hashes, [&](size_t row) { return ListBits(column.children[0], values[row], inner); });
      } else {
        MixIn(column, hashes, [values](size_t row) { return BitsOf(values[row]); });
      }
    });
  }
}

}  // namespace

void HashRows(std::span<const Column> keys, size_t rows, std::vector<uint64_t>& hashes) {
  hashes.assign(rows, 0);
  for (const Column& key : keys) MixColumn(key, hashes.data());
}

}  // namespace sluice
