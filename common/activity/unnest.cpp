// One row for each element of a list: the step unnest.

#include "common/activity/step.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr double kGuessedElements = 3;
constexpr double kCopyByteCost = 0.2;

class UnnestActivity : public Activity {
 public:
  explicit UnnestActivity(UnnestOp unnest) : Activity("unnest", 1), unnest_(std::move(unnest)) {
    reads_[0] = {unnest_.list};
    makes_ = SetOf({unnest_.element.id, unnest_.ordinal.id});
    traits_.row_wise = true;
    traits_.drops_rows = true;
    traits_.repeats_rows = true;
  }

  Estimate Estimated(const EstimateInput& input) const override {
    const double rows = input.rows_out.value_or(input.rows[0] * kGuessedElements);
    return {rows, rows * input.columns.RowBytes(input.wanted) * kCopyByteCost};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    return std::make_shared<UnnestActivity>(UnnestOp{map(unnest_.list), map(unnest_.element), map(unnest_.ordinal)});
  }
  std::string Signature() const override { return SignatureOf(reads()); }
  std::string Describe(const ColumnTable& columns) const override { return columns[unnest_.list].name; }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.Unnest(inputs[0], unnest_);
  }

 private:
  UnnestOp unnest_;
};

void BindUnnest(StepContext& context, Relation& relation, const Option& option) {
  context.ForEach(std::span(&option, 1), [&](const Option& name) {
    const ColumnRef list = context.Column(relation, name);
    SetColumn(relation, AddUnnest(context.draft(), relation, list));
  });
}

}  // namespace

ColumnRef AddUnnest(Draft& draft, Relation& relation, const ColumnRef& list) {
  if (!list.type.is(TypeKind::kList)) {
    Throw(ErrorKind::kUsage, "unnest needs a list, but {} is {}; string_split makes a list of text", Quoted(list.name),
          list.type.ToString());
  }
  const UnnestOp unnest{list.id, draft.NewColumn(list.name, list.type.element()),
                        draft.NewColumn("element order", TypeKind::kBigint)};
  relation.node = draft.Add(std::make_shared<UnnestActivity>(unnest), relation.node);
  relation.order.push_back({.column = unnest.ordinal.id});
  return unnest.element;
}

extern const Step kUnnestStep{
    .name = "unnest", .help = "Gives one row for each element of a list.", .bind = BindUnnest};

}  // namespace sluice
