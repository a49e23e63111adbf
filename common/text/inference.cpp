#include "common/text/inference.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "common/base/strings.h"
#include "common/text/digits.h"
#include "common/text/parse_scalar.h"
#include "common/text/spellings.h"
#include "common/text/tokens.h"

namespace sluice {
namespace {

using NumberFacts = TypeGuess::NumberFacts;

enum Kind : uint16_t {
  kText = 1 << 0,
  kBool = 1 << 1,
  kNumber = 1 << 2,
  kDate = 1 << 3,
  kTime = 1 << 4,
  kTimestamp = 1 << 5,
  kTimestampTz = 1 << 6,
  kPattern = 1 << 7,  // A date in another spelling than ISO 8601.
};

enum NumberFlag : uint16_t {
  kImpossible = 1 << 0,  // A value is no number with this decimal mark.
  kHasMark = 1 << 1,
  kHasExponent = 1 << 2,
  kNotFinite = 1 << 3,
  // `1e5`, `-0` and `nan` are as likely to be codes or names, unless another value shows a column of measurements.
  kNeedsWitness = 1 << 4,
  kWitness = 1 << 5,
  kBeyondBigint = 1 << 6,
  kBeyondDouble = 1 << 7,
  kZeroAfterMark = 1 << 8,  // As in 1,05.
};

constexpr std::string_view kThousandsMarks = ",.' ";
constexpr uint64_t kAllPatterns = ~0ULL;

uint8_t CappedCount(int64_t count) { return static_cast<uint8_t>(std::clamp<int64_t>(count, 0, 100)); }

void MergeFacts(const NumberFacts& from, NumberFacts& into) {
  into.flags |= from.flags;
  into.thousands_marks |= from.thousands_marks;
  into.integer_digits = std::max(into.integer_digits, from.integer_digits);
  into.min_places = std::min(into.min_places, from.min_places);
  into.max_places = std::max(into.max_places, from.max_places);
}

// For a number with a decimal point and no thousands marks.
NumberFacts FactsOfPlain(std::string_view text) {
  const std::optional<text::NumberToken> number = text::ScanNumber(text);
  if (!number) {
    const std::optional<double> word = text.size() <= 9 && !text.ends_with(')') ? ParseDouble(text) : std::nullopt;
    return {.flags = static_cast<uint16_t>(word && !std::isfinite(*word) ? kNotFinite | kNeedsWitness : kImpossible)};
  }
  // A plus sign, a leading zero and a final point belong to phone numbers, codes and ordinals.
  const bool zero_first = number->whole.starts_with('0');
  if (number->sign == '+' || (zero_first && number->whole.size() > 1) ||
      (number->has_point && number->fraction.empty())) {
    return {.flags = kImpossible};
  }
  const uint8_t places = CappedCount(static_cast<int64_t>(number->fraction.size()) - number->exponent);
  NumberFacts facts{
      .integer_digits = CappedCount(static_cast<int64_t>(number->whole.size()) - zero_first + number->exponent),
      .min_places = places,
      .max_places = places};
  if (number->has_point) facts.flags |= kHasMark;
  if (number->fraction.size() > 1 && number->fraction.front() == '0') facts.flags |= kZeroAfterMark;
  if (number->has_exponent) facts.flags |= kHasExponent;
  if (number->has_point || number->exponent_has_sign) {
    facts.flags |= kWitness;
  } else if (number->has_exponent || text == "-0") {
    facts.flags |= kNeedsWitness;
  }
  if (facts.integer_digits > kMaxShortDecimalDigits && !ParseInteger(text)) facts.flags |= kBeyondBigint;
  if (!text::FitsDouble(*number, text)) facts.flags |= kBeyondDouble;
  return facts;
}

NumberFacts FactsOf(std::string_view text, char decimal_mark) {
  const std::optional<text::PlainNumber> plain = text::RemoveMarks(text, decimal_mark);
  if (!plain) return {.flags = kImpossible};
  NumberFacts facts = FactsOfPlain(plain->text);
  if (plain->thousands_mark != 0) facts.thousands_marks = 1 << kThousandsMarks.find(plain->thousands_mark);
  return facts;
}

bool IsPossible(const NumberFacts& facts) {
  return (facts.flags & kImpossible) == 0 && std::popcount(facts.thousands_marks) <= 1;
}

char ThousandsMark(const NumberFacts& facts) {
  return facts.thousands_marks == 0 ? '\0' : kThousandsMarks[std::countr_zero(facts.thousands_marks)];
}

bool HasSamePlaces(const NumberFacts& facts) {
  return facts.min_places == facts.max_places && (facts.flags & (kHasExponent | kNotFinite | kNeedsWitness)) == 0;
}

// `1,5` may be a list of two, but `1.204,25`, `1,05` and a column of prices like `1,50` are not.
bool ProvesDecimalCommas(const NumberFacts& comma) {
  return (comma.flags & kHasMark) != 0 && (comma.thousands_marks != 0 || (comma.flags & kZeroAfterMark) != 0 ||
                                           (HasSamePlaces(comma) && comma.min_places >= 2));
}

Type NumberType(const NumberFacts& facts) {
  const auto has = [&](uint16_t flags) { return (facts.flags & flags) != 0; };
  if (has(kNeedsWitness) && !has(kWitness)) return TypeKind::kText;
  const bool same_places = HasSamePlaces(facts);
  if (same_places && facts.max_places == 0 && !has(kBeyondBigint)) return TypeKind::kBigint;
  if (!same_places && !has(kBeyondDouble)) return TypeKind::kDouble;
  const int digits = facts.integer_digits + facts.max_places;
  if (has(kNotFinite) || digits > kMaxDecimalDigits) return TypeKind::kText;
  // The widest that its storage holds, so that a larger value rarely changes the type.
  return Type::Decimal(digits <= kMaxShortDecimalDigits ? kMaxShortDecimalDigits : kMaxDecimalDigits, facts.max_places);
}

// The kind of a value in strict ISO 8601, or 0.
uint16_t IsoKind(std::string_view text) {
  if (text.size() >= 8 && text[2] == ':' && text[5] == ':') return ParseTime(text) ? kTime : 0;
  if (text.size() < 10 || text[4] != '-' || text[7] != '-' || !digits::IsDigit(text[9])) return 0;
  const std::optional<text::MomentToken> moment = text::ScanMoment(text);
  if (!moment || moment->nanoseconds % 1000 != 0) return 0;
  if (!moment->has_time) return kDate;
  return moment->has_offset ? kTimestampTz : kTimestamp;
}

// The compiled `date_format`, which would be slow to compile for every value.
const DatePattern& GivenPattern(const std::string& date_format) {
  thread_local std::optional<text::UsualPattern> last;
  if (!last || last->text != date_format) last = {date_format, DatePattern(date_format)};
  return last->pattern;
}

InferredType TypeOfPattern(const std::string& text, const DatePattern& pattern) {
  TypeKind kind = pattern.has_time() ? TypeKind::kTimestamp : TypeKind::kDate;
  if (pattern.has_offset()) kind = TypeKind::kTimestampTz;
  return {pattern.has_date() ? kind : TypeKind::kTime, {.date_format = text}};
}

}  // namespace

bool TypeGuess::AddIfNumber(std::string_view text, const InferenceRules& rules) {
  constexpr std::string_view kFirstCharacters = "0123456789-.,nNiI";
  if (kFirstCharacters.find(text.front()) == kFirstCharacters.npos) return false;
  const NumberFacts impossible{.flags = kImpossible};
  const bool has_marks = !std::ranges::all_of(text.substr(text.front() == '-'), digits::IsDigit);
  const NumberFacts point = rules.decimal_mark == ',' && has_marks ? impossible : FactsOf(text, '.');
  const NumberFacts comma = !has_marks ? point : rules.decimal_mark == '.' ? impossible : FactsOf(text, ',');
  if (!IsPossible(point) && !IsPossible(comma)) return false;
  kinds_ |= kNumber;
  MergeFacts(point, point_);
  MergeFacts(comma, comma_);
  return true;
}

bool TypeGuess::AddIfTemporal(std::string_view text, const InferenceRules& rules) {
  if (!rules.date_format.empty() && GivenPattern(rules.date_format).Parse(text)) {
    kinds_ |= kPattern;
    return true;
  }
  if (const uint16_t kind = IsoKind(text)) {
    kinds_ |= kind;
    return true;
  }
  if (!rules.date_format.empty() || rules.only_dates) return false;
  const std::span<const text::UsualPattern> patterns = text::UsualPatterns();
  ruled_out_patterns_ |= kAllPatterns << patterns.size();
  for (uint64_t left = ~ruled_out_patterns_; left != 0; left &= left - 1) {
    if (!patterns[std::countr_zero(left)].pattern.Parse(text)) ruled_out_patterns_ |= left & -left;
  }
  kinds_ |= kPattern;
  return true;
}

void TypeGuess::Add(std::string_view text, const InferenceRules& rules) {
  if (is_final()) return;
  if (rules.only_numbers) return AddNumber(text);
  if (!rules.only_dates) text = Trim(text);
  if (!rules.only_dates && (EqualsIgnoreCase(text, "true") || EqualsIgnoreCase(text, "false"))) {
    kinds_ |= kBool;
    return;
  }
  const bool is_bare = !text.empty() && Trim(text).size() == text.size();
  const bool is_typed = is_bare && ((!rules.only_dates && AddIfNumber(text, rules)) || AddIfTemporal(text, rules));
  if (!is_typed) kinds_ |= kText;
}

void TypeGuess::AddNumber(std::string_view text) {
  NumberFacts facts = FactsOfPlain(text);
  if ((facts.flags & kNeedsWitness) != 0) facts.flags |= kWitness;
  kinds_ |= kNumber;
  MergeFacts(facts, point_);
  comma_.flags |= kImpossible;
}

void TypeGuess::Merge(const TypeGuess& other) {
  kinds_ |= other.kinds_;
  MergeFacts(other.point_, point_);
  MergeFacts(other.comma_, comma_);
  ruled_out_patterns_ |= other.ruled_out_patterns_;
}

bool TypeGuess::is_final() const {
  if (kinds_ == kNumber) return !IsPossible(point_) && !IsPossible(comma_);
  if (kinds_ == kPattern) return ruled_out_patterns_ == kAllPatterns;
  return (kinds_ & kText) != 0 || (std::popcount(kinds_) > 1 && kinds_ != (kDate | kTimestamp));
}

bool TypeGuess::has_numbers() const { return (kinds_ & kNumber) != 0; }

char TypeGuess::decimal_mark() const {
  if (kinds_ != kNumber || IsPossible(point_) == IsPossible(comma_)) return 0;
  if (IsPossible(point_)) return (point_.flags & kHasMark) != 0 ? '.' : '\0';
  return ProvesDecimalCommas(comma_) ? ',' : '\0';
}

bool TypeGuess::PlacesVary(char decimal_mark) const { return !HasSamePlaces(decimal_mark == '.' ? point_ : comma_); }

InferredType TypeGuess::ResolveNumber(const InferenceRules& rules) const {
  const bool has_points = (point_.flags & kHasMark) != 0;
  const bool has_commas = (comma_.flags & kHasMark) != 0;
  char mark = '.';
  if (!IsPossible(point_)) {
    const bool believed = rules.decimal_mark == ',' || rules.likely_decimal_mark == ',' ||
                          (has_commas && rules.expects_decimal_commas) || ProvesDecimalCommas(comma_);
    mark = believed ? ',' : '\0';
  } else if (IsPossible(comma_) && (has_points || has_commas)) {
    // Every value with a mark is like 1.234, or every one is like 1,234.
    mark = rules.likely_decimal_mark;
    if (mark == 0 && has_points && !rules.expects_decimal_commas) mark = '.';
  }
  if (mark == 0) return {.doubt = std::string(text::kMarkDoubt)};
  const NumberFacts& facts = mark == '.' ? point_ : comma_;
  if (ThousandsMark(facts) == ' ' && (facts.flags & kHasMark) == 0 && rules.decimal_mark == 0) {
    return {.doubt = "its groups of digits may be numbers or codes; declare its type under `columns`"};
  }
  const Type type = NumberType(facts);
  return type.is(TypeKind::kText) ? InferredType{} : InferredType{type, {mark, ThousandsMark(facts)}};
}

InferredType TypeGuess::ResolvePattern(const InferenceRules& rules) const {
  if (!rules.date_format.empty()) return TypeOfPattern(rules.date_format, GivenPattern(rules.date_format));
  const uint64_t left = ~ruled_out_patterns_;
  const text::UsualPattern& first = text::UsualPatterns()[std::countr_zero(left)];
  if (std::has_single_bit(left)) return TypeOfPattern(first.text, first.pattern);
  return {.doubt = text::PatternDoubt(first.text, text::UsualPatterns()[std::bit_width(left) - 1].text)};
}

InferredType TypeGuess::Resolve(const InferenceRules& rules) const {
  if (empty() || is_final()) return {};
  switch (kinds_) {
    case kBool:
      return {TypeKind::kBool};
    case kNumber:
      return ResolveNumber(rules);
    case kPattern:
      return ResolvePattern(rules);
    case kDate:
      return {TypeKind::kDate};
    case kTime:
      return {TypeKind::kTime};
    case kTimestampTz:
      return {TypeKind::kTimestampTz};
    default:
      return {TypeKind::kTimestamp};
  }
}

char LikelyDecimalMark(std::span<const TypeGuess> columns) {
  const auto proven = [&](char mark) {
    return std::ranges::any_of(columns, [&](const TypeGuess& column) { return column.decimal_mark() == mark; });
  };
  if (proven('.') == proven(',')) return 0;
  return proven('.') ? '.' : ',';
}

TypeGuess GuessOfMost(std::span<const std::string> samples, const InferenceRules& rules) {
  // If half of the samples are of one kind, one of the first few almost surely is.
  constexpr size_t kSeeds = 8;
  for (const std::string& seed : samples.first(std::min(samples.size(), kSeeds))) {
    TypeGuess guess;
    guess.Add(seed, rules);
    if (guess.is_final()) continue;
    size_t fitting = 0;
    for (const std::string& sample : samples) {
      TypeGuess wider = guess;
      wider.Add(sample, rules);
      if (wider.is_final()) continue;
      guess = wider;
      ++fitting;
    }
    if (2 * fitting >= samples.size()) return guess;
  }
  return {};
}

InferredColumn::InferredColumn(const TypeGuess& guess, const InferenceRules& rules, bool keeps_type)
    : guess_(guess),
      rules_(rules),
      inferred_(guess.Resolve(rules)),
      parser_(inferred_.type, inferred_.spelling),
      keeps_type_(keeps_type) {}

bool InferredColumn::Learn(std::string_view text) {
  TypeGuess wider = guess_;
  wider.Add(text, rules_);
  if (wider == guess_) return true;
  const InferredType resolved = wider.Resolve(rules_);
  if (keeps_type_ && resolved.type.is(TypeKind::kText)) return false;
  guess_ = wider;
  // While a column is text for want of evidence, every new fact counts: two of them together may settle it.
  const bool matters = inferred_.type.is(TypeKind::kText) ? !wider.is_final() : resolved != inferred_;
  if (matters && !outgrown_) {
    outgrown_ = true;
    misfit_ = text;
  }
  return true;
}

void InferredColumn::Check(Cells cells) {
  // A workflow that needs the text must keep it.
  if (keeps_type_) return;
  for (size_t row = 0; row < cells.size() && !guess_.is_final(); ++row) {
    if (cells[row].data() != nullptr) Learn(cells[row]);
  }
}

Column InferredColumn::Parse(Cells cells, RowErrors& errors) {
  if (inferred_.type.is(TypeKind::kText)) {
    Check(cells);
    return parser_.Parse(cells, errors);
  }
  other_rows_.clear();
  Column column = parser_.ParsePlain(cells, other_rows_, guess_.PlacesVary(inferred_.spelling.decimal_mark));
  for (const uint32_t row : other_rows_) {
    if (Learn(cells[row]) && (outgrown_ || parser_.ParseOne(cells[row], column, row))) continue;
    column.SetNull(row);
    errors.push_back({row, parser_.Complaint(cells[row])});
  }
  return column;
}

}  // namespace sluice
