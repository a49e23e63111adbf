#include "common/connector/record/json_text.h"

#include <utf8proc.h>

#include <charconv>

namespace sluice::record {
namespace {

constexpr size_t kUnitEscapeBytes = 6;

char EscapedCharacter(char letter) {
  const size_t found = std::string_view("bfnrt").find(letter);
  return found == std::string_view::npos ? letter : "\b\f\n\r\t"[found];
}

// Takes one "\uXXXX" from `rest`, or a pair of them.
uint32_t TakeCodePoint(std::string_view& rest) {
  const uint32_t first = *ParseCodeUnit(rest.data() + 2);
  rest.remove_prefix(kUnitEscapeBytes);
  if (!IsHighSurrogate(first) && !IsLowSurrogate(first)) return first;
  const uint32_t second = rest.starts_with("\\u") ? *ParseCodeUnit(rest.data() + 2) : 0;
  if (!IsHighSurrogate(first) || !IsLowSurrogate(second)) return 0xFFFD;
  rest.remove_prefix(kUnitEscapeBytes);
  return 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF);
}

}  // namespace

std::optional<uint32_t> ParseCodeUnit(const char* digits) {
  uint32_t unit = 0;
  if (std::from_chars(digits, digits + 4, unit, 16).ptr != digits + 4) return std::nullopt;
  return unit;
}

std::string_view Unescape(std::string_view content, Arena& arena) {
  char* const start = arena.Allocate(content.size());
  char* out = start;
  while (!content.empty()) {
    if (content[0] != '\\') {
      const size_t plain = content.copy(out, content.find('\\'));
      out += plain;
      content.remove_prefix(plain);
    } else if (content[1] == 'u') {
      out += utf8proc_encode_char(static_cast<int32_t>(TakeCodePoint(content)), reinterpret_cast<uint8_t*>(out));
    } else {
      *out++ = EscapedCharacter(content[1]);
      content.remove_prefix(2);
    }
  }
  return {start, out};
}

std::string_view Minify(std::string_view value, Arena& arena) {
  char* const start = arena.Allocate(value.size());
  char* out = start;
  bool in_string = false;
  for (size_t i = 0; i < value.size(); ++i) {
    const char c = value[i];
    *out = c;
    out += in_string || !IsJsonSpace(c);
    in_string ^= c == '"';
    if (c == '\\') *out++ = value[++i];
  }
  return {start, out};
}

}  // namespace sluice::record
