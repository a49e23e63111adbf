#include "master/spark/expressions.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/expr/exact.h"
#include "master/spark/spelling.h"

namespace sluice::spark {
namespace {

using expr::IsExact;
using enum TypeKind;
using Arguments = std::span<const std::string>;

constexpr int kMaxRoundedPlaces = 15;

// The space separators of Unicode, which trim removes.
constexpr std::string_view kSpaces =
    R"(' \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000')";

// `body` may read the value many times as `v`, while the script holds it once.
std::string Let(std::string_view value, std::string_view body) {
  return Format("transform(array({}), v -> {})[0]", value, body);
}

// Spark's doubles overflow silently.
std::string Finite(std::string_view value) {
  return Let(value, Format("IF(abs(v) = double('Infinity'), {}, v)", Failure("a double is out of range")));
}

// Spark reads more texts than sluice does, and rounds some, so only those of the shape reach `conversion`.
std::string ReadText(std::string_view text, std::string_view shape, std::string_view conversion,
                     std::string_view what) {
  return Let(text, Format("IF(v NOT RLIKE {}, raise_error(concat({}, v)), {})", TextLiteral(Format("^{}\\z", shape)),
                          TextLiteral(Format("this text is no plain {}: ", what)), conversion));
}

std::string ShapeOf(const Type& type) {
  if (type.is_integer()) return " *[-+]?[0-9]+ *";
  if (type.is(kDecimal)) return Format(" *[-+]?[0-9]+([.][0-9]{{0,{}}}0*)? *", type.scale());
  if (type.is(kDouble)) return " *[-+]?[0-9]{1,200}([.][0-9]+)?([eE][-+]?[0-9]{1,2})? *";
  if (type.is(kBool)) return "(?i)(true|false)";
  if (type.is(kDate)) return "[0-9]{4}-[0-9]{2}-[0-9]{2}";
  return type.is(kTimestamp) ? "[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,6})?)?" : "";
}

bool IsMoment(const Type& type) { return type.is(kDate) || type.is(kTimestamp) || type.is(kTimestampTz); }

bool CastsAlike(const Type& from, const Type& to) {
  if (from.is(kNull) || from == to) return true;
  if (to.is(kText)) return IsExact(from) || from.is(kBool) || from.is(kDate) || from.is(kTimestamp);
  if (to.is(kDouble)) return from.is_numeric();
  return (IsMoment(from) && IsMoment(to)) || ((IsExact(from) || from.is(kBool)) && IsExact(to));
}

std::string WriteCast(const Expr& call, Arguments arguments) {
  const Type& from = call.arguments[0]->type;
  const Type& to = call.type;
  // Spark would cut the fraction off.
  if (from.is(kDecimal) && to.is_integer()) return Cast(Format("round({}, 0)", arguments[0]), to);
  if (from.is(kDouble) && to.is_integer()) return Cast(Format("rint({})", arguments[0]), to);
  if (from.is(kDouble) && to.is(kDecimal) && to.precision() <= kMaxShortDecimalDigits) {
    return Cast(Format("bigint(round({} * 1e{}, 0)) * {}", arguments[0], to.scale(),
                       Literal(Value::Integer(Type::Decimal(to.scale() + 1, to.scale()), 1))),
                to);
  }
  if (CastsAlike(from, to)) return Cast(arguments[0], to);
  if (!from.is(kText) || ShapeOf(to).empty()) Refuse(Format("a cast from {} to {}", from.ToString(), to.ToString()));
  return ReadText(arguments[0], ShapeOf(to), Cast("v", to), to.ToString());
}

std::string WriteInfix(const Expr& call, Arguments arguments) {
  return Format("({})", Join(arguments, Format(" {} ", absl::AsciiStrToUpper(call.name))));
}

std::string WriteFiniteInfix(const Expr& call, Arguments arguments) { return Finite(WriteInfix(call, arguments)); }

std::string WriteIn(const Expr& /*call*/, Arguments arguments) {
  return Format("({} IN ({}))", arguments[0], Join(arguments.subspan(1)));
}

std::string WriteCase(const Expr& /*call*/, Arguments arguments) {
  std::string sql = "CASE";
  for (; arguments.size() > 1; arguments = arguments.subspan(2)) {
    sql += Format(" WHEN {} THEN {}", arguments[0], arguments[1]);
  }
  return sql + (arguments.empty() ? "" : " ELSE " + arguments[0]) + " END";
}

std::string WriteField(const Expr& call, Arguments arguments) {
  return Format("{}.{}", arguments[0], QuotedName(call.arguments[1]->literal.text));
}

// Spark rounds a double's decimal digits, and sluice its binary value after scaling.
std::string WriteRoundedDouble(const Expr& call, Arguments arguments) {
  const auto places = static_cast<int>(call.arguments[1]->literal.integer);
  if (places > kMaxRoundedPlaces) Refuse(Format("round to {} places", places));
  return Let(arguments[0], Format("IF(abs(v) >= 1e290, v, signum(v) * round(abs(v) * 1e{0}, 0) / 1e{0})", places));
}

std::string RegexOf(char character) {
  return absl::ascii_ispunct(character) ? Format("\\{}", character) : std::string(1, character);
}

std::string WriteSplit(const Expr& call, Arguments arguments) {
  std::string separator;
  for (const char character : call.arguments[1]->literal.text) separator += RegexOf(character);
  return Format("split({}, {}, -1)", arguments[0], TextLiteral(separator));
}

struct Directive {
  char letter;
  std::string_view padded;
  std::string_view unpadded;  // Empty if it is only written.
};

constexpr Directive kDirectives[] = {{'Y', "yyyy", "yyyy"}, {'m', "MM", "M"}, {'d', "dd", "d"}, {'H', "HH", "H"},
                                     {'M', "mm", "m"},      {'S', "ss", "s"}, {'b', "MMM"},     {'B', "MMMM"},
                                     {'a', "EEE"},          {'A', "EEEE"}};

struct SparkPattern {
  std::string letters;
  std::string shape;  // Of the texts that it reads.
};

SparkPattern PatternOf(std::string_view format, bool reading) {
  const std::string refused = "the date format " + Quoted(format);
  SparkPattern pattern;
  std::string seen;
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%') {
      if (std::string_view(" -/.:,_T").find(format[at]) == std::string_view::npos) Refuse(refused);
      if (format[at] == 'T' && pattern.letters.ends_with('\'')) Refuse(refused);
      pattern.letters += format[at] == 'T' ? "'T'" : std::string(1, format[at]);
      pattern.shape += RegexOf(format[at]);
      continue;
    }
    const bool touches = (at >= 2 && format[at - 2] == '%') || (at + 2 < format.size() && format[at + 2] == '%');
    const auto* directive = std::ranges::find(kDirectives, ++at < format.size() ? format[at] : '%', &Directive::letter);
    if (directive == std::end(kDirectives) || (reading && directive->unpadded.empty()) ||
        pattern.letters.ends_with(directive->padded[0])) {
      Refuse(refused);
    }
    const std::string_view letters = reading && !touches ? directive->unpadded : directive->padded;
    pattern.letters += letters;
    pattern.shape += Format("[0-9]{{{},{}}}", letters.size(), directive->padded.size());
    seen += directive->letter;
  }
  // The two give different values to the parts that a text lacks.
  std::ranges::sort(seen);
  if (reading && seen != "Ydm" && seen != "HMYdm" && seen != "HMSYdm") Refuse(refused);
  return pattern;
}

std::string WriteStrptime(const Expr& call, Arguments arguments) {
  const std::string& format = call.arguments[1]->literal.text;
  const SparkPattern pattern = PatternOf(format, true);
  return ReadText(arguments[0], pattern.shape, Format("to_timestamp_ntz(v, {})", TextLiteral(pattern.letters)), format);
}

std::string WriteStrftime(const Expr& call, Arguments arguments) {
  return Format("date_format({}, {})", arguments[0],
                TextLiteral(PatternOf(call.arguments[1]->literal.text, false).letters));
}

std::string WriteTruncation(const Expr& call, Arguments arguments) {
  constexpr std::string_view kUnits[] = {"year", "quarter", "month", "week", "day", "hour", "minute", "second"};
  const std::string& unit = call.arguments[0]->literal.text;
  if (std::ranges::find(kUnits, AsciiLower(unit)) == std::end(kUnits)) Refuse("date_trunc to " + Quoted(unit));
  return Cast(Format("date_trunc({})", Join(arguments)), call.type);
}

// Spark would make several letters of a ligature, where sluice keeps it.
std::string WriteUpper(const Expr& /*call*/, Arguments arguments) {
  return Let(Format(R"(translate({}, '\u00df', '\u1e9e'))", arguments[0]),
             Format("IF(length(upper(v)) <> length(v), {}, upper(v))",
                    Failure("Spark cannot do upper of a ligature as sluice does")));
}

// A letter for each argument, and '*' for any more like the last:
//   a anything   s no list or struct   t text   i integer   e integer or decimal   f double   d date   m timestamp
//   v interval   l list   and the constants   c text that is not empty   n a count from 0   p a place from 1
// In `sql`, $1 is an argument, $* all of them, $T the result's type and $S the spaces.
struct Translation {
  std::string_view names;  // Each with a space after it.
  std::string_view arguments;
  std::string_view sql;
  std::string (*write)(const Expr&, Arguments) = nullptr;  // In place of `sql`.
};

// clang-format off
constexpr Translation kTranslations[] = {
    {"= <> < <= > >= and or ", "s*", {}, WriteInfix},
    {"not ", "s", "(NOT $1)"},
    {"is_null ", "a", "($1 IS NULL)"},
    {"is_not_null ", "a", "($1 IS NOT NULL)"},
    {"is_distinct_from ", "ss", "($1 IS DISTINCT FROM $2)"},
    {"is_not_distinct_from ", "ss", "($1 <=> $2)"},
    {"in ", "s*", {}, WriteIn},
    {"case ", "a*", {}, WriteCase},
    {"coalesce ", "a*", "coalesce($*)"},
    {"greatest ", "ss*", "greatest($*)"},
    {"least ", "ss*", "least($*)"},
    {"error ", "t", "CAST(raise_error($1) AS $T)"},
    {"cast ", "a", {}, WriteCast},

    {"+ ", "ee", "CAST($1 + $2 AS $T)"},
    {"- ", "ee", "CAST($1 - $2 AS $T)"},
    {"* ", "ee", "CAST($1 * $2 AS $T)"},
    {"% ", "ee", "CAST($1 % $2 AS $T)"},
    {"// ", "ii", "CAST($1 DIV $2 AS $T)"},
    {"+ - * / ", "ff", {}, WriteFiniteInfix},
    {"negate ", "e", "negative($1)"},
    {"negate ", "f", "negative($1)"},
    {"abs ", "e", "abs($1)"},
    {"abs ", "f", "abs($1)"},
    {"round ", "en", "CAST(round($1, int($2)) AS $T)"},
    {"round ", "fn", {}, WriteRoundedDouble},
    {"floor ", "e", "CAST(floor($1) AS $T)"},
    {"ceil ", "e", "CAST(ceil($1) AS $T)"},

    {"|| ", "t*", "concat($*)"},
    {"concat ", "t*", "concat_ws('', $*)"},
    {"concat_ws ", "ct*", "concat_ws($*)"},
    {"length ", "t", "bigint(length($1))"},
    {"strlen ", "t", "bigint(octet_length($1))"},
    // These two capitals are the only ones whose small letter Spark chooses by context, or spells with two.
    {"lower ", "t", R"(lower(translate($1, '\u0130\u03a3', 'i\u03c3')))"},
    {"upper ", "t", {}, WriteUpper},
    {"trim ", "t", "trim(BOTH $S FROM $1)"},
    {"ltrim ", "t", "trim(LEADING $S FROM $1)"},
    {"rtrim ", "t", "trim(TRAILING $S FROM $1)"},
    {"trim ", "tt", "trim(BOTH $2 FROM $1)"},
    {"ltrim ", "tt", "trim(LEADING $2 FROM $1)"},
    {"rtrim ", "tt", "trim(TRAILING $2 FROM $1)"},
    {"substring ", "tpn", "substring($1, int($2), int(least($3, 2147483647)))"},
    {"left ", "tn", "left($1, int($2))"},
    {"right ", "tn", "right($1, int($2))"},
    {"contains ", "tt", "contains($*)"},
    {"starts_with ", "tt", "startswith($*)"},
    {"ends_with ", "tt", "endswith($*)"},
    {"strpos ", "tc", "bigint(instr($*))"},
    {"replace ", "ttt", "replace($*)"},
    {"split_part ", "tcp", "split_part($1, $2, int($3))"},
    {"string_split ", "tc", {}, WriteSplit},
    {"like ", "tt", R"(($1 LIKE replace($2, '\u005c', '\u005c\u005c')))"},
    {"md5 ", "t", "md5($1)"},
    {"sha256 ", "t", "sha2($1, 256)"},

    {"year ", "d", "bigint(year($1))"},
    {"quarter ", "d", "bigint(quarter($1))"},
    {"month ", "d", "bigint(month($1))"},
    {"day ", "d", "bigint(day($1))"},
    {"dayofweek ", "d", "bigint(dayofweek($1) - 1)"},
    {"isodow ", "d", "bigint(weekday($1) + 1)"},
    {"dayofyear ", "d", "bigint(dayofyear($1))"},
    {"week ", "d", "bigint(weekofyear($1))"},
    {"last_day ", "d", "last_day($1)"},
    {"hour ", "m", "bigint(hour($1))"},
    {"minute ", "m", "bigint(minute($1))"},
    {"+ ", "di", "date_add($1, int($2))"},
    {"- ", "dd", "bigint(datediff($*))"},
    {"+ ", "mv", "($1 + $2)"},
    {"date_trunc ", "cm", {}, WriteTruncation},
    {"strptime ", "tc", {}, WriteStrptime},
    {"strftime ", "dc", {}, WriteStrftime},
    {"strftime ", "mc", {}, WriteStrftime},

    {"struct_extract ", "ac", {}, WriteField},
    {"array_extract ", "lp", "try_element_at($1, int($2))"},
};
// clang-format on

bool Fits(char letter, const Expr& argument) {
  const Type& type = argument.type;
  const bool constant = argument.kind == Expr::Kind::kLiteral && !argument.literal.is_null;
  switch (letter) {
    case 's':
      return !type.is_nested() && !type.is(kInterval);
    case 't':
      return type.is(kText);
    case 'i':
      return type.is_integer();
    case 'e':
      return IsExact(type);
    case 'f':
      return type.is(kDouble);
    case 'd':
      return type.is(kDate);
    case 'm':
      return type.is(kTimestamp) || type.is(kTimestampTz);
    case 'v':
      return type.is(kInterval);
    case 'l':
      return type.is(kList);
    case 'c':
      return constant && type.is(kText) && !argument.literal.text.empty();
    case 'n':
    case 'p':
      return constant && type.is_integer() && argument.literal.integer >= (letter == 'p' ? 1 : 0) &&
             argument.literal.integer <= UINT32_MAX;
    default:
      return true;
  }
}

bool Matches(const Translation& translation, const Expr& call) {
  if (Format(" {}", translation.names).find(Format(" {} ", call.name)) == std::string::npos) return false;
  std::string letters(translation.arguments);
  if (letters.ends_with('*')) {
    letters.pop_back();
    letters.resize(std::max(letters.size(), call.arguments.size()), letters.back());
  }
  return std::ranges::equal(letters, call.arguments,
                            [](char letter, const ExprPtr& argument) { return Fits(letter, *argument); });
}

// In one pass, so that nothing in an argument is taken for a placeholder.
std::string Filled(std::string_view sql, const Expr& call, Arguments arguments) {
  std::vector<std::pair<std::string, std::string>> values = {
      {"$*", Join(arguments)}, {"$T", TypeName(call.type)}, {"$S", std::string(kSpaces)}};
  for (size_t place = 0; place < std::min<size_t>(arguments.size(), 3); ++place) {
    values.emplace_back(Format("${}", place + 1), arguments[place]);
  }
  return absl::StrReplaceAll(sql, values);
}

}  // namespace

std::string Translate(const Expr& expr, const ColumnTable& columns) {
  if (expr.kind == Expr::Kind::kColumn) return ColumnName(columns[expr.column]);
  if (expr.kind == Expr::Kind::kLiteral) return Literal(expr.literal);
  const auto* found = std::ranges::find_if(kTranslations, [&](const Translation& row) { return Matches(row, expr); });
  if (found == std::end(kTranslations)) Refuse(Format("{} in {}", expr.name, Quoted(ToSql(expr))));
  std::vector<std::string> arguments;
  for (const ExprPtr& argument : expr.arguments) arguments.push_back(Translate(*argument, columns));
  return found->write != nullptr ? found->write(expr, arguments) : Filled(found->sql, expr, arguments);
}

std::string TranslateAggregate(const AggregateCall& call, const ColumnTable& columns, std::string_view over) {
  const std::string& function = call.function;
  if (call.distinct && (!over.empty() || function == "string_agg")) Refuse(function + "(DISTINCT ...) here");
  const Type type = call.arguments.empty() ? kInt : columns[call.arguments[0]].type;
  std::string value = call.arguments.empty() ? "1" : KeyName(columns[call.arguments[0]]);
  // Each of these functions skips NULLs, and Spark has no FILTER in a window.
  if (call.filter != 0) value = Format("IF({}, {}, NULL)", ColumnName(columns[call.filter]), value);
  const auto apply = [&](std::string_view name, const std::string& argument) {
    return Format("{}({}{}){}", name, call.distinct ? "DISTINCT " : "", argument, over);
  };
  // Spark's own sums have fewer digits, and its average of decimals is rounded.
  const auto sum = [&] {
    return IsExact(type) ? apply("sum", Cast(value, Type::Decimal(kMaxDecimalDigits, type.scale())))
                         : Finite(apply("sum", value));
  };
  if (function == "sum") return sum();
  if (function == "avg") {
    // Whole numbers on both sides, so that the quotient is rounded once.
    const std::string total = IsExact(type) ? Format("rint(double({}) * 1e{})", sum(), type.scale()) : sum();
    return Format("try_divide({}, {} * 1e{})", total, apply("count", value), type.scale());
  }
  if (function == "count_if") return apply("sum", Cast(value, kBigint));
  if (function == "string_agg" && over.empty() && !call.order.empty()) {
    return Format("listagg({}, {}) WITHIN GROUP (ORDER BY {})", value, Literal(call.constants[0]),
                  OrderList(call.order, columns));
  }
  constexpr std::string_view kAlike[] = {"count", "min", "max", "bool_and", "bool_or"};
  if (std::ranges::find(kAlike, function) == std::end(kAlike)) Refuse("the aggregate " + function);
  return apply(function, value);
}

std::string KeyName(const ColumnRef& column) {
  if (column.type.is_nested()) Refuse(Format("a comparison of {}, a {},", Quoted(column.name), column.type.ToString()));
  return ColumnName(column);
}

std::string KeyList(std::span<const ColumnId> keys, const ColumnTable& columns) {
  std::vector<std::string> names;
  for (const ColumnId key : keys) names.push_back(KeyName(columns[key]));
  return Join(names);
}

std::string OrderList(const Order& order, const ColumnTable& columns) {
  std::vector<std::string> keys;
  for (const SortKey& key : order) {
    keys.push_back(Format("{}{} NULLS {}", KeyName(columns[key.column]), key.descending ? " DESC" : "",
                          key.nulls_first ? "FIRST" : "LAST"));
  }
  return Join(keys);
}

}  // namespace sluice::spark
