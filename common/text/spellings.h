// The spellings of dates and numbers that are recognised without an option. Shared by both kinds of inference.
#pragma once

#include <span>
#include <string>

#include "common/data/type.h"
#include "common/text/date_pattern.h"

namespace sluice::text {

inline bool IsTemporal(const Type& type) {
  return type.kind() >= TypeKind::kDate && type.kind() <= TypeKind::kTimestampNs;
}

struct UsualPattern {
  std::string text;
  DatePattern pattern;
};

// At most 63. Stored guesses refer to them by index.
std::span<const UsualPattern> UsualPatterns();

// What to say of values that fit two patterns.
std::string PatternDoubt(std::string_view first, std::string_view second);

inline constexpr std::string_view kMarkDoubt =
    "its numbers may have decimal commas or decimal points; set decimal: \",\" or decimal: \".\"";

}  // namespace sluice::text
