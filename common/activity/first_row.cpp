// Keeps the first row of each key: the steps dedupe and distinct.

#include "common/activity/step.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr double kKeyCost = 8;

class FirstRowActivity : public Activity {
 public:
  FirstRowActivity(std::vector<ColumnId> keys, Order order)
      : Activity("first_row", 1), keys_(std::move(keys)), order_(std::move(order)) {
    traits_.keys = SetOf(keys_);
    traits_.drops_rows = true;
    traits_.depends_on_order = true;
    // Rows of one key tie in the key's own columns.
    std::erase_if(order_, [this](const SortKey& key) { return Contains(traits_.keys, key.column); });
    reads_[0] = Union(traits_.keys, SetOf(IdsOf(order_)));
  }

  Estimate Estimated(const EstimateInput& input) const override {
    const double groups = input.rows_out ? *input.rows_out : input.Groups(keys_);
    return {groups, input.rows[0] * kKeyCost * static_cast<double>(keys_.size()) +
                        ExchangeCost(groups, input.columns, input.wanted)};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    return std::make_shared<FirstRowActivity>(map(keys_), map(order_));
  }
  std::string Signature() const override { return SignatureOf(keys_) + SignatureOf(order_); }
  std::string Describe(const ColumnTable& columns) const override {
    return "first of each " + columns.Names(keys_) + (order_.empty() ? "" : " by " + columns.Names(order_));
  }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.FirstRow(inputs[0], keys_, order_);
  }

 private:
  std::vector<ColumnId> keys_;
  Order order_;
};

void BindDedupe(StepContext& context, Relation& relation, const Option& option) {
  Order order;
  if (const Option* order_by = option.Find("order_by")) {
    context.Attempt(order_by->location, [&] { order = context.SortKeys(relation, *order_by); });
  }
  AddFirstRow(context.draft(), relation, IdsOf(context.Columns(relation, option.Get("key"))), order);
}

void BindDistinct(StepContext& context, Relation& relation, const Option& option) {
  if (option.is_scalar() && EqualsIgnoreCase(option.text, "all")) {
    if (!IsBound(relation)) return;
  } else {
    relation.columns = context.Columns(relation, option);
  }
  AddDistinct(context.draft(), relation);
}

constexpr OptionSpec kDedupeOptions[] = {
    {"key", OptionSpec::Shape::kList, "The columns that make rows the same.", {}, true},
    {"order_by", OptionSpec::Shape::kList, "Which row is first; ties go to the earlier row."}};

}  // namespace

void AddFirstRow(Draft& draft, Relation& relation, std::vector<ColumnId> keys, const Order& order) {
  keys = WithoutRepeats(keys);
  relation.node =
      draft.Add(std::make_shared<FirstRowActivity>(std::move(keys), Then(order, relation.order)), relation.node);
  if (relation.promise == Promise::kSourceOrder) relation.promise = Promise::kNone;
}

void AddDistinct(Draft& draft, Relation& relation) { AddFirstRow(draft, relation, IdsOf(relation.columns), {}); }

extern const Step kDedupeStep{.name = "dedupe",
                              .help = "Keeps the first row of each key.",
                              .options = kDedupeOptions,
                              .bind = BindDedupe,
                              .keeps_columns = true};
extern const Step kDistinctStep{
    .name = "distinct", .help = "Keeps one of each row, over all columns or those listed.", .bind = BindDistinct};

}  // namespace sluice
