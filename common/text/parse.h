// Text to typed values: the one implementation behind every text reader and CAST.
#pragma once

#include <string>
#include <tuple>

#include "common/data/column.h"

namespace sluice {

// How one column's values are spelled. The default is SQL's and ISO 8601's spelling.
struct Spelling {
  char decimal_mark = '.';
  char thousands_mark = 0;  // 0 if there is none.
  std::string date_format;  // A strptime pattern; empty for ISO 8601.

  bool operator==(const Spelling&) const = default;
  static auto Fields(auto& self) { return std::tie(self.decimal_mark, self.thousands_mark, self.date_format); }
};

// Parses a text column as a type that is not nested. Spaces around a value are ignored, and nothing is ever rounded,
// except to the nearest float or double. A value that does not parse becomes NULL and an error.
Column ParseColumn(const Column& texts, const Type& type, const Spelling& spelling, RowErrors& errors);

}  // namespace sluice
