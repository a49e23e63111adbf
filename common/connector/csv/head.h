// Reads the first lines of a file, and judges what they are: a title, a header, units or data.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/connector/csv/layout.h"

namespace sluice::csv {

// A record with a value in it.
struct Line {
  size_t start = 0;
  Record record;
  std::vector<std::string_view> raw;
  size_t values = 0;
  int64_t empty_lines_before = 0;

  size_t width() const { return raw.size(); }
  bool is_sound() const { return record.flaw == Flaw::kNone; }
};

// The start of a file as one dialect reads it.
struct Reading {
  Dialect dialect;
  std::vector<Line> lines;
  size_t header = 0;  // The lines before it are the title.

  size_t width() const { return lines.empty() ? 0 : lines[header].width(); }
  bool Fits(const Line& line) const { return line.is_sound() && line.width() == width(); }
  std::span<const Line> rows() const { return std::span(lines).subspan(std::min(header + 1, lines.size())); }
};

// Whether a word in `header` stands above a number or date.
bool NamesData(const Line& header, const Line& row);

size_t UsualWidth(std::span<const Line> lines);

// By the options, or else the delimiter that explains the lines best.
Reading ChooseReading(const Chunk& chunk, size_t start, ReadOptions options);

// Whether the first line has numbers or dates wherever the rows have, and is not a run of years or column numbers.
bool HeaderLooksLikeData(const Reading& reading);

// Whether the first line holds captions over groups of columns, as merged cells are saved, and the next their names.
bool HeaderHasTwoRows(const Reading& reading);

// Whether the first row holds nothing but units, each above a number.
bool StartsWithUnits(const Reading& reading, std::span<const std::string> nulls);

// Whether every row ends with a delimiter that the header lacks.
bool RowsEndWithDelimiter(const Reading& reading);

// The last columns that have neither a name nor a value.
size_t CountUnnamedTail(const Reading& reading);

}  // namespace sluice::csv
