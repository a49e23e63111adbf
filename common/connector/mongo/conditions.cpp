#include "common/connector/mongo/conditions.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/base/strings.h"
#include "common/text/format.h"
#include "common/text/parse_scalar.h"

namespace sluice::mongo {
namespace {

// What $type takes: every type but null.
constexpr int32_t kTypeCodes[] = {-1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 14, 15, 16, 17, 18, 19, 127};

// Every stored value that reads as equal to a literal lies between these.
struct Bounds {
  Bson low;
  Bson high;

  bool exact() const { return low == high; }
};

bool IsTime(const Type& type) { return type.is(TypeKind::kTimestamp) || type.is(TypeKind::kTimestampTz); }

std::optional<Bounds> NumberBounds(const Type& column, const Value& value) {
  if (column.is_integer() && value.type.is_integer()) {
    const auto integer = static_cast<int64_t>(value.integer);
    if (FitsDouble(integer)) return Bounds{integer, integer};
  }
  // A stored double reads as its shortest decimal, which is not quite its value.
  const double near = value.type.is_floating() ? value.real : ParseDouble(FormatValue(value)).value_or(NAN);
  if (!std::isfinite(near)) return std::nullopt;
  return Bounds{std::nextafter(near, -HUGE_VAL), std::nextafter(near, HUGE_VAL)};
}

std::optional<Bounds> BoundsOf(const Shape& column, const Value& value) {
  const auto only = [](const std::optional<Bson>& one) {
    return one ? std::optional(Bounds{*one, *one}) : std::nullopt;
  };
  if (value.is_null) return std::nullopt;
  if (value.type.is_numeric()) return NumberBounds(column.type, value);
  if (value.type.is(TypeKind::kBool)) return only(value.integer != 0);
  if (value.type.is(TypeKind::kText)) {
    return column.holds_only(Family::kObjectId) ? only(TryObjectId(value.text)) : only(value.text);
  }
  const auto time = static_cast<int64_t>(value.integer);
  if (value.type.is(TypeKind::kDate)) return only(Date(time * kDayMilliseconds));
  if (!IsTime(value.type)) return std::nullopt;
  return Bounds{Date(time / 1000 - (time % 1000 < 0 ? 1 : 0)), Date(time / 1000 + (time % 1000 > 0 ? 1 : 0))};
}

Condition ConditionOn(const QueryField& field, Bson query) {
  std::vector<Bson> codes;
  for (const int32_t code : kTypeCodes) {
    if (BracketOf({static_cast<Kind>(code)}) != BracketOf(field.lowest.view())) codes.emplace_back(code);
  }
  Condition condition{field.path, field.lowest, std::move(query), {Test(field.path, "$type", Array(codes))}};
  // For us NaN is the greatest number.
  if (field.lowest.view().is_number()) condition.others.push_back(Test(field.path, "$eq", std::nan("")));
  for (size_t dot = field.path.find('.'); dot != std::string::npos; dot = field.path.find('.', dot + 1)) {
    condition.others.push_back(Test(field.path.substr(0, dot), "$type", "array"));
  }
  return condition;
}

// Whether the cast leaves values in their order, and apart but for the nearest double.
bool KeepsValues(const Expr& cast) {
  const Type& from = cast.arguments[0]->type;
  if (IsTime(from)) return IsTime(cast.type);
  if (!from.is_numeric() || TraitsOf(cast).can_fail) return false;
  if (cast.type.is(TypeKind::kDouble)) return true;
  const bool stays_exact = cast.type.is_integer() || cast.type.is(TypeKind::kDecimal);
  return stays_exact && !from.is_floating() && cast.type.scale() >= from.scale();
}

Bson OrderQuery(const std::string& path, std::string_view name, bool mirrored, const Bounds& bounds) {
  const bool below = (name[0] == '<') != mirrored;
  const bool strict = name.size() == 1 && bounds.exact();
  return Test(path, std::string(below ? "$lt" : "$gt") + (strict ? "" : "e"), below ? bounds.high : bounds.low);
}

Bson EqualityQuery(const std::string& path, std::span<const Bounds> values) {
  std::vector<Bson> alternatives;
  std::vector<Bson> exact;
  for (const Bounds& value : values) {
    if (value.exact()) {
      exact.push_back(value.low);
    } else {
      alternatives.push_back(Document(path, Document({{"$gte", value.low}, {"$lte", value.high}})));
    }
  }
  if (!exact.empty()) alternatives.push_back(Test(path, "$in", Array(exact)));
  return alternatives.size() == 1 ? alternatives[0] : Document("$or", Array(alternatives));
}

Bson AllOf(const std::vector<Bson>& queries) {
  if (queries.empty()) return Document({});
  return queries.size() == 1 ? queries[0] : Document("$and", Array(queries));
}

}  // namespace

std::optional<Bson> LowestOf(const Shape& shape) {
  const Type& type = shape.type;
  if (type.is_numeric() && !type.is(TypeKind::kFloat)) return Bson(-HUGE_VAL);
  if (IsTime(type) || type.is(TypeKind::kDate)) return Date(INT64_MIN);
  if (type.is(TypeKind::kBool)) return Bson(false);
  if (!type.is(TypeKind::kText) || shape.holds_only(Family::kUuid)) return std::nullopt;
  return shape.holds_only(Family::kObjectId) ? Bson(Kind::kObjectId, std::string(kObjectIdBytes, '\0')) : Bson("");
}

std::optional<QueryField> Translator::Locate(const Expr& expr) const {
  const auto descend = [](std::optional<QueryField> parent, size_t number) -> std::optional<QueryField> {
    if (!parent || !IsPlainName(parent->shape->fields[number].name)) return std::nullopt;
    const Shape& field = parent->shape->fields[number];
    return QueryField{parent->path.empty() ? field.name : parent->path + "." + field.name, &field};
  };
  if (expr.kind == Expr::Kind::kCall && expr.name == "struct_extract") {
    const auto number = FindName(NamesOf(expr.arguments[0]->type.fields()), expr.arguments[1]->literal.text);
    return number ? descend(Locate(*expr.arguments[0]), *number) : std::nullopt;
  }
  const auto read = std::ranges::find(request_.columns, expr.column, [](const ScanColumn& c) { return c.column.id; });
  if (expr.kind != Expr::Kind::kColumn || read == request_.columns.end()) return std::nullopt;
  std::optional<QueryField> field = descend(QueryField{.shape = &record_}, read->field);
  for (const uint32_t step : read->path) field = descend(field, step);
  return field;
}

std::optional<QueryField> Translator::FieldOf(ColumnId column) const { return Operand(*MakeColumn({column})); }

std::optional<QueryField> Translator::Operand(const Expr& expr) const {
  if (expr.kind == Expr::Kind::kCall && expr.name == "cast") {
    return KeepsValues(expr) ? Operand(*expr.arguments[0]) : std::nullopt;
  }
  const std::optional<QueryField> field = Locate(expr);
  const std::optional<Bson> lowest = field ? LowestOf(*field->shape) : std::nullopt;
  if (!field || !lowest || (collated_ && lowest->kind == Kind::kString)) return std::nullopt;
  return QueryField{field->path, field->shape, *lowest};
}

std::optional<Condition> Translator::Translate(const Expr& filter) const {
  const auto test = [&](const Expr& operand, const char* operation, const Bson& value) -> std::optional<Condition> {
    const std::optional<QueryField> field = Operand(operand);
    if (!field) return std::nullopt;
    return ConditionOn(*field, Test(field->path, operation, value));
  };
  if (Locate(filter)) return test(filter, "$eq", true);
  if (filter.name == "not") return test(*filter.arguments[0], "$eq", false);
  if (filter.name == "is_null") return test(*filter.arguments[0], "$eq", {});
  if (filter.name == "is_not_null") return test(*filter.arguments[0], "$ne", {});
  return filter.name == "and" || filter.name == "or" ? Combination(filter) : Comparison(filter);
}

std::optional<Condition> Translator::Combination(const Expr& call) const {
  Condition whole;
  std::vector<Bson> queries;
  for (const ExprPtr& argument : call.arguments) {
    const std::optional<Condition> part = Translate(*argument);
    if (!part) return std::nullopt;
    whole.path = queries.empty() || whole.path == part->path ? part->path : "";
    whole.lowest = part->lowest;
    whole.exact &= part->exact;
    queries.push_back(part->query);
    for (const Bson& other : part->others) {
      if (std::ranges::count(whole.others, other) == 0) whole.others.push_back(other);
    }
  }
  whole.query = Document("$" + call.name, Array(queries));
  return whole;
}

std::optional<Condition> Translator::Comparison(const Expr& call) const {
  const std::string& name = call.name;
  const bool equality = name == "=" || name == "in";
  const bool ordering = name == "<" || name == "<=" || name == ">" || name == ">=";
  if (!equality && !ordering && name != "<>") return std::nullopt;
  const bool mirrored = name != "in" && call.arguments[0]->kind == Expr::Kind::kLiteral;
  const std::optional<QueryField> field = Operand(*call.arguments[mirrored ? 1 : 0]);
  if (!field) return std::nullopt;
  std::vector<Bounds> values;
  for (const ExprPtr& argument : std::span(call.arguments).subspan(mirrored ? 0 : 1, call.arguments.size() - 1)) {
    const auto bounds =
        argument->kind == Expr::Kind::kLiteral ? BoundsOf(*field->shape, argument->literal) : std::nullopt;
    if (!bounds) return std::nullopt;
    values.push_back(*bounds);
  }
  const bool exact = std::ranges::all_of(values, &Bounds::exact);
  if (name == "<>" && !exact) return std::nullopt;
  Bson query = Test(field->path, "$nin", Array({values[0].low, {}}));
  if (ordering) query = OrderQuery(field->path, name, mirrored, values[0]);
  if (equality) query = EqualityQuery(field->path, values);
  Condition condition = ConditionOn(*field, std::move(query));
  condition.exact = exact;
  condition.equality = equality;
  return condition;
}

Bson QueryOf(std::span<const Condition> conditions, std::span<const std::string> pure) {
  // The conditions on one field share their test for other values.
  std::map<std::string, std::vector<Bson>> by_others;
  std::vector<Bson> queries;
  for (const Condition& condition : conditions) {
    const bool is_pure = std::ranges::count(pure, condition.path) > 0;
    (is_pure ? queries : by_others[Array(condition.others).bytes]).push_back(condition.query);
  }
  for (const auto& [others, tests] : by_others) {
    std::vector<Bson> alternatives = {AllOf(tests)};
    for (const Member& other : MembersOf({Kind::kArray, others})) alternatives.emplace_back(other.value);
    queries.push_back(Document("$or", Array(alternatives)));
  }
  return AllOf(queries);
}

std::optional<Bson> NotBelow(const Shape& field, const Value& value) {
  const std::optional<Bounds> bounds = IsPlainName(field.name) ? BoundsOf(field, value) : std::nullopt;
  return bounds ? std::optional(TestNot(field.name, "$lt", bounds->low)) : std::nullopt;
}

Bson Test(const std::string& path, std::string operation, Bson operand) {
  return Document(path, Document(std::move(operation), std::move(operand)));
}

Bson TestNot(const std::string& path, std::string operation, Bson operand) {
  return Test(path, "$not", Document(std::move(operation), std::move(operand)));
}

}  // namespace sluice::mongo
