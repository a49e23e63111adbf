// The steps sort and limit. A sort only changes the logical order: rows are sorted where a limit or a target needs it.

#include <algorithm>

#include "common/activity/step.h"

namespace sluice {
namespace {

constexpr double kRowCost = 3;

class LimitActivity : public Activity {
 public:
  LimitActivity(Order order, int64_t offset, int64_t limit)
      : Activity("limit", 1), order_(std::move(order)), offset_(offset), limit_(limit) {
    reads_[0] = SetOf(IdsOf(order_));
    traits_.drops_rows = true;
    traits_.depends_on_order = true;
  }

  Estimate Estimated(const EstimateInput& input) const override {
    const double left = std::max(0.0, input.rows[0] - static_cast<double>(offset_));
    const double rows = input.rows_out.value_or(limit_ < 0 ? left : std::min(left, static_cast<double>(limit_)));
    return {rows, input.rows[0] * kRowCost + SortCost(rows)};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    return std::make_shared<LimitActivity>(map(order_), offset_, limit_);
  }
  std::string Signature() const override { return Format("{}+{};{}", offset_, limit_, SignatureOf(order_)); }
  std::string Describe(const ColumnTable& columns) const override {
    return (limit_ < 0 ? "all" : Format("{}", limit_)) + (offset_ > 0 ? Format(" after {}", offset_) : "") +
           (order_.empty() ? "" : " by " + columns.Names(order_));
  }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.Limit(inputs[0], order_, offset_, limit_);
  }

 private:
  Order order_;
  int64_t offset_;
  int64_t limit_;
};

void BindSort(StepContext& context, Relation& relation, const Option& option) {
  SortBy(relation, context.SortKeys(relation, option));
}

void BindLimit(StepContext& context, Relation& relation, const Option& option) {
  const int64_t limit = option.AsInteger();
  if (limit < 0) option.Fail("a limit cannot be negative");
  AddLimit(context.draft(), relation, limit);
}

}  // namespace

void SortBy(Relation& relation, const Order& order) {
  relation.order = Then(order, relation.order);
  relation.promise = Promise::kSorted;
}

void AddLimit(Draft& draft, Relation& relation, int64_t limit, int64_t offset) {
  relation.node = draft.Add(std::make_shared<LimitActivity>(relation.order, offset, limit), relation.node);
}

extern const Step kSortStep{
    .name = "sort", .help = "Orders the rows; ties keep their order.", .bind = BindSort, .keeps_columns = true};
extern const Step kLimitStep{
    .name = "limit", .help = "Keeps the first rows.", .bind = BindLimit, .keeps_columns = true};

}  // namespace sluice
