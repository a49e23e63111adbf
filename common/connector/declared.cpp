#include "common/connector/declared.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/expr/syntax.h"

namespace sluice {

Schema DeclaredColumns(const Option& read) {
  const Option* columns = read.Find("columns");
  if (columns == nullptr) return {};
  Schema declared;
  const std::span<const Option> items = columns->AsMap();
  for (auto item = items.begin(); item != items.end();) {
    const Option& column = *item++;
    std::string type = column.AsText();
    // Inside YAML's braces, decimal(10,2) arrives as the value "decimal(10" and a key "2)".
    while (std::ranges::count(type, '(') > std::ranges::count(type, ')') && item != items.end() && item->text.empty()) {
      type += "," + item++->key;
    }
    declared.push_back({column.key, ParseType(type, column.location)});
  }
  return declared;
}

uint32_t FindColumn(std::span<const std::string> names, const Option& name) {
  const auto place = FindName(names, name.AsText());
  if (!place) name.Fail("there is no column {}{}", Quoted(name.text), DidYouMean(name.text, names));
  return static_cast<uint32_t>(*place);
}

}  // namespace sluice
