// Pairs the rows of two inputs: the steps join, lookup and foreign_key.

#include <algorithm>

#include "common/activity/step.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr double kBuildRowCost = 20;
constexpr double kProbeRowCost = 5;
constexpr double kCopyByteCost = 0.1;

// In the order of JoinKind.
constexpr std::string_view kKindNames[] = {"inner", "left", "right", "full", "semi", "anti", "mark", "lookup"};

bool PassesRight(JoinKind kind) {
  return kind != JoinKind::kSemi && kind != JoinKind::kAnti && kind != JoinKind::kMark;
}

// Whether a left row can stand more than once, or a row without one.
bool Multiplies(JoinKind kind) { return PassesRight(kind) && kind != JoinKind::kLookup; }

std::array<InputTraits, 2> InputTraitsOf(JoinKind kind) {
  constexpr InputTraits kMatched{.takes_filter = true, .takes_map = true, .drops_rows = true, .repeats_rows = true};
  constexpr InputTraits kPreserved{.takes_filter = true, .takes_map = true, .repeats_rows = true};
  constexpr InputTraits kOptional{.takes_map = true, .drops_rows = true, .repeats_rows = true, .padded = true};
  constexpr InputTraits kBothWays{.takes_map = true, .repeats_rows = true, .padded = true};
  constexpr InputTraits kKept{.takes_filter = true, .takes_map = true};
  constexpr InputTraits kSifted{.takes_filter = true, .takes_map = true, .drops_rows = true};
  constexpr InputTraits kConsulted{.drops_rows = true};
  constexpr InputTraits kLookedUp{
      .takes_map = true, .drops_rows = true, .repeats_rows = true, .padded = true, .checked = true};
  constexpr std::array<InputTraits, 2> kByKind[] = {
      {kMatched, kMatched},  {kPreserved, kOptional}, {kOptional, kPreserved}, {kBothWays, kBothWays},
      {kSifted, kConsulted}, {kSifted, kConsulted},   {kKept, kConsulted},     {kKept, kLookedUp}};
  return kByKind[static_cast<size_t>(kind)];
}

class JoinActivity : public Activity {
 public:
  explicit JoinActivity(JoinSpec join) : Activity("join", 2), join_(std::move(join)) {
    if (join_.residual != nullptr) Evaluates(*join_.residual);
    reads_[1] = Union(SetOf(join_.right_keys), Difference(reads_[0], join_.left_reads));
    reads_[0] = Union(SetOf(join_.left_keys), join_.left_reads);
    makes_ = SetOf({join_.mark});
    traits_.inputs = InputTraitsOf(join_.kind);
    traits_.drops_rows = traits_.inputs[0].drops_rows;
    traits_.repeats_rows = traits_.inputs[0].repeats_rows;
    for (size_t key = 0; key < join_.left_keys.size(); ++key) {
      links_.push_back({.inputs = {join_.left_keys[key], join_.right_keys[key]}});
    }
  }

  const JoinSpec& spec() const { return join_; }

  bool Passes(size_t input, ColumnId /*column*/) const override { return input == 0 || PassesRight(join_.kind); }
  std::span<const ColumnLink> links() const override { return links_; }
  Estimate Estimated(const EstimateInput& input) const override {
    // The optimiser estimates the rows of a join itself, from the share of pairs that match.
    const double rows = input.rows_out.value_or(input.rows[0]);
    const double pairs = links_.empty() ? input.rows[0] * input.rows[1] : input.rows[0];
    return {rows, input.rows[1] * kBuildRowCost + pairs * kProbeRowCost +
                      rows * input.columns.RowBytes(input.wanted) * kCopyByteCost};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    return MakeJoin({join_.kind, map(join_.left_keys), map(join_.right_keys), join_.nulls_match, map(join_.residual),
                     SetOf(map(join_.left_reads)), map(join_.mark), join_.right_name});
  }
  std::string Signature() const override {
    return Format("{}{}", static_cast<int>(join_.kind), join_.nulls_match) + SignatureOf(join_.left_keys) +
           SignatureOf(join_.right_keys) + SignatureOf(join_.residual);
  }
  std::string Describe(const ColumnTable& columns) const override {
    std::vector<std::string> conditions;
    for (const ColumnLink& link : links_) {
      const std::string& left = columns[link.inputs[0]].name;
      const std::string& right = columns[link.inputs[1]].name;
      conditions.push_back(left == right ? left : Format("{} = {}", left, right));
    }
    if (join_.residual != nullptr) conditions.push_back(ToSql(*join_.residual));
    return Format("{} with {}{}{}", kKindNames[static_cast<size_t>(join_.kind)], join_.right_name,
                  conditions.empty() ? "" : " on ", Join(conditions));
  }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.JoinWith(inputs[0], inputs[1], join_);
  }

 private:
  JoinSpec join_;
  std::vector<ColumnLink> links_;
};

// What `with` and `on` say.
struct Pairing {
  Relation right;
  std::vector<std::pair<ColumnRef, ColumnRef>> keys;
  JoinRequest request;
};

Pairing BindPairing(StepContext& context, const Relation& left, const Option& option, JoinKind kind) {
  const Option& with = option.Get("with");
  Pairing pairing{.right = Apart(context.draft(), left, context.Dataset(with))};
  pairing.keys = context.Keys(left, pairing.right, option.Get("on"), with.text);
  pairing.request = {.kind = kind, .right_name = with.text};
  for (const auto& [own, other] : pairing.keys) pairing.request.keys.emplace_back(MakeColumn(own), MakeColumn(other));
  return pairing;
}

// Appends columns of the other dataset, whose names must all be new.
void AppendColumns(Relation& relation, const Layout& added, const Option& with) {
  const std::vector<std::string> names = NamesOf(relation.columns);
  std::vector<std::string> clashes;
  for (const ColumnRef& column : added) {
    if (!column.name.empty() && FindName(names, column.name)) clashes.push_back(Quoted(column.name));
    relation.columns.push_back(column);
  }
  if (!clashes.empty()) {
    with.Fail("both this dataset and {} have {}; rename or drop {} in one of them first", Quoted(with.text),
              Join(clashes), clashes.size() == 1 ? "it" : "them");
  }
}

// The one column that stands for a key of one name.
ExprPtr MergedKey(JoinKind kind, const ColumnRef& left, const ColumnRef& right) {
  if (kind == JoinKind::kFull) return MakeCall("coalesce", {MakeColumn(left), MakeColumn(right)});
  return MakeColumn(kind == JoinKind::kRight ? right : left);
}

constexpr std::string_view kHowChoices = "inner|left|right|full|semi|anti";

void BindJoin(StepContext& context, Relation& relation, const Option& option) {
  JoinKind kind = JoinKind::kInner;
  const Option* how = option.Find("how");
  const bool how_bound = how == nullptr || context.Attempt(how->location, [&] {
    kind = static_cast<JoinKind>(how->AsChoice(kHowChoices));
  });
  const Pairing pairing = BindPairing(context, relation, option, kind);
  if (!how_bound) throw FollowingMistake();
  AddJoin(context.draft(), relation, pairing.right, pairing.request);
  if (!PassesRight(kind)) return;

  Layout added = pairing.right.columns;
  for (const auto& [left, right] : pairing.keys) {
    if (!EqualsIgnoreCase(left.name, right.name)) continue;
    std::erase_if(added, [&name = right.name](const ColumnRef& column) { return column.name == name; });
    SetColumn(relation, AddValue(context.draft(), relation, MergedKey(kind, left, right), left.name));
  }
  AppendColumns(relation, added, option.Get("with"));
}

void BindLookup(StepContext& context, Relation& relation, const Option& option) {
  const Option& with = option.Get("with");
  const Pairing pairing = BindPairing(context, relation, option, JoinKind::kLookup);
  Layout added = pairing.right.columns;
  if (const Option* columns = option.Find("columns")) {
    added = context.Columns(pairing.right, *columns, with.text);
  } else {
    for (const auto& key : pairing.keys) {
      std::erase_if(added, [&](const ColumnRef& column) { return column.name == key.second.name; });
    }
  }
  AddJoin(context.draft(), relation, pairing.right, pairing.request);
  AppendColumns(relation, added, with);
}

void BindForeignKey(StepContext& context, Relation& relation, const Option& option) {
  const OnFail on_fail = OnFailOf(option);
  const Pairing pairing = BindPairing(context, relation, option, JoinKind::kMark);
  const JoinSpec join = AddJoin(context.draft(), relation, pairing.right, pairing.request);
  std::vector<ExprPtr> reasons_to_pass{MakeColumn(context.draft().columns()[join.mark])};
  std::vector<std::string> names;
  for (const auto& [left, right] : pairing.keys) {
    reasons_to_pass.push_back(MakeCall("is_null", {MakeColumn(left)}));
    names.push_back(left.name);
  }
  AddCheck(context.draft(), relation,
           {MakeCall("or", std::move(reasons_to_pass)), on_fail, Join(names),
            Format("foreign_key failed: {} has no row with this {}", join.right_name, Join(names))});
}

constexpr OptionSpec kJoinOptions[] = {
    kWithOption, kOnOption, {"how", OptionSpec::Shape::kChoice, "The kind of join; inner by default.", kHowChoices}};
constexpr OptionSpec kLookupOptions[] = {
    kWithOption, kOnOption, {"columns", OptionSpec::Shape::kList, "The columns to add; by default all but the keys."}};
constexpr OptionSpec kForeignKeyOptions[] = {kWithOption, kOnOption, kOnFailOption};

}  // namespace

ActivityPtr MakeJoin(JoinSpec join) { return std::make_shared<JoinActivity>(std::move(join)); }

const JoinSpec* AsJoin(const Activity& activity) {
  const auto* join = dynamic_cast<const JoinActivity*>(&activity);
  return join == nullptr ? nullptr : &join->spec();
}

std::pair<ExprPtr, ExprPtr> InCommonType(const ExprPtr& left, const ExprPtr& right, std::string_view what) {
  const std::optional<Type> type = CommonType(left->type, right->type);
  if (!type) {
    Throw(ErrorKind::kUsage, "{} is {} on one side and {} on the other; declare or cast one of them to match", what,
          left->type.ToString(), right->type.ToString());
  }
  return {MakeCast(left, *type), MakeCast(right, *type)};
}

JoinSpec AddJoin(Draft& draft, Relation& relation, Relation right, const JoinRequest& request) {
  JoinSpec join{.kind = request.kind,
                .nulls_match = request.nulls_match,
                .residual = request.residual,
                .right_name = request.right_name};
  for (const auto& key : request.keys) {
    const auto [own, other] = InCommonType(key.first, key.second, "the key " + ToSql(*key.first));
    join.left_keys.push_back(AddValue(draft, relation, own).id);
    join.right_keys.push_back(AddValue(draft, right, other).id);
  }
  if (join.residual != nullptr)
    join.left_reads = Intersection(ColumnsOf(*join.residual), draft.OutputOf(relation.node));
  if (join.kind == JoinKind::kMark) join.mark = draft.NewColumn("found in " + join.right_name, TypeKind::kBool).id;
  relation.node = draft.Add(MakeJoin(join), relation.node, right.node);
  if (Multiplies(join.kind)) relation.order = Then(relation.order, right.order);
  if (relation.promise == Promise::kSourceOrder && join.kind != JoinKind::kLookup && join.kind != JoinKind::kMark) {
    relation.promise = Promise::kNone;
  }
  return join;
}

extern const Step kJoinStep{
    .name = "join", .help = "Pairs rows with those of another dataset.", .options = kJoinOptions, .bind = BindJoin};
extern const Step kLookupStep{.name = "lookup",
                              .help = "Adds columns from the one row of another dataset that has the key.",
                              .options = kLookupOptions,
                              .bind = BindLookup};
extern const Step kForeignKeyStep{.name = "foreign_key",
                                  .help = "Requires a key that is not NULL to exist in another dataset.",
                                  .options = kForeignKeyOptions,
                                  .bind = BindForeignKey,
                                  .keeps_columns = true};

}  // namespace sluice
