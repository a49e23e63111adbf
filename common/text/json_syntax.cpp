#include "common/text/json_syntax.h"

#include <nlohmann/json.hpp>

namespace sluice::text {

bool IsJson(std::string_view text) { return nlohmann::json::accept(text); }

}  // namespace sluice::text
