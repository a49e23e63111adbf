// Small helpers for names and messages.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sluice {

std::string AsciiLower(std::string_view text);
bool EqualsIgnoreCase(std::string_view left, std::string_view right);

// Without ASCII white space at either end.
std::string_view Trim(std::string_view text);

std::string Join(std::span<const std::string> parts, std::string_view separator = ", ");

// The index of `name`: an exact match, or else the only one that differs in letter case alone.
std::optional<size_t> FindName(std::span<const std::string> names, std::string_view name);

// "; did you mean 'amount'?" for a near miss, otherwise "; expected one of: a, b". Meant to end a message.
std::string DidYouMean(std::string_view typed, std::span<const std::string> choices);

// A user's value in single quotes for a message: cut when long, with control characters escaped.
std::string Quoted(std::string_view value);

}  // namespace sluice
