#include "common/connector/csv/record.h"

#include <algorithm>

namespace sluice::csv {
namespace {

constexpr size_t kNone = std::string_view::npos;

// The last byte of the line end that starts at `at`.
size_t LastOfLineEnd(std::string_view bytes, size_t at) { return at + bytes.substr(at).starts_with("\r\n"); }

bool IsDelimiter(std::string_view bytes, size_t at, const Dialect& dialect) {
  return bytes[at] == dialect.delimiter.front() &&
         (dialect.delimiter.size() == 1 || bytes.substr(at).starts_with(dialect.delimiter));
}

bool IsEscape(std::string_view bytes, size_t at, const Dialect& dialect) {
  if (bytes[at] != dialect.escape || at + 1 == bytes.size()) return false;
  const char next = bytes[at + 1];
  return next == dialect.escape || next == dialect.quote || next == dialect.delimiter.front() || next == '\n';
}

size_t FindClosingQuote(std::string_view bytes, size_t at, const Dialect& dialect) {
  while (at < bytes.size()) {
    if (!dialect.escape) at = bytes.find(*dialect.quote, at);
    if (at == kNone) break;
    const bool is_quote = bytes[at] == dialect.quote;
    if (is_quote && (at + 1 == bytes.size() || bytes[at + 1] != dialect.quote)) return at;
    at += is_quote || IsEscape(bytes, at, dialect) ? 2 : 1;
  }
  return kNone;
}

// Each returns where the field's delimiter or line end starts, or the chunk's size if it is not there.

size_t ScanBareField(const Chunk& chunk, size_t at, const Dialect& dialect, Record& record) {
  const std::string_view bytes = chunk.bytes;
  for (; at < bytes.size() && !IsLineEnd(bytes[at]) && !IsDelimiter(bytes, at, dialect); ++at) {
    if (bytes[at] == dialect.quote) record.has_bare_quote = true;
    // The line end that closes the file cannot be escaped.
    if (IsEscape(bytes, at, dialect) && !(chunk.is_last && at + 2 == bytes.size())) ++at;
  }
  return at;
}

size_t ScanQuotedField(const Chunk& chunk, size_t open, const Dialect& dialect, Record& record) {
  const std::string_view bytes = chunk.bytes;
  const size_t close = FindClosingQuote(bytes, open + 1, dialect);
  if (close == kNone && !chunk.is_last) return bytes.size();
  if (close != kNone) {
    size_t at = close + 1;
    while (at < bytes.size() && bytes[at] == ' ' && !IsDelimiter(bytes, at, dialect)) ++at;
    if (!chunk.is_last && at + dialect.delimiter.size() > bytes.size()) return bytes.size();
    if (IsLineEnd(bytes[at]) || IsDelimiter(bytes, at, dialect)) return at;
  }
  const size_t line_end = FindLineEnd(bytes, open);
  record.flaw = close < line_end ? Flaw::kTextAfterQuote : Flaw::kUnclosedQuote;
  return std::min(line_end, bytes.size());
}

}  // namespace

size_t FindLineEnd(std::string_view bytes, size_t start) {
  for (size_t at = start; at < bytes.size(); ++at) {
    if (IsLineEnd(bytes[at])) return LastOfLineEnd(bytes, at);
  }
  return kNone;
}

bool ScanRecord(const Chunk& chunk, size_t start, const Dialect& dialect, Record& record) {
  const std::string_view bytes = chunk.bytes;
  record.flaw = Flaw::kNone;
  record.has_bare_quote = false;
  record.ends.clear();
  for (size_t at = start; at < bytes.size();) {
    at = bytes[at] == dialect.quote ? ScanQuotedField(chunk, at, dialect, record)
                                    : ScanBareField(chunk, at, dialect, record);
    if (at >= bytes.size()) break;
    if (IsLineEnd(bytes[at])) {
      record.ends.push_back(LastOfLineEnd(bytes, at));
      return true;
    }
    record.ends.push_back(at);
    at += dialect.delimiter.size();
    if (dialect.padded && bytes.substr(at).starts_with(' ')) ++at;
  }
  return false;
}

std::string_view RawField(std::string_view bytes, uint32_t before, uint32_t end, bool is_first,
                          const Dialect& dialect) {
  const uint32_t begin = before + (is_first ? 1 : dialect.delimiter.size());
  std::string_view raw(bytes.data() + begin, end - begin);
  raw = WithoutReturn(raw);
  if (dialect.padded && !is_first && raw.starts_with(' ')) raw.remove_prefix(1);
  return raw;
}

FieldValue DecodeField(std::string_view raw, const Dialect& dialect, std::string& scratch) {
  const bool quoted = !raw.empty() && raw.front() == dialect.quote;
  if (quoted) raw = raw.substr(1, raw.rfind(*dialect.quote) - 1);
  const bool has_quotes = quoted && raw.find(*dialect.quote) != kNone;
  if (!has_quotes && !(dialect.escape && raw.find(*dialect.escape) != kNone)) return {raw, quoted};
  scratch.clear();
  for (size_t at = 0; at < raw.size(); ++at) {
    if (IsEscape(raw, at, dialect) || (quoted && raw[at] == dialect.quote && at + 1 < raw.size())) ++at;
    scratch += raw[at];
  }
  return {scratch, quoted};
}

}  // namespace sluice::csv
