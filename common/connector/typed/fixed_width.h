// Converts between our columns and the fixed-width values of Arrow arrays and Parquet pages.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "common/data/column.h"

namespace sluice {

// How a file stores each value of a column.
struct FixedLayout {
  enum class Form : uint8_t {
    kSigned,
    kUnsigned,
    kBigEndian,    // Parquet's decimals.
    kFloating,     // A float or a double.
    kHalf,         // Ours is a float.
    kBytes,        // Ours is bytes, or opaque.
    kUuid,         // Ours is its text.
    kNanoTime,     // Ours is its text, since a time holds only microseconds.
    kNanoInterval  // Only written.
  };

  Form form = Form::kSigned;
  size_t width = 0;
  // For integers in another unit: ours is the stored one * multiplier / divisor.
  int64_t multiplier = 1;
  int64_t divisor = 1;
};

// A decimal of more than 38 digits is opaque: this many bytes, little-endian.
inline constexpr size_t kWideDecimalBytes = 32;

template <typename T>
T LoadUnaligned(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

template <typename T>
void StoreUnaligned(void* to, T value) {
  std::memcpy(to, &value, sizeof(value));
}

// Reads nothing outside the text, and may write up to 12 bytes past its end. Up to 48 bytes take no call, and no
// branch that depends on the exact size.
inline char* CopyText(const Text& text, char* out) {
  constexpr size_t kPiece = 16;
  const size_t size = text.size();
  const char* from = text.data();
  if (text.is_inline()) {
    std::memcpy(out, from, Text::kInlineBytes);
  } else if (size < kPiece) {
    std::memcpy(out, from, kPiece / 2);
    std::memcpy(out + size - kPiece / 2, from + size - kPiece / 2, kPiece / 2);
  } else if (size <= 3 * kPiece) {
    const size_t middle = (size - kPiece) / 2;
    std::memcpy(out, from, kPiece);
    std::memcpy(out + middle, from + middle, kPiece);
    std::memcpy(out + size - kPiece, from + size - kPiece, kPiece);
  } else {
    std::memcpy(out, from, size);
  }
  return out + size;
}

// A column of `count` stored values, which may share their memory. One that `type` cannot hold becomes NULL and an
// error.
Column Widen(const Buffer& stored, size_t count, const FixedLayout& layout, const Type& type, RowErrors& errors);

// The stored values, with zeros for NULLs. Throws if one does not fit.
Buffer Narrow(const Column& column, const FixedLayout& layout);

// Turns each value that is not UTF-8 into NULL and an error. All values lie within `region`.
void CheckUtf8(Column& texts, std::string_view region, RowErrors& errors);

}  // namespace sluice
