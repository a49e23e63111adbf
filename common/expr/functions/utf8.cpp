#include "common/expr/functions/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>

namespace sluice::expr {
namespace {

constexpr int32_t kReplacementCharacter = 0xFFFD;

std::string MapCharacters(std::string_view text, int32_t (*map)(int32_t)) {
  std::string mapped;
  mapped.reserve(text.size());
  while (!text.empty()) AppendCharacter(map(PopFront(text)), mapped);
  return mapped;
}

}  // namespace

bool IsAscii(std::string_view text) {
  uint64_t bits = 0;
  size_t offset = 0;
  for (uint64_t word = 0; offset + sizeof(word) <= text.size(); offset += sizeof(word)) {
    std::memcpy(&word, text.data() + offset, sizeof(word));
    bits |= word;
  }
  for (; offset < text.size(); ++offset) bits |= static_cast<uint8_t>(text[offset]);
  return (bits & 0x8080808080808080) == 0;
}

int64_t CountCharacters(std::string_view text) {
  return IsAscii(text) ? std::ssize(text) : std::ranges::count_if(text, StartsCharacter);
}

size_t BytesOfCharacters(std::string_view text, int64_t count) {
  if (count <= 0) return 0;
  if (count >= std::ssize(text)) return text.size();
  if (IsAscii(text.substr(0, count))) return count;
  size_t offset = 0;
  while (offset < text.size() && (count -= StartsCharacter(text[offset])) >= 0) ++offset;
  return offset;
}

int32_t PopFront(std::string_view& text) {
  int32_t character = static_cast<uint8_t>(text[0]);
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const ptrdiff_t size = character < 0x80 ? 1 : utf8proc_iterate(bytes, std::ssize(text), &character);
  text.remove_prefix(std::max<ptrdiff_t>(size, 1));
  return size > 0 ? character : kReplacementCharacter;
}

int32_t PopBack(std::string_view& text) {
  size_t start = text.size() - 1;
  while (start > 0 && !StartsCharacter(text[start])) --start;
  std::string_view last = text.substr(start);
  text.remove_suffix(last.size());
  return PopFront(last);
}

void AppendCharacter(int32_t character, std::string& text) {
  if (character < 0x80) return text.push_back(static_cast<char>(character));
  uint8_t bytes[4];
  text.append(reinterpret_cast<const char*>(bytes), utf8proc_encode_char(character, bytes));
}

std::u32string Characters(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) characters.push_back(PopFront(text));
  return characters;
}

std::string LowerCase(std::string_view text) { return MapCharacters(text, utf8proc_tolower); }

std::string UpperCase(std::string_view text) { return MapCharacters(text, utf8proc_toupper); }

}  // namespace sluice::expr
