// All scalar functions by name, and the choice among overloads.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/expr/function.h"

namespace sluice {

// For listing: one overload, under its first name.
struct FunctionHelp {
  std::string_view family;
  std::vector<std::string> names;
  std::string usage;  // "substring(text, bigint, bigint)"
  std::string_view help;
};
std::vector<FunctionHelp> DescribeFunctions();

namespace expr {

struct Resolution {
  const Function* function = nullptr;
  std::string_view name;        // Without aliases.
  std::string_view definition;  // The SQL of a function that is defined by others.
  std::vector<Type> parameters;
  Type result;
};

// Throws a usage Error if there is no such function, or no overload takes these arguments.
Resolution Resolve(std::string_view name, std::span<const ExprPtr> arguments);

// The row behind a bound call.
const Function& FunctionOf(const Expr& call);

}  // namespace expr
}  // namespace sluice
