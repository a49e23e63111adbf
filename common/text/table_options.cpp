#include "common/text/table_options.h"

#include <map>
#include <set>

#include "common/base/strings.h"
#include "common/text/date_pattern.h"

namespace sluice {

char DecimalMarkOf(const Option& option) { return option.AsChoice(".|,") == 0 ? '.' : ','; }

InferenceRules RulesOf(const Option& read) {
  InferenceRules rules;
  if (const Option* decimal = read.Find("decimal")) rules.decimal_mark = DecimalMarkOf(*decimal);
  if (const Option* date_format = read.Find("date_format")) {
    rules.date_format = date_format->AsText();
    try {
      const DatePattern pattern(rules.date_format);
      if (!pattern.can_parse() || !(pattern.has_date() || pattern.has_time())) {
        Throw(ErrorKind::kUsage, "dates cannot be read with {}; write it like \"%d.%m.%Y\"", Quoted(rules.date_format));
      }
    } catch (const Error& error) {
      date_format->Fail("{}", error.what());
    }
  }
  return rules;
}

std::vector<std::string> UniqueNames(std::vector<std::string> names) {
  std::set<std::string> written;
  for (const std::string& name : names) written.insert(AsciiLower(name));
  std::map<std::string, int> repeats;
  for (size_t column = 0; column < names.size(); ++column) {
    const bool is_blank = names[column].empty();
    const std::string stem = is_blank ? Format("column{}", column) : names[column];
    if (is_blank ? written.insert(stem).second : repeats.try_emplace(AsciiLower(stem), 0).second) {
      names[column] = stem;
      continue;
    }
    do {
      names[column] = Format("{}_{}", stem, ++repeats[AsciiLower(stem)]);
    } while (!written.insert(AsciiLower(names[column])).second);
  }
  return names;
}

}  // namespace sluice
