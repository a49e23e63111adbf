// YAML text to the Option tree.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/option.h"

namespace sluice {

// Resolves aliases and merge keys, and leaves ${...} as written. Adds to `mistakes` what it can read past, such as a
// repeated key, and throws a Mistake for the rest.
Option ParseYaml(std::string_view text, std::vector<Mistake>& mistakes);

// Throws a Mistake unless it is UTF-8 without control characters.
void CheckPlainText(std::string_view text);

// The lines that locations count: without a byte order mark, and without their LF or CRLF.
std::vector<std::string_view> LinesOf(std::string_view text);

// The NAME of each ${env:NAME} in a document's text, sorted and without repeats.
std::vector<std::string> EnvironmentNames(std::string_view text);

}  // namespace sluice
