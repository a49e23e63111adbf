// Also InferSpelling and DescribeSpelling of inference.h.
#include "common/text/spellings.h"

#include <algorithm>
#include <vector>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/text/inference.h"
#include "common/text/parse_scalar.h"
#include "common/text/tokens.h"

namespace sluice {

std::span<const text::UsualPattern> text::UsualPatterns() {
  static const std::vector<UsualPattern> patterns = [] {
    std::vector<UsualPattern> all;
    for (const char* time : {"", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"}) {
      for (const char* date : {"%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y",
                               "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"}) {
        const std::string text = std::string(date) + time;
        all.push_back({text, DatePattern(text)});
      }
    }
    return all;
  }();
  return patterns;
}

std::string text::PatternDoubt(std::string_view first, std::string_view second) {
  return Format("its dates may have the day or the month first; set date_format: \"{}\" or date_format: \"{}\"", first,
                second);
}

namespace {

using Samples = std::span<const std::string>;

// How well one decimal mark reads the samples.
struct MarkVotes {
  size_t numbers = 0;
  size_t with_mark = 0;
  char thousands_mark = 0;
};

MarkVotes CountVotes(Samples samples, char decimal_mark) {
  MarkVotes votes;
  for (const std::string& sample : samples) {
    const std::optional<text::PlainNumber> plain = text::RemoveMarks(Trim(sample), decimal_mark);
    const std::optional<text::NumberToken> number = plain ? text::ScanNumber(plain->text) : std::nullopt;
    if (!number) continue;
    ++votes.numbers;
    votes.with_mark += number->has_point;
    if (votes.thousands_mark == 0) votes.thousands_mark = plain->thousands_mark;
  }
  return votes;
}

// 0 if the samples leave it open.
char ChooseMark(const Type& type, const MarkVotes& point, const MarkVotes& comma, const InferenceRules& rules) {
  if (rules.decimal_mark != 0) return rules.decimal_mark;
  if (point.numbers > comma.numbers) return '.';
  const bool commas_likely = rules.likely_decimal_mark == ',' || rules.expects_decimal_commas;
  if (comma.numbers > point.numbers) return comma.with_mark > 0 || commas_likely ? ',' : '.';
  if (rules.likely_decimal_mark != 0) return rules.likely_decimal_mark;
  if (point.with_mark + comma.with_mark == 0) return '.';
  return !commas_likely && (comma.with_mark == 0 || type.is_integer()) ? '.' : '\0';
}

InferredType InferNumberSpelling(const Type& type, Samples samples, const InferenceRules& rules) {
  const MarkVotes point = CountVotes(samples, '.');
  const MarkVotes comma = CountVotes(samples, ',');
  const char mark = ChooseMark(type, point, comma, rules);
  if (mark == 0) return {.type = type, .doubt = std::string(text::kMarkDoubt)};
  char thousands_mark = (mark == '.' ? point : comma).thousands_mark;
  if (thousands_mark == 0 && (rules.decimal_mark != 0 || (mark == ',' && comma.with_mark > 0))) {
    thousands_mark = mark == '.' ? ',' : '.';
  }
  return {type, {mark, thousands_mark}};
}

size_t CountMatches(Samples samples, const DatePattern& pattern) {
  return std::ranges::count_if(samples, [&](const std::string& sample) { return pattern.Parse(sample).has_value(); });
}

// Whether `other` reads the samples differently from `best`, and they do not prove it wrong.
bool IsRival(Samples samples, const text::UsualPattern& best, const text::UsualPattern& other) {
  const bool swapped = best.text != other.text && std::ranges::is_permutation(best.text, other.text) &&
                       best.text.find("%Y") == other.text.find("%Y") && best.text.find("%b") == std::string::npos;
  if (!swapped) return false;
  const auto only = [&](const DatePattern& matching, const DatePattern& failing) {
    return std::ranges::any_of(samples,
                               [&](const auto& sample) { return matching.Parse(sample) && !failing.Parse(sample); });
  };
  return only(other.pattern, best.pattern) || !only(best.pattern, other.pattern);
}

InferredType InferDateSpelling(const Type& type, Samples samples, const InferenceRules& rules) {
  const bool is_time = type.is(TypeKind::kTime);
  size_t most = std::ranges::count_if(samples, [&](const std::string& sample) {
    return is_time ? ParseTime(sample).has_value() : text::ScanMoment(Trim(sample)).has_value();
  });
  if (!rules.date_format.empty()) {
    const bool is_iso = most > CountMatches(samples, DatePattern(rules.date_format));
    return {type, {.date_format = is_iso ? "" : rules.date_format}};
  }
  if (most == samples.size()) return {type};

  // Spellings that only a declared type can tell from numbers or other text.
  std::vector<text::UsualPattern> candidates;
  for (const char* extra : is_time ? std::vector{"%I:%M %p", "%I:%M:%S %p"} : std::vector{"%Y%m%d", "%Y.%m.%d"}) {
    candidates.push_back({extra, DatePattern(extra)});
  }
  for (const text::UsualPattern& usual : text::UsualPatterns()) {
    if (!is_time && !(type.is(TypeKind::kDate) && usual.pattern.has_time())) candidates.push_back(usual);
  }
  const text::UsualPattern* best = nullptr;
  for (const text::UsualPattern& candidate : candidates) {
    const size_t matches = CountMatches(samples, candidate.pattern);
    if (matches <= most) continue;
    most = matches;
    best = &candidate;
  }
  if (best == nullptr) return {type};
  for (const text::UsualPattern& other : candidates) {
    if (IsRival(samples, *best, other)) return {.type = type, .doubt = text::PatternDoubt(best->text, other.text)};
  }
  return {type, {.date_format = best->text}};
}

}  // namespace

InferredType InferSpelling(const Type& declared, Samples samples, const InferenceRules& rules) {
  if (declared.is_numeric()) return InferNumberSpelling(declared, samples, rules);
  if (text::IsTemporal(declared)) return InferDateSpelling(declared, samples, rules);
  return {declared};
}

std::string DescribeSpelling(const InferredType& inferred) {
  if (!inferred.doubt.empty()) return "read as text, since " + inferred.doubt;
  const Spelling& spelling = inferred.spelling;
  if (!spelling.date_format.empty()) return "dates as " + spelling.date_format;
  std::vector<std::string> notes;
  if (spelling.decimal_mark == ',') notes.emplace_back("decimal commas");
  if (spelling.thousands_mark != 0) notes.push_back(Format("\"{}\" between thousands", spelling.thousands_mark));
  return Join(notes);
}

}  // namespace sluice
