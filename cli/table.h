// Text tables and numbers for people.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sluice {

struct Table {
  std::vector<std::vector<std::string>> heading;
  std::vector<std::vector<std::string>> rows;
  std::vector<bool> right_aligned;  // By column; left where it is silent.

  // In aligned columns, with a rule under the heading. Control characters in cells are escaped.
  std::string ToString() const;
};

// "1,234,567"
std::string WithCommas(int64_t number);

// "1 row", "1,200 rows"
std::string CountOf(int64_t number, std::string_view noun);

}  // namespace sluice
