// A bound expression as SQL again: ToSql of expr.h.
#include <algorithm>

#include "common/base/strings.h"
#include "common/expr/expr.h"
#include "common/expr/function.h"
#include "common/expr/type_syntax.h"
#include "common/text/format.h"

namespace sluice {
namespace {

using enum TypeKind;
using Parts = std::vector<std::string>;

struct Spelled {
  std::string_view function;
  std::string_view words;
};

constexpr Spelled kWordOperators[] = {
    {"and", "AND"},
    {"or", "OR"},
    {"like", "LIKE"},
    {"ilike", "ILIKE"},
    {"is_distinct_from", "IS DISTINCT FROM"},
    {"is_not_distinct_from", "IS NOT DISTINCT FROM"},
    {"is_null", "IS NULL"},
    {"is_not_null", "IS NOT NULL"},
};

// What stands between or after the operands; nothing for a call that is written as a function.
std::string_view OperatorOf(const Expr& expr) {
  if (expr.kind != Expr::Kind::kCall) return {};
  if (expr.name[0] < 'a' || expr.name[0] > 'z') return expr.name;
  const auto* found = std::ranges::find(kWordOperators, expr.name, &Spelled::function);
  return found == std::end(kWordOperators) ? std::string_view() : found->words;
}

std::string CastSql(std::string_view keyword, std::string_view value, const Type& type) {
  return Format("{}({} AS {})", keyword, value, SqlType(type));
}

std::string StructSql(const Type& type, std::span<const std::string> values) {
  Parts fields;
  for (const Field& field : type.fields()) fields.push_back(SqlString(field.name) + ": " + values[fields.size()]);
  return Format("{{{}}}", Join(fields));
}

std::string LiteralSql(const Value& value) {
  const Type& type = value.type;
  if (value.is_null) return type.is(kNull) ? "NULL" : CastSql("CAST", "NULL", type);
  if (type.is_nested()) {
    Parts items;
    for (const Value& item : value.items) items.push_back(LiteralSql(item));
    if (type.is(kStruct)) return StructSql(type, items);
    return items.empty() && !type.element().is(kNull) ? CastSql("CAST", "[]", type) : Format("[{}]", Join(items));
  }
  std::string text = FormatValue(value);
  if (type.is(kText)) return SqlString(text);
  const bool fits_int = value.integer == static_cast<int32_t>(value.integer);
  if (type.is(kBool) || type.is(kInt) || (type.is(kBigint) && !fits_int)) return text;
  if (type.is(kDecimal) && type.scale() > 0) return text;
  if (type.is(kBigint) || type.is(kDecimal)) return CastSql("CAST", text, type);
  return Format("{} {}", type.ToString(), SqlString(text));
}

// Beside an operand that is no constant, a whole number takes that operand's type by itself.
std::string OperandSql(const Expr& operand, const Expr& parent) {
  const auto fixes_type = [&](const ExprPtr& other) { return !expr::IsLiteral(*other) && other->type == operand.type; };
  const bool bare = expr::IsLiteral(operand) && !operand.literal.is_null && operand.type.is_numeric() &&
                    !operand.type.is_floating() && std::ranges::any_of(parent.arguments, fixes_type);
  const std::string sql = bare ? FormatValue(operand.literal) : ToSql(operand);
  const bool compound = !OperatorOf(operand).empty() || expr::IsCall(operand, "not") || expr::IsCall(operand, "in");
  const bool in_logic = parent.name == "and" || parent.name == "or";
  const bool is_logic = expr::IsCall(operand, "and") || expr::IsCall(operand, "or");
  return compound && (!in_logic || is_logic) ? Format("({})", sql) : sql;
}

std::string CaseSql(std::span<const std::string> parts) {
  std::string sql = "CASE";
  for (size_t i = 0; i + 1 < parts.size(); i += 2) sql += Format(" WHEN {} THEN {}", parts[i], parts[i + 1]);
  return sql + (parts.size() % 2 == 1 ? Format(" ELSE {} END", parts.back()) : " END");
}

std::string OperatorSql(const Expr& call) {
  Parts parts;
  for (const ExprPtr& argument : call.arguments) parts.push_back(OperandSql(*argument, call));
  if (call.name == "not") return "NOT " + parts[0];
  if (call.name == "in") return Format("{} IN ({})", parts[0], Join(std::span(parts).subspan(1)));
  if (call.name == "struct_extract") return Format("{}.{}", parts[0], SqlName(call.arguments[1]->literal.text));
  if (parts.size() == 1) return Format("{} {}", parts[0], OperatorOf(call));
  return Join(parts, Format(" {} ", OperatorOf(call)));
}

}  // namespace

std::string ToSql(const Expr& expr) {
  if (expr.kind == Expr::Kind::kColumn) return SqlName(expr.name);
  if (expr.kind == Expr::Kind::kLiteral) return LiteralSql(expr.literal);
  if (!OperatorOf(expr).empty() || expr.name == "not" || expr.name == "in" || expr.name == "struct_extract") {
    return OperatorSql(expr);
  }
  Parts parts;
  for (const ExprPtr& argument : expr.arguments) parts.push_back(ToSql(*argument));
  if (expr.name == "cast") return CastSql("CAST", parts[0], expr.type);
  if (expr.name == "try_cast") return CastSql("TRY_CAST", parts[0], expr.type);
  if (expr.name == "case") return CaseSql(parts);
  if (expr.name == "row") return StructSql(expr.type, parts);
  if (expr::TakesLambda(expr)) {
    return Format("{}({}, lambda {}: {})", expr.name, parts[0], parts[1], parts[2]);
  }
  return Format("{}({})", expr.name, Join(parts));
}

}  // namespace sluice
