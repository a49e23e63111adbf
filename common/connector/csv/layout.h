// What the user said about a source's files, and what the start of each file shows: its dialect, title and header.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "common/connector/csv/record.h"
#include "common/connector/csv/window.h"

namespace sluice::csv {

// What becomes of a row that is probably no data: a last one like `Total,,26.50`, a repeated header, or units.
enum class OddRow : uint8_t { kReject, kSkip, kKeep };

struct ReadOptions {
  Dialect dialect;
  bool has_delimiter = false;  // Whether the dialect's was given, and is not to be guessed.
  std::optional<bool> header;
  std::optional<int64_t> skip;
  std::vector<std::string> nulls;
  bool keep_empty_rows = false;
  OddRow total_row = OddRow::kReject;
  bool keep_unnamed_tail = false;           // Set once a value has been met there.
  std::vector<std::string> declared_names;  // They name the columns of a file without a header, if there are as many.
  std::optional<OddRow> repeated_header;
  OddRow units_row = OddRow::kReject;

  static auto Fields(auto& self) {
    return std::tie(self.dialect, self.has_delimiter, self.header, self.skip, self.nulls, self.keep_empty_rows,
                    self.total_row, self.keep_unnamed_tail, self.declared_names, self.repeated_header, self.units_row);
  }
};

struct Layout {
  Dialect dialect;
  std::vector<std::string> names;  // None is blank or repeated. There are none if the file has no rows at all.
  // So many of the last columns have neither a name nor, it seems, a value: lines end with delimiters.
  size_t unnamed_tail = 0;
  // The header is quoted throughout, so its writer quotes all text, and `""` is how it spells a missing number.
  bool quotes_everything = false;
  int64_t title_lines = 0;
  int64_t empty_lines = 0;  // Above the header.
  int64_t data_offset = 0;
  // The bytes up to the end of the header, if there is one. A file that starts with them has the same layout.
  std::string preamble;
  // Without its line end. Empty if a row that repeats it is kept, and otherwise at least three bytes.
  std::string header_line;
  bool skips_repeated_header = false;

  std::span<const std::string> used_names() const { return std::span(names).first(names.size() - unnamed_tail); }

  static auto Fields(auto& self) {
    return std::tie(self.dialect, self.names, self.unnamed_tail, self.quotes_everything, self.title_lines,
                    self.empty_lines, self.data_offset, self.preamble, self.header_line, self.skips_repeated_header);
  }
};

// Throws if the start of the file is damaged or can be read in two ways.
Layout FindLayout(Window& window, const ReadOptions& options);

// Whether the file has the layout of another, which is far quicker to tell than to find.
bool SharesLayout(Window& window, const Layout& other);

}  // namespace sluice::csv
