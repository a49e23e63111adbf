#include "common/expr/type_syntax.h"

#include <algorithm>
#include <limits>

#include "common/base/strings.h"
#include "common/expr/syntax.h"
#include "common/text/parse_scalar.h"

namespace sluice {
namespace {

using enum TypeKind;

constexpr int kMaxTypeDepth = 64;

struct TypeName {
  std::string_view words;
  TypeKind kind;
};

// A name stands before those that it starts with. Small and unsigned integers get the next type that holds them.
// clang-format off
constexpr TypeName kTypeNames[] = {
    {"bool", kBool}, {"boolean", kBool}, {"logical", kBool},
    {"int", kInt}, {"integer", kInt}, {"int4", kInt}, {"int32", kInt}, {"signed", kInt}, {"smallint", kInt},
    {"int2", kInt}, {"int16", kInt}, {"short", kInt}, {"tinyint", kInt}, {"utinyint", kInt}, {"usmallint", kInt},
    {"bigint", kBigint}, {"int8", kBigint}, {"int64", kBigint}, {"long", kBigint}, {"uinteger", kBigint},
    {"float", kFloat}, {"real", kFloat}, {"float4", kFloat},
    {"double precision", kDouble}, {"double", kDouble}, {"float8", kDouble},
    {"decimal", kDecimal}, {"numeric", kDecimal}, {"dec", kDecimal},
    {"text", kText}, {"varchar", kText}, {"string", kText}, {"character varying", kText}, {"character", kText},
    {"char", kText}, {"bpchar", kText}, {"nvarchar", kText},
    {"bytes", kBytes}, {"blob", kBytes}, {"bytea", kBytes}, {"binary", kBytes}, {"varbinary", kBytes},
    {"json", kJson}, {"date", kDate}, {"time without time zone", kTime}, {"time", kTime},
    {"timestamptz", kTimestampTz}, {"timestamp with time zone", kTimestampTz},
    {"timestamp without time zone", kTimestamp}, {"timestamp", kTimestamp}, {"datetime", kTimestamp},
    {"timestamp_us", kTimestamp}, {"timestamp_ns", kTimestampNs}, {"interval", kInterval},
};
// clang-format on

int ParseSize(TokenStream& tokens, int64_t least, int64_t most, std::string_view what) {
  const std::optional<int64_t> size =
      tokens.Peek().kind == Token::Kind::kNumber ? ParseInteger(tokens.Peek().text) : std::nullopt;
  if (!size || *size < least || *size > most) tokens.FailExpected(Format("{} from {} to {}", what, least, most));
  tokens.Next();
  return static_cast<int>(*size);
}

Type ParseDecimalSizes(TokenStream& tokens) {
  if (!tokens.Accept("(")) return Type::Decimal(kMaxShortDecimalDigits, 3);
  const int precision = ParseSize(tokens, 1, kMaxDecimalDigits, "a precision");
  const int scale = tokens.Accept(",") ? ParseSize(tokens, 0, precision, "a scale") : 0;
  tokens.Expect(")");
  return Type::Decimal(precision, scale);
}

Type ParseNestedType(TokenStream& tokens, int depth);

Type ParseStructFields(TokenStream& tokens, int depth) {
  Schema fields;
  do {
    const Token& name = tokens.Peek();
    if (name.kind != Token::Kind::kWord && name.kind != Token::Kind::kQuotedName) tokens.FailExpected("a field's name");
    if (std::ranges::count(fields, name.text, &Field::name) > 0) {
      throw Mistake(name.location, Format("the field {} stands twice", Quoted(name.text)));
    }
    tokens.Next();
    fields.push_back({name.text, ParseNestedType(tokens, depth + 1)});
  } while (tokens.Accept(","));
  tokens.Expect(")");
  return Type::Struct(std::move(fields));
}

Type ParseBaseType(TokenStream& tokens, int depth) {
  if (tokens.Accept("struct (")) return ParseStructFields(tokens, depth);
  if (tokens.Accept("hugeint") || tokens.Accept("int128")) return Type::Decimal(kMaxDecimalDigits, 0);
  if (tokens.Accept("ubigint")) return Type::Decimal(20, 0);
  if (depth > 0 && tokens.Accept("null")) return {};
  for (const TypeName& name : kTypeNames) {
    if (!tokens.Accept(name.words)) continue;
    if (name.kind == kDecimal) return ParseDecimalSizes(tokens);
    if (name.kind == kText && tokens.Accept("(")) {
      ParseSize(tokens, 1, std::numeric_limits<int32_t>::max(), "a length");
      tokens.Expect(")");
    }
    return name.kind;
  }
  if (tokens.Peek().kind != Token::Kind::kWord) tokens.FailExpected("a type");
  const std::vector<std::string> choices = {"bool",  "int",  "bigint", "float", "double",    "decimal",     "text",
                                            "bytes", "json", "date",   "time",  "timestamp", "timestamptz", "interval"};
  const Token& word = tokens.Peek();
  throw Mistake(word.location, Format("unknown type {}{}", Quoted(word.text), DidYouMean(word.text, choices)));
}

void CheckDepth(const TokenStream& tokens, int depth) {
  if (depth <= kMaxTypeDepth) return;
  throw Mistake(tokens.Peek().location, Format("a type may nest at most {} deep", kMaxTypeDepth));
}

Type ParseNestedType(TokenStream& tokens, int depth) {
  CheckDepth(tokens, depth);
  Type type = ParseBaseType(tokens, depth);
  while (tokens.Accept("[ ]")) {
    CheckDepth(tokens, ++depth);
    type = Type::List(std::move(type));
  }
  return type;
}

}  // namespace

Type ParseType(TokenStream& tokens) { return ParseNestedType(tokens, 0); }

Type ParseType(std::string_view text, Location start) {
  TokenStream tokens(text, start);
  Type type = ParseType(tokens);
  if (!tokens.AtEnd()) tokens.FailExpected("the end of the type");
  return type;
}

Value ParseNumber(const Token& number) {
  const std::string& text = number.text;
  const size_t point = text.find('.');
  const auto digits = static_cast<int>(text.size()) - (point != std::string::npos);
  if (text.find_first_of("eE") != std::string::npos || digits > kMaxDecimalDigits) {
    const std::optional<double> real = ParseDouble(text);
    if (!real) throw Mistake(number.location, Format("{} is too large for a double", Quoted(text)));
    return Value::Real(kDouble, *real);
  }
  Int128 unscaled = 0;
  for (const char c : text) unscaled = c == '.' ? unscaled : unscaled * 10 + (c - '0');
  if (point != std::string::npos) {
    return Value::Integer(Type::Decimal(digits, digits - static_cast<int>(point)), unscaled);
  }
  if (unscaled <= std::numeric_limits<int32_t>::max()) return Value::Integer(kInt, unscaled);
  if (unscaled <= std::numeric_limits<int64_t>::max()) return Value::Integer(kBigint, unscaled);
  return Value::Integer(Type::Decimal(kMaxDecimalDigits, 0), unscaled);
}

bool AtTypedLiteral(const TokenStream& tokens) {
  if (tokens.Peek(2).Is("time") && tokens.Peek(3).Is("zone") && !tokens.Peek(1).Is("at")) return true;
  return tokens.Peek(1).kind == Token::Kind::kString &&
         std::ranges::any_of(kTypeNames, [&](const TypeName& name) { return tokens.Peek().Is(name.words); });
}

std::string SqlType(const Type& type) {
  if (type.is(kList)) return SqlType(type.element()) + "[]";
  if (!type.is(kStruct)) return type.ToString();
  std::vector<std::string> parts;
  for (const Field& field : type.fields()) parts.push_back(SqlName(field.name) + " " + SqlType(field.type));
  return Format("struct({})", Join(parts));
}

}  // namespace sluice
