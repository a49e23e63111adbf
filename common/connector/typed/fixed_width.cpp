#include "common/connector/typed/fixed_width.h"

#include <simdutf_c.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/base/error.h"
#include "common/text/encodings.h"

namespace sluice {
namespace {

using Form = FixedLayout::Form;

constexpr int64_t kSecondNanoseconds = 1'000'000'000;

[[noreturn]] void DoesNotFit(const Type& type) {
  Throw(ErrorKind::kFailed,
        "a {} value does not fit the narrower type that its column has in the source; cast the column to write it",
        type.ToString());
}

UInt128 SwapBytes(UInt128 value) {
  return UInt128{__builtin_bswap64(static_cast<uint64_t>(value))} << 64 |
         __builtin_bswap64(static_cast<uint64_t>(value >> 64));
}

bool IsUnscaled(const FixedLayout& layout) { return layout.multiplier == 1 && layout.divisor == 1; }

bool IsSameAsOurs(const FixedLayout& layout, const Type& type) {
  return layout.form == Form::kFloating ||
         (layout.form == Form::kSigned && layout.width == type.width() && IsUnscaled(layout));
}

bool IsHalfOfOurs(const FixedLayout& layout, const Type& type) {
  return layout.form == Form::kSigned && layout.width == sizeof(int32_t) && type.storage() == Storage::kInt64 &&
         IsUnscaled(layout);
}

// The bits of an Int128 that a stored integer does not reach.
size_t SpareBits(const FixedLayout& layout) { return 8 * (sizeof(Int128) - std::min(layout.width, sizeof(Int128))); }

// Of a wider integer, only the low 16 bytes count: its precision says that the rest repeat the sign.
Int128 LoadInteger(const char* stored, const FixedLayout& layout) {
  const size_t spare = SpareBits(layout);
  if (layout.form == Form::kBigEndian) {
    const size_t skipped = layout.width - std::min(layout.width, sizeof(Int128));
    return static_cast<Int128>(SwapBytes(LoadUnaligned<UInt128>(stored + skipped))) >> spare;
  }
  const UInt128 raised = LoadUnaligned<UInt128>(stored) << spare;
  return layout.form == Form::kSigned ? static_cast<Int128>(raised) >> spare : static_cast<Int128>(raised >> spare);
}

// May overwrite 16 bytes, whatever the width.
void StoreInteger(Int128 value, const FixedLayout& layout, char* stored) {
  const size_t extra = layout.width - std::min(layout.width, sizeof(Int128));
  if (extra > 0) std::memset(stored, value < 0 ? -1 : 0, layout.width);
  if (layout.form == Form::kBigEndian) {
    StoreUnaligned(stored + extra, SwapBytes(static_cast<UInt128>(value) << SpareBits(layout)));
  } else {
    StoreUnaligned(stored, value);
  }
}

bool Fits(Int128 value, const FixedLayout& layout) {
  const size_t spare = SpareBits(layout);
  const UInt128 raised = static_cast<UInt128>(value) << spare;
  return value ==
         (layout.form == Form::kUnsigned ? static_cast<Int128>(raised >> spare) : static_cast<Int128>(raised) >> spare);
}

template <typename T>
void WidenIntegers(const char* stored, const FixedLayout layout, Column& column, RowErrors& errors) {
  T* values = column.data<T>();
  for (uint32_t row = 0; row < column.size; ++row) {
    Int128 value = LoadInteger(stored + row * layout.width, layout) * layout.multiplier;
    if (layout.divisor != 1) value = value / layout.divisor - (value % layout.divisor < 0 ? 1 : 0);
    values[row] = static_cast<T>(value);
    if (values[row] != value) {
      column.SetNull(row);
      errors.push_back({row, Format("the value is outside the range of {}", column.type.ToString())});
    }
  }
}

template <typename T>
void NarrowIntegers(const Column& column, const FixedLayout layout, char* stored) {
  const T* values = column.data<T>();
  for (size_t row = 0; row < column.size; ++row) {
    Int128 value = column.IsNull(row) ? 0 : Int128{values[row]} * layout.divisor;
    if (layout.multiplier != 1) {
      if (value % layout.multiplier != 0) DoesNotFit(column.type);
      value /= layout.multiplier;
    }
    if (!Fits(value, layout)) DoesNotFit(column.type);
    StoreInteger(value, layout, stored + row * layout.width);
  }
}

// The common case of a short decimal.
void NarrowToHalfWidth(const Column& column, int32_t* stored) {
  const int64_t* values = column.data<int64_t>();
  const size_t count = column.size;
  uint64_t high_bits = 0;
  for (size_t row = 0; row < count; ++row) {
    stored[row] = static_cast<int32_t>(values[row]);
    high_bits |= (static_cast<uint64_t>(values[row]) + (uint64_t{1} << 31)) >> 32;
  }
  if (high_bits != 0) DoesNotFit(column.type);
}

template <typename Visit>
void VisitInteger(const Type& type, Visit&& visit) {
  if (type.storage() == Storage::kInt32) return visit(int32_t{});
  if (type.storage() == Storage::kInt64) return visit(int64_t{});
  SLUICE_CHECK(type.storage() == Storage::kInt128);
  visit(Int128{});
}

std::string UuidText(const char* stored) {
  std::string text(kUuidCharacters, '\0');
  WriteUuid(stored, text.data());
  return text;
}

bool ParseUuid(std::string_view text, char* stored) {
  std::string digits(text);
  std::erase(digits, '-');
  if (digits.size() != 2 * kUuidBytes) return false;
  for (size_t i = 0; i < kUuidBytes; ++i) {
    std::from_chars(&digits[2 * i], &digits[2 * i] + 2, reinterpret_cast<uint8_t*>(stored)[i], 16);
  }
  return UuidText(stored) == text;
}

// Always with nine places, so that the texts sort as the times do.
std::string NanoTimeText(int64_t nanoseconds) {
  const int64_t seconds = nanoseconds / kSecondNanoseconds;
  return Format("{:02}:{:02}:{:02}.{:09}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                nanoseconds % kSecondNanoseconds);
}

bool ParseNanoTime(std::string_view text, char* stored) {
  if (text.size() != std::string_view("00:00:00.000000000").size()) return false;
  const auto number = [text](size_t first, size_t digits) {
    int64_t value = 0;
    std::from_chars(text.data() + first, text.data() + first + digits, value);
    return value;
  };
  const int64_t nanoseconds =
      (number(0, 2) * 3600 + number(3, 2) * 60 + number(6, 2)) * kSecondNanoseconds + number(9, 9);
  StoreUnaligned(stored, nanoseconds);
  return NanoTimeText(nanoseconds) == text;
}

std::string SpelledValue(const char* stored, const FixedLayout& layout) {
  if (layout.form == Form::kUuid) return UuidText(stored);
  if (layout.form == Form::kNanoTime) return NanoTimeText(LoadUnaligned<int64_t>(stored));
  std::string wide_decimal(stored, layout.width);
  std::ranges::reverse(wide_decimal);
  wide_decimal.resize(kWideDecimalBytes, stored[0] < 0 ? '\xFF' : '\0');
  return wide_decimal;
}

void WidenToTexts(const Buffer& stored, const FixedLayout& layout, Column& column) {
  Arena arena;
  for (size_t row = 0; row < column.size; ++row) {
    const char* value = stored.data() + row * layout.width;
    column.data<Text>()[row] =
        layout.form == Form::kBytes ? Text::FromPadded(value, layout.width) : arena.Copy(SpelledValue(value, layout));
  }
  column.owners = layout.form == Form::kBytes ? std::vector{stored} : arena.blocks();
}

bool NarrowText(std::string_view text, const FixedLayout& layout, char* stored) {
  if (layout.form == Form::kUuid) return ParseUuid(text, stored);
  if (layout.form == Form::kNanoTime) return ParseNanoTime(text, stored);
  if (layout.form == Form::kBigEndian && text.size() >= layout.width) {
    std::reverse_copy(text.begin(), text.begin() + layout.width, stored);
    return true;
  }
  if (text.size() != layout.width) return false;
  std::ranges::copy(text, stored);
  return true;
}

bool NarrowOne(const Column& column, size_t row, const FixedLayout& layout, char* stored) {
  if (layout.form == Form::kHalf) {
    const float value = column.data<float>()[row];
    const auto half = static_cast<_Float16>(value);
    StoreUnaligned(stored, half);
    return std::isnan(value) || static_cast<float>(half) == value;
  }
  if (layout.form == Form::kNanoInterval) {
    Interval value = column.data<Interval>()[row];
    const bool overflows = __builtin_mul_overflow(value.microseconds, 1000, &value.microseconds);
    StoreUnaligned(stored, value);
    return !overflows;
  }
  if (column.type.storage() == Storage::kText) return NarrowText(column.data<Text>()[row].view(), layout, stored);
  std::memcpy(stored, column.values.data() + row * layout.width, layout.width);
  return true;
}

// Whether the region is UTF-8 in which no text starts or ends within a character.
bool AreWholeCharacters(const Column& texts, std::string_view region) {
  if (!simdutf_validate_utf8(region.data(), region.size())) return false;
  bool cut = false;
  for (const Text& text : std::span(texts.data<Text>(), texts.size)) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
    const size_t size = text.size();
    if (size > 0 && (bytes[0] | bytes[size - 1]) >= 0x80) cut |= !simdutf_validate_utf8(text.data(), size);
  }
  return !cut;
}

}  // namespace

Column Widen(const Buffer& stored, size_t count, const FixedLayout& layout, const Type& type, RowErrors& errors) {
  Column column = Column::Allocate(type, count);
  const char* from = stored.data();
  if (type.storage() == Storage::kText) {
    WidenToTexts(stored, layout, column);
  } else if (IsSameAsOurs(layout, type)) {
    std::memcpy(column.values.data(), from, count * layout.width);
  } else if (IsHalfOfOurs(layout, type)) {
    int64_t* values = column.data<int64_t>();
    for (size_t row = 0; row < count; ++row) values[row] = LoadUnaligned<int32_t>(from + row * sizeof(int32_t));
  } else if (layout.form == Form::kHalf) {
    for (size_t row = 0; row < count; ++row) {
      column.data<float>()[row] = static_cast<float>(LoadUnaligned<_Float16>(from + row * layout.width));
    }
  } else {
    VisitInteger(type, [&]<typename T>(T) { WidenIntegers<T>(from, layout, column, errors); });
  }
  return column;
}

Buffer Narrow(const Column& column, const FixedLayout& layout) {
  const bool same = column.type.storage() != Storage::kText && IsSameAsOurs(layout, column.type);
  if (same && !column.validity) return column.values.Slice(0, column.size * layout.width);
  Buffer stored(column.size * layout.width);
  if (IsHalfOfOurs(layout, column.type) && !column.validity) {
    NarrowToHalfWidth(column, stored.data<int32_t>());
  } else if (!same && layout.form <= Form::kBigEndian && column.type.storage() != Storage::kText) {
    VisitInteger(column.type, [&]<typename T>(T) { NarrowIntegers<T>(column, layout, stored.data()); });
  } else {
    std::memset(stored.data(), 0, stored.size());
    for (size_t row = 0; row < column.size; ++row) {
      if (column.IsNull(row)) continue;
      if (!NarrowOne(column, row, layout, stored.data() + row * layout.width)) DoesNotFit(column.type);
    }
  }
  return stored;
}

void CheckUtf8(Column& texts, std::string_view region, RowErrors& errors) {
  if (simdutf_validate_ascii(region.data(), region.size()) || AreWholeCharacters(texts, region)) return;
  for (uint32_t row = 0; row < texts.size; ++row) {
    Text& text = texts.data<Text>()[row];
    if (simdutf_validate_utf8(text.data(), text.size())) continue;
    if (!texts.IsNull(row)) errors.push_back({row, "the text is not valid UTF-8"});
    texts.SetNull(row);
    text = Text();
  }
}

}  // namespace sluice
