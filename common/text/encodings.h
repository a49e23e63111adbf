// Ways to spell bytes that several formats share.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice {

// Of UTF-8.
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

inline constexpr size_t kUuidBytes = 16;
inline constexpr size_t kUuidCharacters = 36;

// These write lower-case digits, and return the end of what they wrote.
char* WriteHex(std::string_view bytes, char* out);
char* WriteUuid(const char* bytes, char* out);

// A percent sign without two hexadecimal digits stands for itself.
std::string PercentDecoded(std::string_view text);

}  // namespace sluice
