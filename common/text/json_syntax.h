// Whether a text is JSON. It has a file of its own because the library's header is slow to compile.
#pragma once

#include <string_view>

namespace sluice::text {

bool IsJson(std::string_view text);

}  // namespace sluice::text
