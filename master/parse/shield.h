// Hides from YAML the punctuation that belongs to SQL or to a parameter, so that these mean what they seem to:
//
//   {price: decimal(10,2), name: coalesce(a, b), path: ${data}/in.csv}
//   filter: note = 'to do: #1'
//
// Each hidden mark becomes one byte that UTF-8 never uses, so locations stay as they are.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

// The line must be valid UTF-8.
std::string Shield(std::string_view line);
std::string Unshield(std::string text);

}  // namespace sluice
