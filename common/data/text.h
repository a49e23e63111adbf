// The element of a text column.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace sluice {

// Sixteen bytes, as in Arrow's string view but with a pointer: the size, then up to 12 bytes in place and padded with
// zeros, or else the first 4 bytes and a pointer to the whole. Short values so compare and hash as two integers.
// It does not own what it points to; the column's owners do.
class Text {
 public:
  static constexpr uint32_t kInlineBytes = 12;

  Text() = default;

  explicit Text(std::string_view text) : head_(text.size()) {
    if (text.size() > kInlineBytes) {
      *this = FromPadded(text.data(), text.size());
    } else if (!text.empty()) {
      std::memcpy(reinterpret_cast<char*>(this) + sizeof(uint32_t), text.data(), text.size());
    }
  }

  // Faster and free of branches, where 12 bytes from `data` are readable whatever the size, as in any Buffer.
  static Text FromPadded(const char* data, size_t size) {
    uint32_t prefix = 0;
    uint64_t rest = 0;
    std::memcpy(&prefix, data, sizeof(prefix));
    std::memcpy(&rest, data + sizeof(prefix), sizeof(rest));
    const size_t kept = size < kInlineBytes ? size : kInlineBytes;
    Text text;
    text.head_ = size | static_cast<uint64_t>(prefix & kPrefixMasks[kept]) << 32;
    const auto is_long = static_cast<uint64_t>(static_cast<int64_t>(kInlineBytes - size) >> 63);
    text.tail_ = (reinterpret_cast<uintptr_t>(data) & is_long) | (rest & kRestMasks[kept] & ~is_long);
    return text;
  }

  uint32_t size() const { return static_cast<uint32_t>(head_); }
  bool is_inline() const { return size() <= kInlineBytes; }

  // A short value lives inside this object, so a view of a temporary would dangle.
  const char* data() const& {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return is_inline() ? reinterpret_cast<const char*>(this) + sizeof(uint32_t) : reinterpret_cast<const char*>(tail_);
  }
  std::string_view view() const& { return {data(), size()}; }
  const char* data() const&& = delete;
  std::string_view view() const&& = delete;

  // The size and first 4 bytes; then the other 8 bytes of a short value, or a long one's address.
  uint64_t head() const { return head_; }
  uint64_t tail() const { return tail_; }

  bool operator==(const Text& other) const {
    return head_ == other.head_ &&
           (tail_ == other.tail_ || (!is_inline() && std::memcmp(data(), other.data(), size()) == 0));
  }
  bool operator<(const Text& other) const {
    const uint32_t prefix = __builtin_bswap32(static_cast<uint32_t>(head_ >> 32));
    const uint32_t other_prefix = __builtin_bswap32(static_cast<uint32_t>(other.head_ >> 32));
    return prefix != other_prefix ? prefix < other_prefix : view() < other.view();
  }

 private:
  // clang-format off
  static constexpr uint32_t kPrefixMasks[] = {0, 0xFF, 0xFFFF, 0xFFFFFF, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U, ~0U};
  static constexpr uint64_t kRestMasks[] = {0, 0, 0, 0, 0, ~0ULL >> 56, ~0ULL >> 48, ~0ULL >> 40, ~0ULL >> 32,
                                            ~0ULL >> 24, ~0ULL >> 16, ~0ULL >> 8, ~0ULL};
  // clang-format on

  uint64_t head_ = 0;
  uint64_t tail_ = 0;
};

static_assert(sizeof(Text) == 16);

}  // namespace sluice
