// The grammar of delimited text, a byte at a time. It defines what the SIMD scan must agree with, and takes over from
// it wherever a file is irregular.
//
// A record ends at LF, CRLF or CR. A quote opens only at the start of a field. A record whose quotes are wrong ends
// with the line on which the faulty field began, so that one stray quote costs one row.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace sluice::csv {

inline constexpr size_t kMaxRecordBytes = 64 << 20;
inline constexpr size_t kMaxColumns = 50'000;

struct Dialect {
  std::string delimiter = ",";
  std::optional<char> quote = '"';
  // Makes a quote, delimiter, line feed or another escape after it plain text. A doubled quote works besides.
  std::optional<char> escape;
  bool padded = false;  // A space after a delimiter belongs to it.

  static auto Fields(auto& self) { return std::tie(self.delimiter, self.quote, self.escape, self.padded); }
};

// Bytes from the start of a record on. At the end of the file they end with LF, and otherwise never with CR.
struct Chunk {
  std::string_view bytes;
  bool is_last = false;
};

enum class Flaw : uint8_t { kNone, kUnclosedQuote, kTextAfterQuote };

struct Record {
  Flaw flaw = Flaw::kNone;
  bool has_bare_quote = false;  // As in `27" screen`, which is fine.
  // Where each field ends: at its delimiter or, for the last, at the last byte of the line end. With a flaw, the last
  // field is the faulty one.
  std::vector<uint32_t> ends;

  size_t next() const { return ends.back() + 1; }
};

constexpr bool IsLineEnd(char byte) { return byte == '\n' || byte == '\r'; }
constexpr std::string_view WithoutReturn(std::string_view line) {
  return line.substr(0, line.size() - line.ends_with('\r'));
}

// The last byte of the first line end from `start` on, or npos.
size_t FindLineEnd(std::string_view bytes, size_t start);

// False if the chunk ends before the record does.
bool ScanRecord(const Chunk& chunk, size_t start, const Dialect& dialect, Record& record);

// A field as it is written, with its quotes. `before` is the end of the field before it, or the record's start less 1.
std::string_view RawField(std::string_view bytes, uint32_t before, uint32_t end, bool is_first, const Dialect& dialect);

struct FieldValue {
  std::string_view text;
  bool quoted = false;
};

// The value of a raw field without a flaw. It lies in `scratch` if it had escapes.
FieldValue DecodeField(std::string_view raw, const Dialect& dialect, std::string& scratch);

}  // namespace sluice::csv
