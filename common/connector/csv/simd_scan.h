// Finds the ends of fields 64 bytes at a time, for as long as there is no escape and no text after a closing quote.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "common/connector/csv/record.h"

namespace sluice::csv {

// The scan may write so many ends past the last that it reports.
inline constexpr size_t kScanSlack = 64;

struct ScanResult {
  size_t ends = 0;
  size_t line_ends = 0;  // How many of the ends close a record.
  size_t stop = 0;       // The size of the bytes, or the start of the first 64 that need ScanRecord.
  // These may be set without cause, but are never wrongly clear.
  bool has_quotes = false;
  bool has_doubled_quotes = false;
  bool has_carriage_returns = false;
  bool has_non_ascii = false;
};

// Whether the dialect can be scanned in this way at all.
inline bool CanScanQuickly(const Dialect& dialect) { return dialect.delimiter.size() == 1; }

// Writes ends, as in Record, from the record at `start` on. The 64 bytes after `bytes` are readable.
ScanResult ScanQuickly(std::string_view bytes, size_t start, const Dialect& dialect, uint32_t* ends);

// One column of records whose fields have no escapes, and nothing outside their quotes.
struct FieldPick {
  const char* bytes = nullptr;
  const uint32_t* ends = nullptr;  // At a row's index stands the end before its field.
  std::optional<char> quote;       // If a field may have it.
  bool may_be_padded = false;
  bool may_end_with_return = false;
  bool empty_is_null = false;  // Also in quotes.
};

// Writes the fields as Cells, without their outer quotes, and up to kScanSlack more. Returns whether any had quotes.
bool PickFields(const FieldPick& pick, std::span<const uint32_t> rows, std::string_view* cells);

// The text, in which every quote is doubled, with one of each pair. Both it and `out` have 64 bytes to spare.
std::string_view UndoubleField(std::string_view text, char quote, char* out);

}  // namespace sluice::csv
