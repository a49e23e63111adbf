#include "master/spark/spelling.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <bit>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/text/format.h"

namespace sluice::spark {
namespace {

using enum TypeKind;

constexpr size_t kMaxNameBytes = 40;
constexpr int kMicrosecondPlaces = 6;

constexpr std::pair<TypeKind, std::string_view> kPlainTypes[] = {{kNull, "VOID"},
                                                                 {kBool, "BOOLEAN"},
                                                                 {kInt, "INT"},
                                                                 {kBigint, "BIGINT"},
                                                                 {kFloat, "FLOAT"},
                                                                 {kDouble, "DOUBLE"},
                                                                 {kText, "STRING"},
                                                                 {kBytes, "BINARY"},
                                                                 {kDate, "DATE"},
                                                                 {kTimestamp, "TIMESTAMP_NTZ"},
                                                                 {kTimestampTz, "TIMESTAMP_LTZ"}};

// It means something to spark-sql's reader of scripts, even between quotes.
bool IsSpecial(char character) {
  return absl::ascii_iscntrl(character) || std::string_view(";'\"\\`$").find(character) != std::string_view::npos;
}

std::string IntervalLiteral(const Value& value) {
  const auto interval = std::bit_cast<Interval>(value.integer);
  const Value seconds =
      Value::Integer(Type::Decimal(kMaxShortDecimalDigits, kMicrosecondPlaces), interval.microseconds);
  return Format("make_interval(0, {}, 0, {}, 0, 0, {})", interval.months, interval.days, FormatValue(seconds));
}

}  // namespace

void Refuse(std::string_view what) { Throw(ErrorKind::kUsage, "Spark cannot do {} as sluice does", what); }

std::string TextLiteral(std::string_view text) {
  std::string literal = "'";
  for (const char character : text) {
    literal += IsSpecial(character) ? Format("\\u{:04x}", static_cast<int>(character)) : std::string(1, character);
  }
  return literal + "'";
}

std::string Literal(const Value& value) {
  if (value.is_null) return Cast("NULL", value.type);
  if (value.type.is(kText)) return TextLiteral(value.text);
  if (value.type.is(kBool) || value.type.is(kInt)) return FormatValue(value);
  if (value.type.is(kBigint)) return FormatValue(value) + "L";
  if (value.type.is(kInterval)) return IntervalLiteral(value);
  if (value.type.is(kBytes)) return Format("X'{}'", absl::BytesToHexString(value.text));
  if (value.type.is_nested()) {
    std::vector<std::string> items;
    for (const Value& item : value.items) items.push_back(Literal(item));
    return Cast(Format("{}({})", value.type.is(kList) ? "array" : "struct", Join(items)), value.type);
  }
  return Cast(TextLiteral(FormatValue(value)), value.type);
}

std::string Comment(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(line, IsSpecial, '?');
  return "-- " + line + "\n";
}

std::string NumberedName(std::string_view name, size_t number) {
  std::string plain(name.substr(0, kMaxNameBytes));
  std::ranges::replace_if(plain, [](char character) { return !absl::ascii_isalnum(character); }, '_');
  return Format("{}{}_{}", plain.empty() || absl::ascii_isdigit(plain[0]) ? "_" : "", plain, number);
}

bool IsQuotable(std::string_view name) {
  return !name.empty() && std::ranges::none_of(name, IsSpecial) && name.find("--") == std::string_view::npos &&
         name.find("/*") == std::string_view::npos;
}

std::string QuotedName(std::string_view name) {
  if (!IsQuotable(name)) Refuse("a field named " + Quoted(name));
  return Format("`{}`", name);
}

std::string TypeName(const Type& type) {
  for (const auto& [kind, name] : kPlainTypes) {
    if (type.is(kind)) return std::string(name);
  }
  if (type.is(kDecimal)) return Format("DECIMAL({},{})", type.precision(), type.scale());
  if (type.is(kList)) return Format("ARRAY<{} >", TypeName(type.element()));
  if (!type.is(kStruct)) Refuse("the type " + type.ToString());
  std::vector<std::string> fields;
  for (const Field& field : type.fields()) fields.push_back(QuotedName(field.name) + ": " + TypeName(field.type));
  return Format("STRUCT<{} >", Join(fields));
}

std::string Cast(std::string_view value, const Type& type) { return Format("CAST({} AS {})", value, TypeName(type)); }

std::string Failure(std::string_view message) { return Format("raise_error({})", TextLiteral(message)); }

}  // namespace sluice::spark
