// RE2, behind a module: it brings some forty shared libraries, which would take a fifth of every start.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/base/module.h"

namespace sluice {

// Thread-safe. Only problem() may be called on one that has a problem.
class CompiledRegex {
 public:
  virtual ~CompiledRegex() = default;

  // Empty if the pattern is sound.
  virtual std::string_view problem() const = 0;
  virtual std::string_view pattern() const = 0;
  virtual int group_count() const = 0;

  virtual bool MatchesFully(std::string_view text) const = 0;
  // Finds the next match from `offset` on. Group 0 is all of it.
  virtual bool Search(std::string_view text, size_t offset, std::span<std::string_view> groups) const = 0;
  // Empty if it is sound.
  virtual std::string ProblemOfReplacement(std::string_view replacement) const = 0;
  virtual void Replace(std::string& text, std::string_view replacement, bool all) const = 0;
};

struct RegexLibrary {
  std::unique_ptr<CompiledRegex> (*compile)(std::string_view pattern);
  // A pattern that matches just this text.
  std::string (*escape)(std::string_view text);
};

inline const RegexLibrary& Regexes() {
  static const RegexLibrary& library = FromModule<const RegexLibrary>("regex", "kRegexLibrary");
  return library;
}

}  // namespace sluice
