// Computes one column from others in its row: the steps derive, cast and split.

#include "common/activity/step.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

class MapActivity : public Activity {
 public:
  MapActivity(ColumnRef column, ExprPtr value)
      : Activity("map", 1), column_(std::move(column)), value_(std::move(value)) {
    const ExprTraits traits = TraitsOf(*value_);
    Evaluates(*value_);
    makes_ = {column_.id};
    traits_.row_wise = true;
    traits_.injective = traits.injective;
    traits_.null_in_null_out = traits.null_in_null_out;
    row_cost_ = traits.cost;
  }

  ColumnSet ReadsFor(size_t input, const ColumnSet& wanted) const override {
    return Contains(wanted, column_.id) ? reads(input) : ColumnSet{};
  }
  ExprPtr expression() const override { return value_; }
  Estimate Estimated(const EstimateInput& input) const override {
    return {input.rows[0], Contains(input.wanted, column_.id) ? input.rows[0] * row_cost_ : 0};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    return std::make_shared<MapActivity>(map(column_), map(value_));
  }
  std::string Signature() const override { return SignatureOf(value_); }
  std::string Describe(const ColumnTable& /*columns*/) const override {
    const std::string sql = ToSql(*value_);
    return sql == column_.name ? sql : column_.name + " = " + sql;
  }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.Compute(inputs[0], {{{column_, value_}}});
  }

 private:
  ColumnRef column_;
  ExprPtr value_;
  double row_cost_ = 0;
};

// Sets the column that each item of a map names. One that fails stays unbound, and the others are still checked.
void SetEach(StepContext& context, Relation& relation, const Option& option,
             const std::function<ColumnRef(const Option&)>& make) {
  for (const Option& item : option.AsMap()) {
    ColumnRef column = UnboundColumn(item.key);
    context.Attempt(item.location, [&] {
      if (item.key.empty()) throw Mistake(item.key_location, "a column needs a name");
      column = make(item);
    });
    if (!column.name.empty()) SetColumn(relation, std::move(column));
  }
}

void BindDerive(StepContext& context, Relation& relation, const Option& option) {
  SetEach(context, relation, option, [&](const Option& item) {
    const ExprPtr value = context.BindValue(item, context.WindowScopeOf(relation));
    return AddValue(context.draft(), relation, value, item.key);
  });
}

constexpr OptionSpec kConversionOptions[] = {
    {"type", OptionSpec::Shape::kText, "The new type.", {}, true},
    {"format", OptionSpec::Shape::kText, "A strptime pattern, for dates and times."}};

ExprPtr Converted(const ColumnRef& column, const Option& conversion) {
  if (conversion.is_map()) conversion.CheckKeys({kConversionOptions});
  const Option& name = conversion.is_map() ? conversion.Get("type") : conversion;
  const Type type = ParseType(name.AsText(), name.location);
  const Option* format = conversion.Find("format");
  if (format == nullptr || column.type == type) return MakeCast(MakeColumn(column), type);
  // 20240131 is inferred to be a number, which loses nothing of its spelling.
  const ExprPtr text = column.type.is_integer() ? MakeCast(MakeColumn(column), TypeKind::kText) : MakeColumn(column);
  return MakeCast(text, type, format->AsText());
}

void BindCast(StepContext& context, Relation& relation, const Option& option) {
  SetEach(context, relation, option, [&](const Option& item) {
    const ColumnRef column = relation.columns[context.FindKey(relation, item)];
    return AddValue(context.draft(), relation, Converted(column, item), column.name);
  });
}

void BindSplit(StepContext& context, Relation& relation, const Option& option) {
  const Option& separator = option.Get("separator");
  if (separator.AsText().empty()) separator.Fail("the separator is empty; write it in quotes, as in separator: \",\"");
  const ColumnRef column = context.Column(relation, option.Get("column"));
  const ExprPtr text = MakeCast(MakeColumn(column), TypeKind::kText);
  const ColumnRef parts =
      AddValue(context.draft(), relation, MakeCall("string_split", {text, MakeLiteral(Value::OfText(separator.text))}));
  Layout made;
  for (const Option& name : option.Get("into").AsList()) {
    RequireNewName(made, name.AsText(), name.location, "give each part its own name");
    const ExprPtr number = MakeLiteral(Value::Integer(TypeKind::kBigint, made.size() + 1));
    made.push_back(
        AddValue(context.draft(), relation, MakeCall("list_extract", {MakeColumn(parts), number}), name.text));
  }
  if (made.empty()) option.Get("into").Fail("'into' needs at least one name");
  for (ColumnRef& part : made) SetColumn(relation, std::move(part));
}

constexpr OptionSpec kSplitOptions[] = {
    {"column", OptionSpec::Shape::kText, "The text column.", {}, true},
    {"separator", OptionSpec::Shape::kText, "The text between two parts.", {}, true},
    {"into", OptionSpec::Shape::kList, "Names for the first parts; one that is missing is NULL.", {}, true}};

}  // namespace

ColumnRef AddValue(Draft& draft, Relation& relation, const ExprPtr& value, const std::string& name) {
  if (value->kind == Expr::Kind::kColumn) {
    return {value->column, name.empty() ? value->name : name, value->type};
  }
  const ColumnRef& column = draft.NewColumn(name.empty() ? ToSql(*value) : name, value->type);
  relation.node = draft.Add(std::make_shared<MapActivity>(column, value), relation.node);
  return column;
}

extern const Step kDeriveStep{.name = "derive", .help = "Adds columns, or replaces them in place.", .bind = BindDerive};
extern const Step kCastStep{
    .name = "cast", .help = "Converts columns to other types.", .bind = BindCast, .keeps_columns = true};
extern const Step kSplitStep{
    .name = "split", .help = "Cuts a text column into several.", .options = kSplitOptions, .bind = BindSplit};

}  // namespace sluice
