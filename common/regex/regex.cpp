#include "common/regex/regex.h"

#include <re2/re2.h>

namespace sluice {
namespace {

class Re2Regex final : public CompiledRegex {
 public:
  explicit Re2Regex(std::string_view pattern) : regex_(pattern, RE2::Quiet) {}

  std::string_view problem() const override { return regex_.error(); }
  std::string_view pattern() const override { return regex_.pattern(); }
  int group_count() const override { return regex_.NumberOfCapturingGroups(); }

  bool MatchesFully(std::string_view text) const override { return RE2::FullMatch(text, regex_); }

  bool Search(std::string_view text, size_t offset, std::span<std::string_view> groups) const override {
    return regex_.Match(text, offset, text.size(), RE2::UNANCHORED, groups.data(), static_cast<int>(groups.size()));
  }

  std::string ProblemOfReplacement(std::string_view replacement) const override {
    std::string problem;
    regex_.CheckRewriteString(replacement, &problem);
    return problem;
  }

  void Replace(std::string& text, std::string_view replacement, bool all) const override {
    all ? RE2::GlobalReplace(&text, regex_, replacement) : RE2::Replace(&text, regex_, replacement);
  }

 private:
  RE2 regex_;
};

}  // namespace

extern "C" const RegexLibrary kRegexLibrary{
    .compile = [](std::string_view pattern) -> std::unique_ptr<CompiledRegex> {
      return std::make_unique<Re2Regex>(pattern);
    },
    .escape = [](std::string_view text) { return RE2::QuoteMeta(text); },
};

}  // namespace sluice
