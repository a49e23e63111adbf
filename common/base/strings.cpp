#include "common/base/strings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "common/base/error.h"

namespace sluice {
namespace {

constexpr size_t kMaxQuotedBytes = 120;
constexpr size_t kMaxListedChoices = 30;

// Edits between two words, where exchanging two neighbours counts as one.
size_t EditDistance(std::string_view left, std::string_view right) {
  std::vector<size_t> older(right.size() + 1);
  std::vector<size_t> previous(right.size() + 1);
  std::vector<size_t> current(right.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (size_t i = 1; i <= left.size(); ++i) {
    current[0] = i;
    for (size_t j = 1; j <= right.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (left[i - 1] != right[j - 1])});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous.back();
}

bool IsContinuationByte(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

std::string AsciiLower(std::string_view text) { return absl::AsciiStrToLower(text); }

bool EqualsIgnoreCase(std::string_view left, std::string_view right) { return absl::EqualsIgnoreCase(left, right); }

std::string_view Trim(std::string_view text) { return absl::StripAsciiWhitespace(text); }

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  return absl::StrJoin(parts, separator);
}

std::optional<size_t> FindName(std::span<const std::string> names, std::string_view name) {
  std::optional<size_t> loose;
  size_t loose_count = 0;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return i;
    if (EqualsIgnoreCase(names[i], name)) {
      loose = i;
      ++loose_count;
    }
  }
  return loose_count == 1 ? loose : std::nullopt;
}

std::string DidYouMean(std::string_view typed, std::span<const std::string> choices) {
  if (choices.empty()) return "";
  const std::string wanted = AsciiLower(typed.substr(0, kMaxQuotedBytes));
  const std::string* best = nullptr;
  size_t best_distance = std::max<size_t>(1, wanted.size() / 3) + 1;
  for (const std::string& choice : choices) {
    const size_t distance = EditDistance(wanted, AsciiLower(std::string_view(choice).substr(0, kMaxQuotedBytes)));
    if (distance < best_distance) {
      best = &choice;
      best_distance = distance;
    }
  }
  if (best != nullptr) return Format("; did you mean {}?", Quoted(*best));
  const size_t shown = std::min(choices.size(), kMaxListedChoices);
  return Format("; expected one of: {}{}", Join(choices.first(shown)), shown < choices.size() ? ", ..." : "");
}

std::string Quoted(std::string_view value) {
  size_t shown = std::min(value.size(), kMaxQuotedBytes);
  while (shown > 0 && shown < value.size() && IsContinuationByte(value[shown])) --shown;
  std::string quoted = "'";
  for (const char byte : value.substr(0, shown)) {
    if (absl::ascii_iscntrl(static_cast<unsigned char>(byte))) {
      quoted += byte == '\n' ? "\\n" : Format("\\x{:02x}", static_cast<unsigned>(byte));
    } else {
      quoted += byte;
    }
  }
  return quoted + (shown < value.size() ? "...'" : "'");
}

}  // namespace sluice
