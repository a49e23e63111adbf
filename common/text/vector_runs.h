// The first and fastest pass of CellParser: several cells at a time, for the values that fit a word or two.
//
// Each function parses what it can into `values`, gives a NULL some value, and lists the other rows.
#pragma once

#include <cstdint>

#include "common/text/cell_parser.h"

namespace sluice::text {

struct RunResult {
  uint32_t* left_rows = nullptr;  // Given, with room for every cell and one more.
  size_t left_count = 0;
  bool has_nulls = false;
};

// Parses nothing.
void ListValues(Cells cells, RunResult& result);

// A number of up to 16 digits, with exactly `scale` places, which is below 8. As ParsePlainInteger and PlainDecimal.
struct ShortNumber {
  size_t scale = 0;
  size_t max_whole_digits = 0;
  char mark = '.';
};
// The column's elements have 32 or 64 bits.
void ParseShortNumbers(Cells cells, const ShortNumber& shape, Column& column, RunResult& result);

// Bigints, and doubles without an exponent, of up to 19 digits. As ParsePlainInteger and PlainDouble.
void ParseLongIntegers(Cells cells, Column& column, RunResult& result);
void ParseDoubles(Cells cells, char mark, bool lossless, Column& column, RunResult& result);

// Dates, whose layout has ten bytes, or timestamps, whose layout goes on with a byte and "00:00:00".
void ParseFixedMoments(Cells cells, const DateLayout& layout, Column& column, RunResult& result);

inline constexpr size_t kSpareTexts = 8;

// The elements of ViewCells, with room for kSpareTexts more. Returns whether there is a NULL.
bool MakeTexts(Cells cells, Text* texts);

}  // namespace sluice::text
