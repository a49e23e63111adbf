#include "common/expr/coercion.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/expr/binder.h"
#include "common/expr/cast.h"
#include "common/expr/function.h"

namespace sluice {
namespace expr {
namespace {

using enum TypeKind;

struct Widening {
  TypeKind from;
  TypeKind to;
  int cost;
};

// clang-format off
constexpr Widening kWidenings[] = {
    {kInt, kBigint, 1}, {kInt, kDecimal, 4}, {kInt, kDouble, 6}, {kInt, kFloat, 7},
    {kBigint, kDecimal, 4}, {kBigint, kDouble, 6}, {kBigint, kFloat, 7},
    {kDecimal, kDouble, 6}, {kDecimal, kFloat, 7}, {kFloat, kDouble, 2},
    {kDate, kTimestamp, 2}, {kDate, kTimestampTz, 3}, {kTimestamp, kTimestampTz, 2}, {kTimestampTz, kTimestamp, 4},
    {kTimestampNs, kTimestamp, 2}, {kTimestampNs, kTimestampTz, 3}, {kJson, kText, 1}, {kText, kJson, 3},
};
// clang-format on

constexpr int kNullCost = 1;
constexpr int kWholeDecimalCost = 9;
constexpr int kLiteralCost = 20;
constexpr int kWrongLiteralCost = 40;

std::optional<int> WideningCost(const Type& from, const Type& to) {
  if (from == to) return 0;
  if (from.is(kNull)) return kNullCost;
  if (from.is(kList) && to.is(kList)) return WideningCost(from.element(), to.element());
  // A sum of integers is a decimal, and may stand where an integer does.
  if (from.is(kDecimal) && from.scale() == 0 && to.is(kBigint)) return kWholeDecimalCost;
  for (const Widening& widening : kWidenings) {
    if (from.is(widening.from) && to.is(widening.to)) return widening.cost;
  }
  return std::nullopt;
}

// Within each of these, a type can stand for those before it.
constexpr TypeKind kNumberLadder[] = {kBool, kInt, kBigint, kDecimal, kFloat, kDouble};
constexpr TypeKind kTimeLadder[] = {kDate, kTimestamp, kTimestampNs, kTimestampTz};
constexpr TypeKind kTextLadder[] = {kJson, kText};

std::optional<Type> HigherOf(std::span<const TypeKind> ladder, const Type& left, const Type& right) {
  const auto left_rung = std::ranges::find(ladder, left.kind());
  const auto right_rung = std::ranges::find(ladder, right.kind());
  if (left_rung == ladder.end() || right_rung == ladder.end()) return std::nullopt;
  return WithoutOrigin(left_rung > right_rung ? left : right);
}

// Keeps every place, so that past 38 digits a large value overflows and a small one is never rounded.
Type CommonDecimal(const Type& left, const Type& right) {
  const int scale = std::max(left.scale(), right.scale());
  const int whole_digits = std::max(left.precision() - left.scale(), right.precision() - right.scale());
  return Type::Decimal(std::min(whole_digits + scale, kMaxDecimalDigits), scale);
}

// Only if they share a field.
std::optional<Type> CommonStruct(const Type& left, const Type& right) {
  const std::optional<Type> united = UniteStructs(left, right, CommonType);
  if (!united || united->fields().size() == left.fields().size() + right.fields().size()) return std::nullopt;
  return WithoutOrigin(*united);
}

bool SameOrigins(const Type& left, const Type& right) {
  return left.origin() == right.origin() &&
         std::ranges::equal(left.fields(), right.fields(), SameOrigins, &Field::type, &Field::type);
}

// Why a quoted literal cannot be a `to`; nothing if it can.
std::optional<std::string> LiteralComplaint(const Expr& value, const Type& to) {
  if (!CanCast(kText, to)) return Format("{} is not a {}", Quoted(value.literal.text), to.ToString());
  RowErrors errors;
  CastColumn(value.literal.Repeat(1), to, errors);
  return errors.empty() ? std::nullopt : std::optional(errors[0].reason);
}

}  // namespace

bool IsQuotedLiteral(const Expr& value) { return IsLiteral(value) && value.type.is(kText) && !value.literal.is_null; }

std::optional<int> ImplicitCastCost(const Expr& value, const Type& to) {
  if (const std::optional<int> cost = WideningCost(value.type, to)) return cost;
  if (!IsQuotedLiteral(value) || to.is_nested()) return std::nullopt;
  return LiteralComplaint(value, to) ? kWrongLiteralCost : kLiteralCost;
}

ExprPtr Coerce(const ExprPtr& value, const Type& to) {
  if (value->type == to) return value;
  if (IsQuotedLiteral(*value)) {
    if (const auto complaint = LiteralComplaint(*value, to)) Throw(ErrorKind::kUsage, "{}", *complaint);
  }
  return MakeCast(value, to);
}

ExprPtr AsCondition(const ExprPtr& value) {
  const Type& type = value->type;
  if (type.is(kBool) || type.is(kNull) || type.is_numeric() || IsQuotedLiteral(*value)) return Coerce(value, kBool);
  Throw(ErrorKind::kUsage, "a condition must be true or false, but {} is {}; compare it with something", ToSql(*value),
        type.ToString());
}

std::optional<Type> CommonTypeOf(std::span<const ExprPtr> values) {
  std::optional<Type> common = Type();
  bool quoted = false;
  for (const ExprPtr& value : values) {
    if (IsQuotedLiteral(*value)) {
      quoted = true;
    } else if (common) {
      common = CommonType(*common, value->type);
    }
  }
  return quoted && common && common->is(kNull) ? Type(kText) : common;
}

void Unify(std::span<ExprPtr> values, std::string_view action) {
  const std::optional<Type> common = CommonTypeOf(values);
  if (!common) {
    std::vector<std::string> names;
    for (const ExprPtr& value : values) {
      const std::string name = value->type.ToString();
      if (!value->type.is(kNull) && std::ranges::count(names, name) == 0) names.push_back(name);
    }
    Throw(ErrorKind::kUsage, "cannot {} {}; cast one to the other's type", action, Join(names, " and "));
  }
  for (ExprPtr& value : values) value = Coerce(value, *common);
}

std::optional<Type> UniteStructs(const Type& left, const Type& right, TypeUnion unite) {
  Schema fields(left.fields().begin(), left.fields().end());
  const std::vector<std::string> names = NamesOf(fields);
  for (const Field& field : right.fields()) {
    const std::optional<size_t> index = FindName(names, field.name);
    if (!index) {
      fields.push_back(field);
      continue;
    }
    const std::optional<Type> common = unite(fields[*index].type, field.type);
    if (!common) return std::nullopt;
    fields[*index].type = *common;
  }
  return Type::Struct(std::move(fields));
}

Type AsDecimal(const Type& type) { return type.is(kDecimal) ? type : Type::Decimal(type.is(kBigint) ? 19 : 10, 0); }

Type WithoutOrigin(const Type& type) {
  if (type.is(kOpaque)) return type;
  if (type.is(kList)) return Type::List(WithoutOrigin(type.element()));
  if (type.is(kDecimal)) return Type::Decimal(type.precision(), type.scale());
  if (!type.is(kStruct)) return type.kind();
  Schema fields;
  for (const Field& field : type.fields()) fields.push_back({field.name, WithoutOrigin(field.type)});
  return Type::Struct(std::move(fields));
}

}  // namespace expr

std::optional<Type> CommonType(const Type& left, const Type& right) {
  using enum TypeKind;
  if (left == right) return expr::SameOrigins(left, right) ? left : expr::WithoutOrigin(left);
  if (left.is(kNull) || right.is(kNull)) return left.is(kNull) ? right : left;
  if (left.is(kStruct) && right.is(kStruct)) return expr::CommonStruct(left, right);
  if (left.is(kList) && right.is(kList)) {
    const std::optional<Type> element = CommonType(left.element(), right.element());
    return element ? std::optional(Type::List(*element)) : std::nullopt;
  }
  if (std::optional<Type> number = expr::HigherOf(expr::kNumberLadder, left, right)) {
    return number->is(kDecimal) ? expr::CommonDecimal(expr::AsDecimal(left), expr::AsDecimal(right)) : number;
  }
  if (std::optional<Type> time = expr::HigherOf(expr::kTimeLadder, left, right)) return time;
  return expr::HigherOf(expr::kTextLadder, left, right);
}

}  // namespace sluice
