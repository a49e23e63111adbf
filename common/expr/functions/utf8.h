// Text as characters (code points). The text is valid UTF-8.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice::expr {

inline bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

// These four read past the end of `text`, which must be part of a column's value.
bool IsAscii(std::string_view text);
// As text.find(part).
size_t FindPart(std::string_view text, std::string_view part);
int64_t CountCharacters(std::string_view text);
// The bytes in the first `count` characters, or in all if there are fewer.
size_t BytesOfCharacters(std::string_view text, int64_t count);

// Each removes one character from a text that is not empty.
int32_t PopFront(std::string_view& text);
int32_t PopBack(std::string_view& text);
void AppendCharacter(int32_t character, std::string& text);

std::u32string Characters(std::string_view text);

std::string LowerCase(std::string_view text);
std::string UpperCase(std::string_view text);

}  // namespace sluice::expr
