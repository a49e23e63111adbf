// LIKE, regular expressions, and how alike two texts are.
#include <algorithm>
#include <bitset>
#include <numeric>

#include "common/base/strings.h"
#include "common/expr/binder.h"
#include "common/expr/functions/utf8.h"
#include "common/expr/kernel.h"
#include "common/regex/regex.h"

namespace sluice::expr {
namespace {

using View = std::string_view;

// With `kEscaped`, a backslash makes the next character plain.
template <bool kEscaped>
class LikePattern {
 public:
  explicit LikePattern(View pattern) {
    for (size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i] == '%') {
        runs_.emplace_back();
      } else if (kEscaped && pattern[i] == '\\' && i + 1 < pattern.size()) {
        runs_.back() += pattern[++i];
      } else {
        runs_.back() += pattern[i] == '_' ? kAnyCharacter : pattern[i];
        has_any_character_ |= pattern[i] == '_';
      }
    }
  }

  // Taking each run at its first place leaves the most for the others, so nothing is tried twice.
  bool Matches(View text) const {
    if (!TakeFront(text, runs_.front())) return false;
    if (runs_.size() == 1) return text.empty();
    if (!TakeBack(text, runs_.back())) return false;
    return std::all_of(runs_.begin() + 1, runs_.end() - 1, [&](View run) { return TakeFirst(text, run); });
  }

 private:
  static constexpr char kAnyCharacter = '\xFF';  // No byte of UTF-8.

  static bool TakeFront(View& text, View run) {
    for (const char byte : run) {
      if (text.empty() || (byte != kAnyCharacter && byte != text.front())) return false;
      byte == kAnyCharacter ? void(PopFront(text)) : text.remove_prefix(1);
    }
    return true;
  }

  static bool TakeBack(View& text, View run) {
    for (; !run.empty(); run.remove_suffix(1)) {
      if (text.empty() || (run.back() != kAnyCharacter && run.back() != text.back())) return false;
      run.back() == kAnyCharacter ? void(PopBack(text)) : text.remove_suffix(1);
    }
    return true;
  }

  bool TakeFirst(View& text, View run) const {
    if (!has_any_character_) {
      const size_t offset = FindPart(text, run);
      if (offset != View::npos) text.remove_prefix(offset + run.size());
      return offset != View::npos;
    }
    for (View start = text; !TakeFront(text, run); text = start) {
      if (start.empty()) return false;
      PopFront(start);
    }
    return true;
  }

  std::vector<std::string> runs_ = {""};  // Between the percent signs.
  bool has_any_character_ = false;
};

template <bool kEscaped>
bool Like(View text, const LikePattern<kEscaped>& pattern) {
  return pattern.Matches(text);
}

// Respells a pattern with a backslash as its escape.
std::string WithBackslashes(View pattern, View escape) {
  if (CountCharacters(escape) > 1) FailRow("the ESCAPE of LIKE must be one character, not {}", Quoted(escape));
  std::string result;
  for (; !pattern.empty(); pattern.remove_prefix(1)) {
    const bool escaped = !escape.empty() && pattern.starts_with(escape);
    if (escaped) pattern.remove_prefix(escape.size());
    if (pattern.empty()) FailRow("a LIKE pattern cannot end with its escape character");
    if (escaped || pattern[0] == '\\') result += '\\';
    result += pattern[0];
  }
  return result;
}

// \C matches one byte, and so could cut a character in two.
bool MatchesBytes(View pattern) {
  for (size_t i = 0; i + 1 < pattern.size(); ++i) {
    if (pattern[i] == '\\' && pattern[++i] == 'C') return true;
  }
  return false;
}

struct Regex {
  explicit Regex(View pattern) : compiled(Regexes().compile(pattern)) {
    const View problem = compiled->problem();
    if (problem.empty() && !MatchesBytes(pattern)) return;
    Throw(ErrorKind::kUsage, "{} is not a regular expression: {}", Quoted(pattern),
          problem.empty() ? "\\C is not allowed" : problem);
  }

  // The first `count` groups of the next match from `offset` on. They hold until the next search.
  const View* Search(View text, size_t offset, size_t count) const {
    groups.resize(count);
    return compiled->Search(text, offset, groups) ? groups.data() : nullptr;
  }

  size_t GroupCount(int64_t group) const {
    if (group < 0 || group > compiled->group_count()) FailRow("{} has no group {}", Quoted(compiled->pattern()), group);
    return group + 1;
  }

  std::unique_ptr<CompiledRegex> compiled;
  mutable std::vector<View> groups;
};

size_t EndOf(View part, View text) { return part.data() + part.size() - text.data(); }

// Visits the groups of each match, moving on by a character after an empty one.
template <typename Visit>
void ForEachMatch(View text, const Regex& regex, size_t groups, Visit visit) {
  for (size_t offset = 0; const View* match = regex.Search(text, offset, groups);) {
    visit(match);
    offset = EndOf(match[0], text);
    if (match[0].empty() && offset == text.size()) return;
    if (match[0].empty()) offset += BytesOfCharacters(text.substr(offset), 1);
  }
}

bool Matches(View text, const Regex& regex) { return regex.compiled->Search(text, 0, {}); }
bool MatchesFully(View text, const Regex& regex) { return regex.compiled->MatchesFully(text); }

View Extract(View text, const Regex& regex, int64_t group) {
  const View* match = regex.Search(text, 0, regex.GroupCount(group));
  return match == nullptr || match[group].empty() ? text.substr(0, 0) : match[group];
}

void ExtractAll(ColumnBuilder& out, View text, const Regex& regex, int64_t group) {
  ForEachMatch(text, regex, regex.GroupCount(group), [&](const View* match) {
    match[group].data() == nullptr ? out.child(0).AppendNull() : out.child(0).AppendText(match[group]);
  });
  out.CloseNested();
}

void Split(ColumnBuilder& out, View text, const Regex& regex) {
  size_t start = 0;
  ForEachMatch(text, regex, 1, [&](const View* match) {
    const size_t end = EndOf(match[0], text);
    if (match[0].empty() && (end == start || end == text.size())) return;
    out.child(0).AppendText(text.substr(start, end - match[0].size() - start));
    start = end;
  });
  out.child(0).AppendText(text.substr(start));
  out.CloseNested();
}

template <bool kAll>
std::string Replace(View text, const Regex& regex, View replacement) {
  if (replacement.find('\\') != View::npos) {
    const std::string problem = regex.compiled->ProblemOfReplacement(replacement);
    if (!problem.empty()) FailRow("{} cannot be a replacement: {}", Quoted(replacement), problem);
  }
  std::string result(text);
  regex.compiled->Replace(result, replacement, kAll);
  return result;
}

std::string Escape(View text) { return Regexes().escape(text); }

// Moves the last argument's letters into the pattern.
void WithOptions(Expr& call) {
  const std::string options = ConstantArgument(call, call.arguments.size() - 1, "options").text;
  call.arguments.pop_back();
  ExprPtr& pattern = call.arguments[1];
  if (options.find('l') != View::npos) pattern = MakeCall("regexp_escape", {pattern});
  std::string flags;
  for (const char option : options) {
    if (option == 'i' || option == 's') flags += Format("(?{})", option);
    if (option == 'g' && call.name.starts_with("regexp_replace")) {
      call.name = "regexp_replace_all";
    } else if (View("islcmnp ").find(option) == View::npos) {
      Throw(ErrorKind::kUsage, "{} does not know the options {}; it has i, s, l and, to replace, g", call.name,
            Quoted(options));
    }
  }
  if (!flags.empty()) pattern = MakeCall("||", {MakeLiteral(Value::OfText(flags)), pattern});
  call = *MakeCall(call.name, call.arguments);
}

// One field for each group.
void NamedGroups(Expr& call) {
  std::vector<ExprPtr> fields;
  for (const Value& name : ConstantArgument(call, 2, "list of names").items) {
    fields.push_back(MakeLiteral(name));
    const ExprPtr group = MakeLiteral(Value::Integer(TypeKind::kBigint, (fields.size() + 1) / 2));
    fields.push_back(MakeCall("regexp_extract", {call.arguments[0], call.arguments[1], group}));
  }
  call = *MakeCall("if", {MakeCall("is_null", {call.arguments[0]}), MakeLiteral({}), MakeCall("named_struct", fields)});
}

bool GroupMayFail(const Expr& call) {
  const Expr& group = *call.arguments[2];
  return !IsLiteral(group) || group.literal.integer < 0 ||
         group.literal.integer > Regex(call.arguments[1]->literal.text).compiled->group_count();
}

bool ReplacementMayFail(const Expr& call) {
  return !IsLiteral(*call.arguments[2]) || !Regex(call.arguments[1]->literal.text)
                                                .compiled->ProblemOfReplacement(call.arguments[2]->literal.text)
                                                .empty();
}

// The distances below count bytes, and take time in proportion to the product of the lengths.
void CheckWork(View left, View right) {
  constexpr size_t kMaxSteps = 1'000'000'000;
  if (left.size() * right.size() > kMaxSteps) FailRow("texts this long cannot be compared for similarity");
}

int64_t Levenshtein(View left, View right) {
  CheckWork(left, right);
  std::vector<uint32_t> distances(right.size() + 1);
  std::iota(distances.begin(), distances.end(), 0);
  for (const char byte : left) {
    uint32_t diagonal = distances[0]++;
    for (size_t i = 0; i < right.size(); ++i) {
      const uint32_t best = std::min({distances[i] + 1, distances[i + 1] + 1, diagonal + (byte != right[i])});
      diagonal = std::exchange(distances[i + 1], best);
    }
  }
  return distances.back();
}

int64_t Hamming(View left, View right) {
  if (left.size() != right.size()) FailRow("hamming needs texts of one length");
  return std::transform_reduce(left.begin(), left.end(), right.begin(), int64_t{0}, std::plus<>(),
                               std::not_equal_to<>());
}

double Jaccard(View left, View right) {
  if (left.empty() || right.empty()) FailRow("jaccard cannot take an empty text");
  std::bitset<256> in_left;
  std::bitset<256> in_right;
  for (const uint8_t byte : left) in_left.set(byte);
  for (const uint8_t byte : right) in_right.set(byte);
  return static_cast<double>((in_left & in_right).count()) / static_cast<double>((in_left | in_right).count());
}

double Jaro(View left, View right) {
  CheckWork(left, right);
  const size_t reach = std::max<size_t>(std::max(left.size(), right.size()) / 2, 1) - 1;
  std::vector<bool> used(right.size());
  std::string matched;
  for (size_t i = 0; i < left.size(); ++i) {
    for (size_t j = i - std::min(i, reach); j <= i + reach && j < right.size(); ++j) {
      if (used[j] || left[i] != right[j]) continue;
      used[j] = true;
      matched += left[i];
      break;
    }
  }
  if (matched.empty()) return 0;
  size_t out_of_order = 0;
  for (size_t j = 0, next = 0; j < right.size(); ++j) out_of_order += used[j] && right[j] != matched[next++];
  const auto share = [](size_t part, size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); };
  const size_t count = matched.size();
  return (share(count, left.size()) + share(count, right.size()) + share(count - out_of_order / 2, count)) / 3;
}

double JaroWinkler(View left, View right) {
  const double similarity = Jaro(left, right);
  const auto shared = std::ranges::mismatch(left, right).in1 - left.begin();
  return similarity > 0.7 ? similarity + static_cast<double>(std::min<ptrdiff_t>(shared, 4)) * 0.1 * (1 - similarity)
                          : similarity;
}

// clang-format off
constexpr Function kFunctions[] = {
    {"like like_escape(text, text) -> bool", "x LIKE p [ESCAPE e]: % is any text, and _ any character",
     kPerRow<Like<false>>, 5},
    {"like like_escape(text, text, text) = like_backslashed($1, with_backslashes($2, $3))"},
    {"like_backslashed(text, text) -> bool", "", kPerRow<Like<true>>, 5},
    {"with_backslashes(text, text) -> text", "", kPerRow<WithBackslashes>, 30, MayFail},
    {"ilike ilike_escape(text, text) = lower($1) like lower($2)", "x ILIKE p: the same in any letter case"},
    {"ilike ilike_escape(text, text, text) = like_backslashed(lower($1), lower(with_backslashes($2, $3)))"},
    {"regexp_matches(text, text) -> bool", "whether a part matches; options may follow", kPerRow<Matches>, 50},
    {"regexp_matches(text, text, text) -> ?", "", {}, 0, kNeverFails, kStrict, WithOptions},
    {"regexp_full_match(text, text) -> bool", "whether all of it matches; also ~ and SIMILAR TO",
     kPerRow<MatchesFully>, 50},
    {"regexp_full_match(text, text, text) -> ?", "", {}, 0, kNeverFails, kStrict, WithOptions},
    {"regexp_extract(text, text, bigint) -> text", "a group (or all) of the first match, or ''; with names, a struct",
     kPerRow<Extract>, 120, GroupMayFail},
    {"regexp_extract(text, text) = regexp_extract($1, $2, 0)"},
    {"regexp_extract(text, text, text[]) -> ?", "", {}, 0, kNeverFails, kStrict, NamedGroups},
    {"regexp_extract(text, text, bigint, text) -> ?", "", {}, 0, kNeverFails, kStrict, WithOptions},
    {"regexp_extract_all(text, text, bigint) -> text[]", "the same of every match", kPerRow<ExtractAll>, 250, GroupMayFail},
    {"regexp_extract_all(text, text) = regexp_extract_all($1, $2, 0)"},
    {"regexp_extract_all(text, text, bigint, text) -> ?", "", {}, 0, kNeverFails, kStrict, WithOptions},
    {"regexp_replace(text, text, text) -> text", "with the first match replaced, or all with 'g'; \\1 is a group",
     kPerRow<Replace<false>>, 150, ReplacementMayFail},
    {"regexp_replace(text, text, text, text) -> ?", "", {}, 0, kNeverFails, kStrict, WithOptions},
    {"regexp_replace_all(text, text, text) -> text", "", kPerRow<Replace<true>>, 300, ReplacementMayFail},
    {"regexp_split_to_array string_split_regex str_split_regex(text, text) -> text[]", "the parts between matches",
     kPerRow<Split>, 250},
    {"regexp_split_to_array string_split_regex str_split_regex(text, text, text) -> ?", "",
     {}, 0, kNeverFails, kStrict, WithOptions},
    {"regexp_escape(text) -> text", "a pattern that matches just this text", kPerRow<Escape>, 40},
    {"levenshtein editdist3(text, text) -> bigint", "the edits of single bytes between two texts", kPerRow<Levenshtein>, 200},
    {"hamming mismatches(text, text) -> bigint", "the bytes that differ", kPerRow<Hamming>, 10, MayFail},
    {"jaccard(text, text) -> double", "the share of their bytes that both have", kPerRow<Jaccard>, 30, MayFail},
    {"jaro_similarity(text, text) -> double", "from 0 to 1", kPerRow<Jaro>, 200},
    {"jaro_winkler_similarity(text, text) -> double", "the same, favouring a common start", kPerRow<JaroWinkler>, 200},
};
// clang-format on

}  // namespace

Family PatternFunctions() { return kFunctions; }

}  // namespace sluice::expr
