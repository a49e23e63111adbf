// Source::Alternative for the formats that infer types from text.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "common/connector/source.h"
#include "common/text/inference.h"

namespace sluice {

// For a column that `guess` makes text. `hint_for(guess)` gives the hint that binds it with another guess.
template <typename HintFor>
std::optional<TextAlternative> AlternativeOfText(const TypeGuess& guess, std::span<const std::string> samples,
                                                 const InferenceRules& rules, const HintFor& hint_for) {
  const TypeGuess of_most = guess.is_final() ? GuessOfMost(samples, rules) : guess;
  const InferredType most = of_most.Resolve(rules);
  if (!most.doubt.empty()) {
    return TextAlternative{of_most.has_numbers() ? TypeKind::kDouble : TypeKind::kDate, "", most.doubt};
  }
  if (most.type.is(TypeKind::kText)) return std::nullopt;
  return TextAlternative{most.type, hint_for(of_most)};
}

}  // namespace sluice
