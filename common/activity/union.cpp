// All rows of two inputs: the step union. The steps difference and intersect are joins on every column.

#include <algorithm>

#include "common/activity/step.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

// What makes a union's order: a column that numbers the branch, then the columns that carry each input's order.
struct UnionOrder {
  ColumnId branch = 0;
  std::array<Order, 2> inputs;
  Order output;
};

class UnionActivity : public Activity {
 public:
  UnionActivity(std::vector<ColumnLink> links, UnionOrder order)
      : Activity("union", 2), links_(std::move(links)), order_(std::move(order)) {
    makes_ = {order_.branch};
    for (const ColumnLink& link : links_) makes_.push_back(link.output);
    makes_ = SetOf(std::move(makes_));
    reads_ = {Sources(0, makes_), Sources(1, makes_)};
    traits_.parallel_inputs = true;
    traits_.keys = Union(SetOf(IdsOf(order_.inputs[0])), SetOf(IdsOf(order_.inputs[1])));
    traits_.inputs.fill({.takes_filter = true, .takes_map = true});
  }

  bool Passes(size_t /*input*/, ColumnId /*column*/) const override { return false; }
  ColumnSet ReadsFor(size_t input, const ColumnSet& wanted) const override { return Sources(input, wanted); }
  std::span<const ColumnLink> links() const override { return links_; }
  ActivityPtr WithLinks(std::vector<ColumnLink> links) const override {
    return std::make_shared<UnionActivity>(std::move(links), order_);
  }
  Estimate Estimated(const EstimateInput& input) const override { return {input.rows[0] + input.rows[1], 0}; }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    std::vector<ColumnLink> links;
    for (const ColumnLink& link : links_)
      links.push_back({map(link.output), {map(link.inputs[0]), map(link.inputs[1])}});
    return std::make_shared<UnionActivity>(
        std::move(links),
        UnionOrder{map(order_.branch), {map(order_.inputs[0]), map(order_.inputs[1])}, map(order_.output)});
  }
  std::string Signature() const override {
    std::string signature = SignatureOf(order_.inputs[0]) + SignatureOf(order_.inputs[1]);
    for (const ColumnLink& link : links_) signature += SignatureOf(link.inputs);
    return signature;
  }
  std::string Describe(const ColumnTable& /*columns*/) const override { return "all rows of both"; }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.Concatenate(BranchOf(plan.columns(), inputs, 0), BranchOf(plan.columns(), inputs, 1), order_.output);
  }

 private:
  ColumnSet Sources(size_t input, const ColumnSet& outputs) const {
    std::vector<ColumnId> ids;
    for (const ColumnLink& link : links_) {
      if (Contains(outputs, link.output)) ids.push_back(link.inputs.at(input));
    }
    return SetOf(std::move(ids));
  }

  Branch BranchOf(const ColumnTable& columns, std::span<const Stream> inputs, size_t input) const {
    Branch branch{.stream = inputs[input], .order = order_.inputs.at(input)};
    auto& made = branch.columns.columns;
    made.emplace_back(columns[order_.branch], MakeLiteral(Value::Integer(TypeKind::kInt, input)));
    for (const ColumnLink& link : links_) {
      const ColumnId from = link.inputs.at(input);
      const ColumnRef& output = columns[link.output];
      made.emplace_back(output, from == 0 ? MakeLiteral(Value::Null(output.type)) : MakeColumn(columns[from]));
    }
    return branch;
  }

  std::vector<ColumnLink> links_;
  UnionOrder order_;
};

// Keys of the two orders share a column where they are alike. Otherwise each has its own, NULL in the other's rows.
UnionOrder MergeOrders(Draft& draft, const Order& left, const Order& right, std::vector<ColumnLink>& links) {
  UnionOrder order{draft.NewColumn("branch order", TypeKind::kInt).id, {left, right}};
  order.output = {{.column = order.branch}};
  const auto carry = [&](SortKey key, std::array<ColumnId, 2> inputs) {
    key.column = draft.NewColumn(draft.columns()[key.column].name, draft.columns()[key.column].type).id;
    links.push_back({key.column, inputs});
    order.output.push_back(key);
  };
  for (size_t place = 0; place < std::max(left.size(), right.size()); ++place) {
    const SortKey own = place < left.size() ? left[place] : SortKey{};
    const SortKey other = place < right.size() ? right[place] : SortKey{};
    if (own.column != 0 && other.column != 0 && own.descending == other.descending &&
        own.nulls_first == other.nulls_first &&
        draft.columns()[own.column].type == draft.columns()[other.column].type) {
      carry(own, {own.column, other.column});
      continue;
    }
    if (own.column != 0) carry(own, {own.column, 0});
    if (other.column != 0) carry(other, {0, other.column});
  }
  return order;
}

void AddDistinctMatches(Draft& draft, Relation& relation, Relation right, JoinKind kind) {
  JoinRequest request{.kind = kind, .nulls_match = true, .right_name = "the other rows"};
  right = Apart(draft, relation, std::move(right));
  CastToCommonTypes(draft, relation, right);
  for (size_t place = 0; place < right.columns.size(); ++place) {
    request.keys.emplace_back(MakeColumn(relation.columns[place]), MakeColumn(right.columns[place]));
  }
  AddJoin(draft, relation, std::move(right), request);
  AddDistinct(draft, relation);
}

// The named dataset, with its columns in the order of the relation's.
Relation MatchedByName(StepContext& context, const Relation& relation, const Option& name) {
  Relation other = context.Dataset(name);
  RequireBound(relation);
  RequireBound(other);
  const std::vector<std::string> names = NamesOf(other.columns);
  std::map<std::string_view, size_t> places;
  for (size_t place = 0; place < names.size(); ++place) places.emplace(names[place], place);
  std::vector<bool> matched(names.size());
  std::vector<std::string> lacking;
  Layout columns;
  for (const ColumnRef& column : relation.columns) {
    const auto exact = places.find(column.name);
    if (const auto place = exact != places.end() ? exact->second : FindName(names, column.name)) {
      InCommonType(MakeColumn(column), MakeColumn(other.columns[*place]), "the column " + Quoted(column.name));
      columns.push_back(other.columns[*place]);
      matched[*place] = true;
    } else {
      lacking.push_back(Quoted(column.name));
    }
  }
  std::vector<std::string> extra;
  for (size_t place = 0; place < names.size(); ++place) {
    if (!matched[place]) extra.push_back(Quoted(names[place]));
  }
  if (!lacking.empty() || !extra.empty()) {
    name.Fail("columns are matched by name, but {}{}{}{}; select, rename or derive columns to match", Quoted(name.text),
              lacking.empty() ? "" : " lacks " + Join(lacking), lacking.empty() || extra.empty() ? "" : " and",
              extra.empty() ? "" : " also has " + Join(extra));
  }
  other.columns = std::move(columns);
  return other;
}

std::vector<Relation> OtherSides(StepContext& context, const Relation& relation, const Option& names) {
  if (names.AsList().empty()) names.Fail("this needs the name of a dataset");
  std::vector<Relation> sides;
  context.ForEach(names.AsList(), [&](const Option& name) { sides.push_back(MatchedByName(context, relation, name)); });
  return sides;
}

void BindUnion(StepContext& context, Relation& relation, const Option& option) {
  std::vector<Relation> sides = OtherSides(context, relation, option);
  sides.insert(sides.begin(), relation);
  relation = UnionOf(context.draft(), sides);
}

template <void (*kAdd)(Draft&, Relation&, Relation)>
void BindSetOperation(StepContext& context, Relation& relation, const Option& option) {
  for (const Relation& side : OtherSides(context, relation, option)) kAdd(context.draft(), relation, side);
}

}  // namespace

void CastToCommonTypes(Draft& draft, Relation& left, Relation& right) {
  if (left.columns.size() != right.columns.size()) {
    Throw(ErrorKind::kUsage, "one side has {} columns and the other {}", left.columns.size(), right.columns.size());
  }
  for (size_t place = 0; place < left.columns.size(); ++place) {
    const std::string name = left.columns[place].name;
    const auto [own, other] =
        InCommonType(MakeColumn(left.columns[place]), MakeColumn(right.columns[place]), "the column " + Quoted(name));
    left.columns[place] = AddValue(draft, left, own, name);
    right.columns[place] = AddValue(draft, right, other, name);
  }
}

// By halves, so that each row passes few unions.
Relation UnionOf(Draft& draft, std::span<const Relation> sides) {
  if (sides.size() == 1) return sides[0];
  const size_t half = (sides.size() + 1) / 2;
  Relation relation = UnionOf(draft, sides.first(half));
  AddUnion(draft, relation, UnionOf(draft, sides.subspan(half)));
  return relation;
}

void AddUnion(Draft& draft, Relation& relation, Relation right) {
  CastToCommonTypes(draft, relation, right);
  std::vector<ColumnLink> links;
  for (size_t place = 0; place < right.columns.size(); ++place) {
    ColumnRef& column = relation.columns[place];
    const ColumnRef& other = right.columns[place];
    const Type type = column.type.origin() == other.type.origin() ? column.type : column.type.WithOrigin({});
    const ColumnRef& output = draft.NewColumn(column.name, type);
    links.push_back({output.id, {column.id, other.id}});
    column = output;
  }
  const UnionOrder order = MergeOrders(draft, relation.order, right.order, links);
  relation.node = draft.Add(std::make_shared<UnionActivity>(std::move(links), order), relation.node, right.node);
  relation.order = order.output;
  const bool sorted = relation.promise == Promise::kSorted || right.promise == Promise::kSorted;
  relation.promise = sorted ? Promise::kSorted : std::min(relation.promise, right.promise);
}

void AddDifference(Draft& draft, Relation& relation, Relation right) {
  AddDistinctMatches(draft, relation, std::move(right), JoinKind::kAnti);
}

void AddIntersection(Draft& draft, Relation& relation, Relation right) {
  AddDistinctMatches(draft, relation, std::move(right), JoinKind::kSemi);
}

extern const Step kUnionStep{
    .name = "union", .help = "Appends all rows of other datasets.", .bind = BindUnion, .keeps_columns = true};
extern const Step kDifferenceStep{.name = "difference",
                                  .help = "Keeps one of each row that another dataset lacks.",
                                  .bind = BindSetOperation<AddDifference>,
                                  .keeps_columns = true};
extern const Step kIntersectStep{.name = "intersect",
                                 .help = "Keeps one of each row that another dataset has too.",
                                 .bind = BindSetOperation<AddIntersection>,
                                 .keeps_columns = true};

}  // namespace sluice
