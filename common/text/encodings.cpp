#include "common/text/encodings.h"

#include <charconv>
#include <cstdint>

namespace sluice {

char* WriteHex(std::string_view bytes, char* out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const unsigned char byte : bytes) {
    *out++ = kDigits[byte >> 4];
    *out++ = kDigits[byte & 0xF];
  }
  return out;
}

char* WriteUuid(const char* bytes, char* out) {
  for (const size_t group_bytes : {4, 2, 2, 2}) {
    out = WriteHex({bytes, group_bytes}, out);
    *out++ = '-';
    bytes += group_bytes;
  }
  return WriteHex({bytes, 6}, out);
}

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    uint8_t byte = 0;
    const bool is_escape = text[at] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += digits.size();
  }
  return decoded;
}

}  // namespace sluice
