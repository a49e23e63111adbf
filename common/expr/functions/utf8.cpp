#include "common/expr/functions/utf8.h"

#include <hwy/highway.h>
#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace sluice::expr {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Most texts fit one chunk, which spares the mispredicted end of a loop. Vectors that every processor has are enough.
constexpr size_t kChunkBytes = 32;
constexpr hn::Full128<int8_t> kLanes;
using Bytes = hn::Vec128<int8_t>;

// A bit for each byte of a chunk.
template <typename Test>
uint32_t MatchChunk(std::string_view text, size_t offset, Test test) {
  const auto* bytes = reinterpret_cast<const int8_t*>(text.data() + offset);
  return hn::BitsFromMask(kLanes, test(hn::LoadU(kLanes, bytes))) |
         hn::BitsFromMask(kLanes, test(hn::LoadU(kLanes, bytes + sizeof(Bytes)))) << sizeof(Bytes);
}

uint32_t PlacesOf(char byte, std::string_view text, size_t offset) {
  return MatchChunk(text, offset, [byte](Bytes bytes) { return hn::Eq(bytes, hn::Set(kLanes, byte)); });
}

// `test` gets a chunk's offset, and the bits of its places that are below `size`.
template <typename Test>
bool AnyChunk(size_t size, Test test) {
  for (size_t offset = 0; offset < size; offset += kChunkBytes) {
    if (test(offset, (uint64_t{1} << std::min(size - offset, kChunkBytes)) - 1)) return true;
  }
  return false;
}

constexpr int32_t kReplacementCharacter = 0xFFFD;

std::string MapCharacters(std::string_view text, int32_t (*map)(int32_t)) {
  std::string mapped;
  mapped.reserve(text.size());
  while (!text.empty()) AppendCharacter(map(PopFront(text)), mapped);
  return mapped;
}

}  // namespace

bool IsAscii(std::string_view text) {
  return !AnyChunk(text.size(), [&](size_t offset, uint32_t inside) {
    return MatchChunk(text, offset, [](Bytes bytes) { return hn::IsNegative(bytes); }) & inside;
  });
}

// Tries only the places where both the first and the last byte are right.
size_t FindPart(std::string_view text, std::string_view part) {
  if (part.empty() || part.size() > text.size()) return part.empty() ? 0 : std::string_view::npos;
  size_t found = std::string_view::npos;
  AnyChunk(text.size() - part.size() + 1, [&](size_t offset, uint32_t inside) {
    uint32_t candidates = inside & PlacesOf(part.front(), text, offset);
    candidates &= PlacesOf(part.back(), text, offset + part.size() - 1);
    for (; candidates != 0 && found == std::string_view::npos; candidates &= candidates - 1) {
      const size_t place = offset + std::countr_zero(candidates);
      if (part.size() <= 2 || std::memcmp(text.data() + place, part.data(), part.size()) == 0) found = place;
    }
    return found != std::string_view::npos;
  });
  return found;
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
