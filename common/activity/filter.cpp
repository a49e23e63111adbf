// Keeps the rows that meet a condition: the steps filter, check and not_null.

#include <algorithm>

#include "common/activity/step.h"

namespace sluice {
namespace {

constexpr double kSelectCost = 1;
constexpr double kEqualShare = 0.1;
constexpr double kNullShare = 0.05;
constexpr double kRangeShare = 0.4;
constexpr double kCheckPassShare = 0.99;

double EqualShare(const Expr& call, const EstimateInput& input) {
  const ColumnSet columns = ColumnsOf(call);
  const double values = columns.size() == 1 && input.distinct ? input.distinct(columns[0]) : 0;
  return values >= 1 ? 1 / values : kEqualShare;
}

// A guess at the share of rows for which a condition is true.
double Selectivity(const Expr& condition, const EstimateInput& input) {
  if (condition.kind == Expr::Kind::kLiteral) return condition.literal.integer != 0 ? 1 : 0;
  if (condition.kind == Expr::Kind::kColumn) return kRangeShare;
  const std::string& name = condition.name;
  if (name == "and" || name == "or") {
    double share = 1;
    for (const ExprPtr& operand : condition.arguments) {
      const double part = Selectivity(*operand, input);
      share *= name == "and" ? part : 1 - part;
    }
    return name == "and" ? share : 1 - share;
  }
  if (name == "not") return 1 - Selectivity(*condition.arguments[0], input);
  if (name == "=") return EqualShare(condition, input);
  if (name == "<>") return 1 - EqualShare(condition, input);
  if (name == "in") {
    return std::min(1.0, EqualShare(condition, input) * static_cast<double>(condition.arguments.size() - 1));
  }
  if (name == "is_null") return kNullShare;
  return name == "is_not_null" ? 1 - kNullShare : kRangeShare;
}

class FilterActivity : public Activity {
 public:
  explicit FilterActivity(SelectOp select)
      : Activity(select.on_fail == OnFail::kDrop ? "filter" : "check", 1),
        select_(std::move(select)),
        row_cost_(kSelectCost + TraitsOf(*select_.condition).cost) {
    Evaluates(*select_.condition);
    traits_.row_wise = true;
    traits_.drops_rows = true;
    traits_.rejects = select_.on_fail != OnFail::kDrop;
    traits_.can_fail |= traits_.rejects;
  }

  ExprPtr expression() const override { return select_.condition; }
  Estimate Estimated(const EstimateInput& input) const override {
    const double share = traits_.rejects ? kCheckPassShare : Selectivity(*select_.condition, input);
    return {input.rows[0] * share, input.rows[0] * row_cost_};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    return std::make_shared<FilterActivity>(
        SelectOp{map(select_.condition), select_.on_fail, select_.column, select_.reason});
  }
  std::string Signature() const override {
    return Format("{}{}", static_cast<int>(select_.on_fail), SignatureOf(select_.condition));
  }
  std::string Describe(const ColumnTable& /*columns*/) const override { return ToSql(*select_.condition); }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.Select(inputs[0], select_);
  }

 private:
  SelectOp select_;
  double row_cost_;
};

void BindFilter(StepContext& context, Relation& relation, const Option& option) {
  AddFilter(context.draft(), relation, context.BindTest(option, context.ScopeOf(relation)));
}

void BindCheck(StepContext& context, Relation& relation, const Option& option) {
  const Option& that = option.is_map() ? option.Get("that") : option;
  SelectOp check{.on_fail = OnFailOf(option)};
  check.condition = context.BindTest(that, context.ScopeOf(relation));
  check.reason = Format("the check failed: {}", that.text);
  const ColumnSet read = ColumnsOf(*check.condition);
  for (const ColumnRef& column : relation.columns) {
    if (read.size() == 1 && column.id == read[0]) check.column = column.name;
  }
  AddCheck(context.draft(), relation, std::move(check));
}

void BindNotNull(StepContext& context, Relation& relation, const Option& option) {
  const OnFail on_fail = OnFailOf(option);
  for (const ColumnRef& column : context.Columns(relation, option.is_map() ? option.Get("columns") : option)) {
    AddCheck(context.draft(), relation,
             {MakeCall("is_not_null", {MakeColumn(column)}), on_fail, column.name,
              Format("not_null failed: {} is NULL", column.name)});
  }
}

constexpr OptionSpec kCheckOptions[] = {{"that", OptionSpec::Shape::kText, "The condition; NULL fails it.", {}, true},
                                        kOnFailOption};
constexpr OptionSpec kNotNullOptions[] = {
    {"columns", OptionSpec::Shape::kList, "The columns that must have a value.", {}, true}, kOnFailOption};

}  // namespace

void AddFilter(Draft& draft, Relation& relation, const ExprPtr& condition) {
  for (const ExprPtr& conjunct : Conjuncts(condition)) {
    relation.node = draft.Add(std::make_shared<FilterActivity>(SelectOp{.condition = conjunct}), relation.node);
  }
}

void AddCheck(Draft& draft, Relation& relation, SelectOp check) {
  if (check.on_fail == OnFail::kDrop) return AddFilter(draft, relation, check.condition);
  relation.node = draft.Add(std::make_shared<FilterActivity>(std::move(check)), relation.node);
}

extern const Step kFilterStep{
    .name = "filter", .help = "Keeps the rows where a condition is true.", .bind = BindFilter, .keeps_columns = true};
extern const Step kCheckStep{.name = "check",
                             .help = "Requires a condition to be true.",
                             .options = kCheckOptions,
                             .bind = BindCheck,
                             .short_form = true,
                             .keeps_columns = true};
extern const Step kNotNullStep{.name = "not_null",
                               .help = "Requires columns to have a value.",
                               .options = kNotNullOptions,
                               .bind = BindNotNull,
                               .short_form = true,
                               .keeps_columns = true};

}  // namespace sluice
