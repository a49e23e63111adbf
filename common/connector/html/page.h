// The tables of an HTML page, as they are written: rows of cells, with their spans not yet laid out.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/io/input_file.h"

namespace sluice::html {

inline constexpr int64_t kMaxPageBytes = 500'000'000;

struct Cell {
  uint32_t text_begin = 0;  // In Page::text, which has the text of tables inside the cell too.
  uint32_t text_end = 0;
  uint16_t column_span = 1;
  uint16_t row_span = 1;
  bool is_header = false;
};

enum class Section : uint8_t { kHead, kBody, kFoot };

struct Row {
  uint32_t cells_begin = 0;  // In Table::cells.
  uint32_t cells_end = 0;
  int32_t line = 0;
  uint32_t group = 0;  // Counts the table's heads, bodies and feet. No cell spans two.
  Section section = Section::kBody;
};

struct Table {
  std::string id;
  std::vector<Row> rows;
  std::vector<Cell> cells;
};

struct Page {
  // Without spaces at its ends, as a browser shows it.
  std::string_view TextOf(const Cell& cell) const;

  std::vector<Table> tables;  // In the order of their start tags.
  std::string text;
  int64_t bytes = 0;
};

// The page is UTF-8 unless a byte order mark or a meta tag says otherwise; with `transcoded`, whatever they say.
Page ReadPage(InputFile& file, bool transcoded);

}  // namespace sluice::html
