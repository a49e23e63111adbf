#include "common/connector/typed/bounds.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/data/compare.h"
#include "common/expr/binder.h"
#include "common/expr/evaluator.h"

namespace sluice {
namespace {

using BoundsOf = std::function<ColumnBounds(ColumnId)>;

// Which ways a value may stand to a constant. A comparison is true for some of them.
struct Outcomes {
  bool less = true;
  bool equal = true;
  bool greater = true;
};

struct Comparison {
  std::string_view name;
  Outcomes true_when;
};

constexpr auto kComparisons = std::to_array<Comparison>({
    {"=", {false, true, false}},
    {"<>", {true, false, true}},
    {"<", {true, false, false}},
    {"<=", {true, true, false}},
    {">", {false, false, true}},
    {">=", {false, true, true}},
});

// Of an exact number.
int WholeDigits(const Type& type) {
  constexpr int kIntDigits = 10;
  constexpr int kBigintDigits = 19;
  if (type.is(TypeKind::kDecimal)) return type.precision() - type.scale();
  return type.is(TypeKind::kInt) ? kIntDigits : kBigintDigits;
}

bool IsNan(const Column& value) { return value.type.is_floating() && std::isnan(Value::At(value, 0).real); }

std::optional<Column> CastBound(const std::optional<Column>& bound, const Type& type) {
  if (!bound) return std::nullopt;
  const ColumnRef column{1, "bound", bound->type};
  RowErrors errors;
  Column cast = Evaluator(MakeCast(MakeColumn(column), type), {column}).Evaluate({1, {*bound}}, errors);
  if (cast.IsNull(0)) return std::nullopt;
  return cast;
}

// Of a column, perhaps inside casts that keep its order.
ColumnBounds BoundsOfOperand(const Expr& operand, const BoundsOf& bounds_of) {
  if (operand.kind == Expr::Kind::kColumn) return bounds_of(operand.column);
  if (operand.kind != Expr::Kind::kCall || operand.name != "cast" || operand.arguments.size() != 1) return {};
  const Expr& inner = *operand.arguments[0];
  const bool to_double = inner.type.is_integer() && operand.type.is(TypeKind::kDouble);
  if (!to_double && !WidensExactly(inner.type, operand.type)) return {};
  ColumnBounds bounds = BoundsOfOperand(inner, bounds_of);
  bounds.least = CastBound(bounds.least, operand.type);
  bounds.greatest = CastBound(bounds.greatest, operand.type);
  return bounds;
}

Outcomes PossibleOutcomes(const ColumnBounds& bounds, const Value& constant) {
  if (!bounds.has_values || constant.is_null) return {false, false, false};
  if (!bounds.least || !bounds.greatest || !(bounds.least->type == constant.type)) return {};
  const Column value = constant.Repeat(1);
  if (IsNan(*bounds.least) || IsNan(*bounds.greatest) || IsNan(value)) return {};
  const int least = CompareValues(*bounds.least, 0, value, 0);
  const int greatest = CompareValues(*bounds.greatest, 0, value, 0);
  return {least < 0, least <= 0 && greatest >= 0, greatest > 0 || constant.type.is_floating()};
}

bool MayCompare(const Expr& left, const Expr& right, Outcomes true_when, const BoundsOf& bounds_of) {
  if (right.kind != Expr::Kind::kLiteral) {
    return left.kind != Expr::Kind::kLiteral ||
           MayCompare(right, left, {true_when.greater, true_when.equal, true_when.less}, bounds_of);
  }
  const Outcomes possible = PossibleOutcomes(BoundsOfOperand(left, bounds_of), right.literal);
  return (possible.less && true_when.less) || (possible.equal && true_when.equal) ||
         (possible.greater && true_when.greater);
}

bool MayBeListed(const Expr& in, const BoundsOf& bounds_of) {
  const ColumnBounds bounds = BoundsOfOperand(*in.arguments[0], bounds_of);
  return std::any_of(in.arguments.begin() + 1, in.arguments.end(), [&bounds](const ExprPtr& item) {
    return item->kind != Expr::Kind::kLiteral || PossibleOutcomes(bounds, item->literal).equal;
  });
}

}  // namespace

bool MayMatch(const Expr& filter, const BoundsOf& bounds_of) {
  if (filter.kind == Expr::Kind::kColumn) return PossibleOutcomes(bounds_of(filter.column), Value::Bool(true)).equal;
  if (filter.kind != Expr::Kind::kCall) return true;
  const auto& arguments = filter.arguments;
  const auto may_match = [&bounds_of](const ExprPtr& operand) { return MayMatch(*operand, bounds_of); };
  if (filter.name == "and") return std::ranges::all_of(arguments, may_match);
  if (filter.name == "or") return std::ranges::any_of(arguments, may_match);
  if (filter.name == "is_null") return BoundsOfOperand(*arguments[0], bounds_of).has_nulls;
  if (filter.name == "is_not_null") return BoundsOfOperand(*arguments[0], bounds_of).has_values;
  if (filter.name == "in") return MayBeListed(filter, bounds_of);
  const auto comparison = std::ranges::find(kComparisons, filter.name, &Comparison::name);
  return comparison == kComparisons.end() || MayCompare(*arguments[0], *arguments[1], comparison->true_when, bounds_of);
}

bool WidensExactly(const Type& from, const Type& to) {
  if (from == to) return true;
  if (to.is(TypeKind::kBigint)) return from.is(TypeKind::kInt);
  if (to.is(TypeKind::kDouble)) return from.is(TypeKind::kInt) || from.is(TypeKind::kFloat);
  if (to.is(TypeKind::kDecimal)) {
    return (from.is_integer() || from.is(TypeKind::kDecimal)) && from.scale() <= to.scale() &&
           WholeDigits(from) <= WholeDigits(to);
  }
  // These fail for the most distant times, but never give another.
  if (to.is(TypeKind::kTimestamp)) return from.is(TypeKind::kDate);
  return to.is(TypeKind::kTimestampNs) && from.is(TypeKind::kTimestamp);
}

}  // namespace sluice
