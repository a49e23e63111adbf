// The outputs of a SELECT, with its stars spelled out, and the windows that it names.
#pragma once

#include <string>
#include <vector>

#include "master/sql/from.h"

namespace sluice::sql {

struct Output {
  std::string name;
  bool is_alias = false;  // Whether other clauses can use the name for the value.
  Location location;
  SyntaxPtr syntax;
  ExprPtr column;  // In place of `syntax`, from a star.
};

std::vector<Output> OutputsOf(const Select& select, const From& from);

// The output that a key of GROUP BY, ORDER BY or DISTINCT ON means by its number, or by its name if `by_name`.
const Output* FindOutput(const std::vector<Output>& outputs, const Syntax& key, bool by_name);

// With what it takes from the WINDOW clause filled in.
WindowSyntax WholeWindow(const Select& select, WindowSyntax window, Location location);

}  // namespace sluice::sql
