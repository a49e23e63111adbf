// The JSON Schema of a YAML workflow, made from the option tables that the parser uses.
#pragma once

#include <string>

namespace sluice {

// It knows every key and choice. What values mean is left to `sluice check`.
std::string WorkflowJsonSchema();

}  // namespace sluice
