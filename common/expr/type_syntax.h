// The names of types, and the types of numbers as written.
#pragma once

#include <string>

#include "common/data/value.h"
#include "common/expr/tokens.h"

namespace sluice {

// These throw a Mistake.
Type ParseType(TokenStream& tokens);
Value ParseNumber(const Token& number);

// Whether a typed literal such as date '2025-04-03' comes next.
bool AtTypedLiteral(const TokenStream& tokens);

// A name that ParseType reads back.
std::string SqlType(const Type& type);

}  // namespace sluice
