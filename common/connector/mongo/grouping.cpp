#include "common/connector/mongo/grouping.h"

#include <algorithm>

namespace sluice::mongo {
namespace {

// As $type names them; empty for a column that is not grouped.
std::string_view TypeNames(const Shape& shape) {
  if (shape.declared) return {};
  if (shape.type.is(TypeKind::kBigint)) return "int long";
  if (shape.holds_only(Family::kString)) return "string";
  if (shape.holds_only(Family::kObjectId)) return "objectId";
  if (shape.holds_only(Family::kBool)) return "bool";
  return shape.holds_only(Family::kDate) ? "date" : "";
}

Bson CountOf(const std::string& value) {
  return Document("$sum", Document("$cond", Array({Document("$gt", Array({value, {}})), 1, 0})));
}

class GroupBuilder {
 public:
  explicit GroupBuilder(const Translator& translator) : translator_(translator) {}

  bool TryCheck(ColumnId column) {
    const std::optional<QueryField> field = translator_.FieldOf(column);
    if (!field || TypeNames(*field->shape).empty()) return false;
    id_.emplace_back(Format("t{}", id_.size()), Document("$type", "$" + field->path));
    grouping_.expected.push_back(Format(" {} null missing ", TypeNames(*field->shape)));
    return true;
  }

  // After all checks.
  void AddKey(ColumnId column) {
    const QueryField field = translator_.FieldOf(column).value();
    const std::string name = AddResult(field.shape->type);
    id_.emplace_back(name, "$" + field.path);
    keys_.emplace_back(name, "$_id." + name);
  }

  bool TryAddCall(const AggregateCall& call) {
    if (call.distinct || call.filter != 0) return false;
    if (call.function == "count" && call.arguments.empty()) return Accumulate(TypeKind::kBigint, Document("$sum", 1));
    const std::optional<QueryField> field = translator_.FieldOf(call.arguments[0]);
    if (!field) return false;
    const std::string value = "$" + field->path;
    if (call.function == "count") return Accumulate(TypeKind::kBigint, CountOf(value));
    if (call.function == "min" || call.function == "max") {
      return Accumulate(field->shape->type, Document("$" + call.function, value));
    }
    return (call.function == "sum" || call.function == "avg") &&
           Accumulate(Type::Decimal(kMaxDecimalDigits, 0), Document("$sum", value)) &&
           Accumulate(TypeKind::kBigint, CountOf(value));
  }

  Grouping Finish() {
    accumulators_.emplace(accumulators_.begin(), "_id", Document(id_));
    grouping_.stages = {Document("$group", Document(accumulators_))};
    if (!keys_.empty()) grouping_.stages.push_back(Document("$set", Document(keys_)));
    grouping_.result.FieldNamed("_id");
    return std::move(grouping_);
  }

 private:
  std::string AddResult(const Type& type) {
    Shape& field = grouping_.result.FieldNamed(Format("c{}", grouping_.result.fields.size()));
    field.Declare(type);
    return field.name;
  }
  bool Accumulate(const Type& type, Bson accumulator) {
    accumulators_.emplace_back(AddResult(type), std::move(accumulator));
    return true;
  }

  const Translator& translator_;
  Grouping grouping_;
  Entries id_;
  Entries keys_;
  Entries accumulators_;
};

}  // namespace

bool Grouping::Holds(View group) const {
  Members types(group["_id"]);
  Member type;
  for (const std::string& names : expected) {
    if (!types.Next(type) || names.find(Format(" {} ", type.value.text())) == std::string::npos) return false;
  }
  // A sum that overflows becomes a double.
  return std::ranges::none_of(MembersOf(group), [](const Member& member) { return member.value.is(Kind::kDouble); });
}

std::optional<Grouping> TryGroup(const Translator& translator, const ScanRequest& request,
                                 const ScanAggregate& aggregate) {
  for (const ExprPtr& filter : request.filters) {
    const std::optional<Condition> condition = translator.Translate(*filter);
    if (!condition || !condition->exact) return std::nullopt;
  }
  GroupBuilder builder(translator);
  for (const ScanColumn& read : request.columns) {
    if (!builder.TryCheck(read.column.id)) return std::nullopt;
  }
  for (const ColumnId key : aggregate.keys) {
    if (!translator.FieldOf(key)) return std::nullopt;
    builder.AddKey(key);
  }
  for (const AggregateCall& call : aggregate.calls) {
    if (!builder.TryAddCall(call)) return std::nullopt;
  }
  return builder.Finish();
}

}  // namespace sluice::mongo
