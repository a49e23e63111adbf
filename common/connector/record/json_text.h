// The text of JSON values that are known to be well formed.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/data/buffer.h"

namespace sluice::record {

constexpr bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// The UTF-16 code unit that the four bytes after a "\u" spell.
std::optional<uint32_t> ParseCodeUnit(const char* digits);
constexpr bool IsHighSurrogate(uint32_t unit) { return (unit & 0xFC00) == 0xD800; }
constexpr bool IsLowSurrogate(uint32_t unit) { return (unit & 0xFC00) == 0xDC00; }

// What the text between a string's quotes stands for. Half a surrogate pair becomes U+FFFD.
std::string_view Unescape(std::string_view content, Arena& arena);

// A value without the spaces and line ends between its tokens.
std::string_view Minify(std::string_view value, Arena& arena);

}  // namespace sluice::record
