// One row for each group: the step aggregate.

#include <algorithm>

#include "common/activity/step.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr double kKeyCost = 6;
constexpr double kCallCost = 2;

class AggregateActivity : public Activity {
 public:
  AggregateActivity(const ColumnTable& columns, std::vector<ColumnId> keys, std::vector<AggregateCall> calls)
      : Activity("aggregate", 1), keys_(std::move(keys)), calls_(std::move(calls)) {
    traits_.keys = SetOf(keys_);
    traits_.drops_rows = true;
    reads_[0] = traits_.keys;
    for (const AggregateCall& call : calls_) {
      reads_[0] = Union(reads_[0], ColumnsOf(call));
      makes_ = Union(makes_, {call.result.id});
      traits_.depends_on_order |= !call.order.empty();
      traits_.can_fail |= TraitsOf(call, call.arguments.empty() ? Type() : columns[call.arguments[0]].type).can_fail;
    }
  }

  bool Passes(size_t /*input*/, ColumnId column) const override { return Contains(traits_.keys, column); }
  ColumnSet ReadsFor(size_t /*input*/, const ColumnSet& wanted) const override {
    ColumnSet reads = traits_.keys;
    for (const AggregateCall& call : calls_) {
      if (Contains(wanted, call.result.id)) reads = Union(reads, ColumnsOf(call));
    }
    return reads;
  }
  Estimate Estimated(const EstimateInput& input) const override {
    const double groups = input.rows_out ? *input.rows_out : input.Groups(keys_);
    const double row_cost =
        kKeyCost * static_cast<double>(keys_.size()) + kCallCost * static_cast<double>(calls_.size());
    return {groups, input.rows[0] * row_cost + ExchangeCost(groups, input.columns, input.wanted)};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    return std::make_shared<AggregateActivity>(map.table, map(keys_), map(calls_));
  }
  std::string Signature() const override {
    std::string signature = SignatureOf(keys_);
    for (const AggregateCall& call : calls_) signature += SignatureOf(call);
    return signature;
  }
  std::string Describe(const ColumnTable& columns) const override {
    std::vector<std::string> calls;
    for (const AggregateCall& call : calls_) calls.push_back(DescribeCall(call, columns));
    return std::string(Trim(Join(calls) + (keys_.empty() ? "" : " by " + columns.Names(keys_))));
  }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.Aggregate(inputs[0], keys_, calls_);
  }

 private:
  std::vector<ColumnId> keys_;
  std::vector<AggregateCall> calls_;
};

// Binds the `values` of one step. Each is an expression over keys, earlier values and aggregate calls.
class ValueBinder {
 public:
  ValueBinder(StepContext& context, Relation& input, const Layout& keys)
      : context_(context), input_(input), rows_(context.ScopeOf(input)), keys_(context.ScopeOf({.columns = keys})) {}

  void Add(const Option& item) {
    Scope scope = keys_;
    scope.intercept = [this](const Syntax& syntax) { return Intercept(syntax); };
    values.emplace_back(item.key, nullptr);
    values.back().second = context_.BindValue(item, scope);
  }

  std::vector<AggregateCall> calls;
  std::vector<std::pair<std::string, ExprPtr>> values;  // Null where one could not be bound.

 private:
  ExprPtr Intercept(const Syntax& syntax) {
    if (syntax.kind == Syntax::Kind::kName) return Name(syntax);
    if (!IsAggregateCall(syntax) || syntax.window) return nullptr;
    const BoundAggregate bound = BindAggregate(syntax, rows_);
    AggregateCall call = PrepareCall(context_.draft(), input_, bound, values.back().first);
    for (const AggregateCall& earlier : calls) {
      if (SignatureOf(earlier) == SignatureOf(call)) return MakeColumn(earlier.result);
    }
    return MakeColumn(calls.emplace_back(std::move(call)).result);
  }

  ExprPtr Name(const Syntax& name) const {
    if (ExprPtr key = TryBindName(name, keys_)) return key;
    for (const auto& [earlier, value] : std::span(values).first(values.size() - 1)) {
      if (name.path.size() != 1 || !EqualsIgnoreCase(earlier, name.path[0])) continue;
      if (value == nullptr) throw FollowingMistake();
      return value;
    }
    Bind(name, rows_);
    throw Mistake(name.location, Format("{0} has many values in a group: add it to 'by', or put it in an aggregate "
                                        "such as max({0})",
                                        Join(name.path, ".")));
  }

  StepContext& context_;
  Relation& input_;
  Scope rows_;
  Scope keys_;
};

void BindAggregateStep(StepContext& context, Relation& relation, const Option& option) {
  const Option* by = option.Find("by");
  const Option* values = option.Find("values");
  Layout keys;
  const bool keys_bound = by == nullptr || (by->is_list() && by->items.empty()) ||
                          context.Attempt(by->location, [&] { keys = context.Columns(relation, *by); });
  // A key that is misspelt may be any column, so that only the other mistakes in the values are reported.
  ValueBinder binder(context, relation, keys_bound ? keys : relation.columns);
  Layout named = keys;
  context.ForEach(values == nullptr ? std::span<const Option>() : values->AsMap(), [&](const Option& item) {
    RequireNewName(named, item.key, item.key_location, "give this value another name");
    named.push_back({.name = item.key});
    binder.Add(item);
  });
  if (!keys_bound) throw FollowingMistake();
  if (named.empty()) option.Fail("aggregate needs 'by', 'values' or both");

  AddAggregate(context.draft(), relation, keys, std::move(binder.calls));
  relation.columns = keys;
  for (const auto& [name, value] : binder.values) {
    relation.columns.push_back(AddValue(context.draft(), relation, value, name));
  }
}

constexpr OptionSpec kAggregateOptions[] = {
    {"by", OptionSpec::Shape::kList, "The columns that make a group; without any, all rows are one group."},
    {"values", OptionSpec::Shape::kMap, "Names, each with an expression over aggregate functions."}};

}  // namespace

AggregateCall PrepareCall(Draft& draft, Relation& relation, const BoundAggregate& aggregate, std::string name) {
  AggregateCall call{.function = aggregate.function, .constants = aggregate.constants, .distinct = aggregate.distinct};
  ExprPtr filter;
  if (aggregate.filter != nullptr) {
    filter = MakeColumn(AddValue(draft, relation, aggregate.filter));
    call.filter = filter->column;
  }
  // A row that the filter leaves out must not fail in an argument.
  const auto computed = [&](const ExprPtr& value) {
    const bool guarded = filter != nullptr && TraitsOf(*value).can_fail;
    return AddValue(draft, relation, guarded ? MakeCall("case", {filter, value}) : value).id;
  };
  for (const ExprPtr& argument : aggregate.arguments) call.arguments.push_back(computed(argument));
  for (const BoundAggregate::Order& key : aggregate.order) {
    call.order.push_back({computed(key.value), key.descending, key.nulls_first});
  }
  call.result = draft.NewColumn(name.empty() ? DescribeCall(call, draft.columns()) : std::move(name), aggregate.result);
  return call;
}

void AddAggregate(Draft& draft, Relation& relation, const Layout& keys, std::vector<AggregateCall> calls) {
  Layout columns = keys;
  for (AggregateCall& call : calls) {
    if (TraitsOf(call).depends_on_order) call.order = Then(call.order, relation.order);
    columns.push_back(call.result);
  }
  const std::vector<ColumnId> ids = WithoutRepeats(IdsOf(keys));
  const NodeId node =
      draft.Add(std::make_shared<AggregateActivity>(draft.columns(), ids, std::move(calls)), relation.node);
  relation = {node, std::move(columns), Ascending(ids), Promise::kNone};
}

extern const Step kAggregateStep{.name = "aggregate",
                                 .help = "Gives one row for each group.",
                                 .options = kAggregateOptions,
                                 .bind = BindAggregateStep};

}  // namespace sluice
