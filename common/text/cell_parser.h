// Converts runs of text, wherever they lie, to columns: the kernel of ParseColumn and of the text readers.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/column.h"
#include "common/text/date_pattern.h"
#include "common/text/parse.h"

namespace sluice {

// The texts of one column. A cell whose data() is null is a NULL. The 32 bytes after every other cell are readable, as
// they are in any Buffer or Arena.
using Cells = std::span<const std::string_view>;

// Views of a text column, valid while it lives.
std::vector<std::string_view> CellsOf(const Column& texts);

// A column of a type stored as Text, which points to the cells. The caller gives it their owners.
Column ViewCells(Cells cells, const Type& type);

// Immutable and thread-safe.
class CellParser {
 public:
  // The type is not nested.
  CellParser(Type type, Spelling spelling);

  // As ParseColumn. Values of a text type are copied.
  Column Parse(Cells cells, RowErrors& errors) const;

  // Parses the cells that are spelled in the plainest way for the type, which is fast and proves that inference would
  // give them this type. Appends the rows of all others, whose elements it leaves to ParseOne. Not for text types.
  // With `places_vary`, a decimal with fewer places than its scale is plain too.
  Column ParsePlain(Cells cells, std::vector<uint32_t>& other_rows, bool places_vary = false) const;

  // Parses any spelling into a row of a column from ParsePlain. Returns false, and changes nothing, if it cannot.
  bool ParseOne(std::string_view text, Column& column, size_t row) const;

  // "'2.75' is not an int"
  std::string Complaint(std::string_view text) const;

 private:
  // Without `prove`, it also takes what is quick to read but would make inference choose another type.
  Column ParseQuickly(Cells cells, bool prove, std::vector<uint32_t>& other_rows) const;
  // Returns the end of the rows that are left.
  uint32_t* ParseWordwise(Cells cells, std::span<uint32_t> rows, bool prove, Column& column) const;
  Column ParseTexts(Cells cells, RowErrors& errors) const;
  bool ParseNumber(std::string_view text, Column& column, size_t row) const;
  std::optional<int64_t> ParseWithPattern(std::string_view text) const;

  Type type_;
  Spelling spelling_;
  std::optional<DatePattern> pattern_;
};

}  // namespace sluice
