// The steps unique and surrogate_key. Each works out something for every key and looks it up, so that the rows
// themselves stay in their order.

#include "common/activity/step.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

ExprPtr Number(int64_t value) { return MakeLiteral(Value::Integer(TypeKind::kBigint, value)); }

// Joins on the first columns of `right`, one for each key, and returns its last column, or the mark.
ExprPtr JoinOnKeys(Draft& draft, Relation& relation, const Layout& keys, const Relation& right, JoinRequest request) {
  const Relation apart = Apart(draft, relation, right);
  for (size_t place = 0; place < keys.size(); ++place) {
    request.keys.emplace_back(MakeColumn(keys[place]), MakeColumn(apart.columns[place]));
  }
  const ColumnId mark = AddJoin(draft, relation, apart, request).mark;
  return MakeColumn(mark != 0 ? draft.columns()[mark] : apart.columns.back());
}

void BindUnique(StepContext& context, Relation& relation, const Option& option) {
  Draft& draft = context.draft();
  const OnFail on_fail = OnFailOf(option);
  const Layout keys = context.Columns(relation, option.is_map() ? option.Get("columns") : option);
  Relation repeated = relation;
  const AggregateCall count = PrepareCall(draft, repeated, MakeAggregate("count", {}));
  AddAggregate(draft, repeated, keys, {count});
  AddFilter(draft, repeated, MakeCall(">", {MakeColumn(count.result), Number(1)}));
  const ExprPtr is_repeated =
      JoinOnKeys(draft, relation, keys, repeated, {.kind = JoinKind::kMark, .right_name = "the repeated keys"});
  const std::string names = Join(NamesOf(keys));
  AddCheck(
      draft, relation,
      {MakeCall("not", {is_repeated}), on_fail, names, Format("unique failed: another row has the same {}", names)});
}

// The keys and then the number of each row of `existing`, once.
Relation KnownKeys(StepContext& context, const Relation& relation, const Option& option) {
  const Option& name = option.Get("existing");
  Relation known = context.Dataset(name);
  Layout columns;
  for (const auto& key : context.Keys(relation, known, option.Get("key"), name.text)) columns.push_back(key.second);
  const ColumnRef number = context.Column(known, option.Get("as"), name.text);
  // A file without rows has only text columns.
  if (!number.type.is_integer() && !number.type.is(TypeKind::kText) &&
      !(number.type.is(TypeKind::kDecimal) && number.type.scale() == 0) && !number.type.is(TypeKind::kNull)) {
    option.Get("as").Fail("{} in {} is {}, not a whole number", Quoted(number.name), Quoted(name.text),
                          number.type.ToString());
  }
  Draft& draft = context.draft();
  columns.push_back(AddValue(draft, known, MakeCast(MakeColumn(number), TypeKind::kBigint), number.name));
  AddFilter(draft, known, MakeCall("is_not_null", {MakeColumn(columns.back())}));
  AddAggregate(draft, known, columns, {});
  return known;
}

// Numbers the different keys of `rows` from 1, in their order.
ExprPtr NumberKeys(Draft& draft, Relation& rows, const Layout& keys) {
  AddAggregate(draft, rows, keys, {});
  const ColumnRef& rank = draft.NewColumn("key number", TypeKind::kBigint);
  AddWindow(draft, rows, {.order = rows.order, .calls = {{.call = {.function = "row_number", .result = rank}}}});
  return MakeColumn(rank);
}

// Adds to `rows` the highest known number, or 0.
ExprPtr JoinHighest(Draft& draft, Relation& rows, Relation known) {
  const AggregateCall highest = PrepareCall(draft, known, MakeAggregate("max", {MakeColumn(known.columns.back())}));
  AddAggregate(draft, known, {}, {highest});
  return MakeCall("coalesce", {JoinOnKeys(draft, rows, {}, known, {.right_name = "the highest number"}), Number(0)});
}

void BindSurrogateKey(StepContext& context, Relation& relation, const Option& option) {
  Draft& draft = context.draft();
  const Option& name = option.Get("as");
  RequireNewName(relation.columns, name.AsText(), name.location, "drop it first, or choose another name");
  const Layout keys = context.Columns(relation, option.Get("key"));
  JoinRequest lookup{.kind = JoinKind::kLookup, .nulls_match = true};

  std::vector<ExprPtr> numbers;
  std::optional<Relation> known;
  if (const Option* existing = option.Find("existing")) {
    known = KnownKeys(context, relation, option);
    lookup.right_name = existing->text;
    numbers.push_back(JoinOnKeys(draft, relation, keys, *known, lookup));
  }
  Relation fresh = relation;
  if (known) AddFilter(draft, fresh, MakeCall("is_null", {numbers[0]}));
  ExprPtr number = NumberKeys(draft, fresh, keys);
  if (known) number = MakeCall("+", {JoinHighest(draft, fresh, *known), number});
  fresh.columns.push_back(AddValue(draft, fresh, number, "new " + name.text));

  lookup.right_name = "the new keys";
  numbers.push_back(JoinOnKeys(draft, relation, keys, fresh, lookup));
  const ExprPtr value = known ? MakeCall("coalesce", std::move(numbers)) : numbers[0];
  relation.columns.push_back(AddValue(draft, relation, value, name.text));
}

constexpr OptionSpec kUniqueOptions[] = {
    {"columns", OptionSpec::Shape::kList, "The key; one that holds a NULL repeats nothing.", {}, true}, kOnFailOption};
constexpr OptionSpec kSurrogateKeyOptions[] = {
    {"as", OptionSpec::Shape::kText, "The new column.", {}, true},
    {"key", OptionSpec::Shape::kList, "The columns that it stands for.", {}, true},
    {"existing", OptionSpec::Shape::kText, "A dataset with the keys that have a number already."}};

}  // namespace

extern const Step kUniqueStep{.name = "unique",
                              .help = "Requires a key not to repeat; every row of one that does fails.",
                              .options = kUniqueOptions,
                              .bind = BindUnique,
                              .short_form = true,
                              .keeps_columns = true};
extern const Step kSurrogateKeyStep{.name = "surrogate_key",
                                    .help = "Numbers each key; known keys keep their number.",
                                    .options = kSurrogateKeyOptions,
                                    .bind = BindSurrogateKey};

}  // namespace sluice
