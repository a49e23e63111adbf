#include "common/connector/parquet/statistics.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "common/connector/parquet/min_max.h"

namespace sluice::parquet_io {
namespace {

using Form = FixedLayout::Form;

constexpr size_t kLongestBound = 64;

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

bool LessAsSigned(const Text& left, const Text& right) {
  const auto left_first = static_cast<int8_t>(left.data()[0]);
  const auto right_first = static_cast<int8_t>(right.data()[0]);
  return left_first != right_first ? left_first < right_first : left < right;
}

// The first 16 bytes as a number, filled up with zeros. They must be readable, as in a Buffer.
UInt128 LeadingBytes(const char* text, size_t size) {
  const auto word = [&](size_t offset) {
    const size_t half_bits = 4 * (std::clamp(size, offset, offset + 8) - offset);
    return __builtin_bswap64(LoadUnaligned<uint64_t>(text + offset)) & ~(~uint64_t{0} >> half_bits >> half_bits);
  };
  return UInt128{word(0)} << 64 | word(8);
}

UInt128 LeadingBytes(std::string_view text) {
  char bytes[sizeof(UInt128)] = {};
  return LeadingBytes(bytes, text.copy(bytes, sizeof(bytes)));
}

// Cuts between characters, so that text stays valid.
void Shorten(std::string& bound) {
  size_t size = std::min(bound.size(), kLongestBound);
  while (size > 0 && size < bound.size() && (bound[size] & 0xC0) == 0x80) --size;
  bound.resize(size);
}

// Makes a prefix greater than all that starts with it. It raises only a byte that stays valid in its place in UTF-8.
bool Raise(std::string& prefix) {
  while (!prefix.empty()) {
    const auto last = static_cast<uint8_t>(prefix.back());
    if (last < 0xBF && last != 0x7F) {
      ++prefix.back();
      return true;
    }
    while (prefix.size() > 1 && (prefix.back() & 0xC0) == 0x80) prefix.pop_back();
    prefix.pop_back();
  }
  return false;
}

}  // namespace

template <typename T>
void ExtremesTracker::AddNumbers(const Column& values) {
  const T first = LoadUnaligned<T>(values.values.data());
  T least = extremes_ ? LoadUnaligned<T>(extremes_->least.data()) : first;
  T greatest = extremes_ ? LoadUnaligned<T>(extremes_->greatest.data()) : first;
  bool has_nan = false;
  if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t>) {
    const std::pair<T, T> found = LeastAndGreatest<T>({values.data<T>(), values.size});
    least = std::min(least, found.first);
    greatest = std::max(greatest, found.second);
  } else {
    for (size_t i = 0; i < values.size; ++i) {
      const T value = LoadUnaligned<T>(values.values.data() + i * sizeof(T));
      least = std::min(least, value);
      greatest = std::max(greatest, value);
      if constexpr (std::is_floating_point_v<T>) has_nan |= __builtin_isnan(value) != 0;
    }
  }
  if constexpr (std::is_floating_point_v<T>) {
    // The zeros compare as equal, so the format asks for the one that covers both.
    if (least == 0) least = -T{0};
    if (greatest == 0) greatest = T{0};
  }
  unordered_ |= has_nan;
  extremes_ = {BytesOf(least), BytesOf(greatest)};
}

template <typename Less>
void ExtremesTracker::AddTexts(const Column& values, Less less) {
  const std::span<const Text> texts(values.data<Text>(), values.size);
  Text least = extremes_ ? Text(extremes_->least) : texts[0];
  Text greatest = extremes_ ? Text(extremes_->greatest) : texts[0];
  UInt128 low = LeadingBytes(least.view());
  UInt128 high = LeadingBytes(greatest.view());
  for (const Text& text : texts) {
    // Texts often share the four bytes that a Text holds, but seldom this many.
    const UInt128 leading = LeadingBytes(text.data(), text.size());
    if (std::is_same_v<Less, std::less<>> && leading > low && leading < high) continue;
    if (less(text, least)) std::tie(least, low) = std::tie(text, leading);
    if (less(greatest, text)) std::tie(greatest, high) = std::tie(text, leading);
  }
  // One byte more than is kept shows that a value was longer.
  extremes_ = Extremes{std::string(least.view().substr(0, kLongestBound + 1)),
                       std::string(greatest.view().substr(0, kLongestBound + 1))};
}

void ExtremesTracker::Add(const Column& values) {
  if (values.size == 0) return;
  const Form form = leaf_.layout.form;
  switch (leaf_.physical) {
    case Physical::kBool:
      return AddNumbers<uint8_t>(values);
    case Physical::kInt32:
      return form == Form::kUnsigned ? AddNumbers<uint32_t>(values) : AddNumbers<int32_t>(values);
    case Physical::kInt64:
      return form == Form::kUnsigned ? AddNumbers<uint64_t>(values) : AddNumbers<int64_t>(values);
    case Physical::kFloat:
      return AddNumbers<float>(values);
    case Physical::kDouble:
      return AddNumbers<double>(values);
    default:
      unordered_ = form == Form::kHalf || leaf_.layout.width > kLongestBound;
      return form == Form::kBigEndian ? AddTexts(values, LessAsSigned) : AddTexts(values, std::less<>());
  }
}

std::optional<Extremes> ExtremesTracker::Finish() {
  std::optional<Extremes> extremes = std::exchange(extremes_, std::nullopt);
  if (std::exchange(unordered_, false) || !extremes) return std::nullopt;
  const bool greatest_is_long = extremes->greatest.size() > kLongestBound;
  extremes->exact = !greatest_is_long && extremes->least.size() <= kLongestBound;
  Shorten(extremes->least);
  Shorten(extremes->greatest);
  if (greatest_is_long && !Raise(extremes->greatest)) return std::nullopt;
  return extremes;
}

}  // namespace sluice::parquet_io
