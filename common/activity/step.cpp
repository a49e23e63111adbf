#include "common/activity/step.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <set>

#include "common/base/strings.h"
#include "common/expr/tokens.h"

namespace sluice {
namespace {

bool MayHaveAnyColumn(const Layout& columns) {
  return std::ranges::any_of(columns, [](const ColumnRef& column) { return column.id == 0 && column.name.empty(); });
}

namespace {

std::string HintForColumn(const std::string& typed, std::span<const std::string> names) {
  const size_t mark = typed.find_first_of(".(=*");
  if (mark != std::string::npos && typed[mark] == '=') return "; keys are a list of names, or a map {left: right}";
  const bool is_field = mark != std::string::npos && FindName(names, Trim(typed.substr(0, mark)));
  if (is_field || absl::StrContainsIgnoreCase(typed, " as ")) {
    return "; only a name can stand here, so derive or rename the column first";
  }
  return absl::StrContains(typed, ',') ? Format("; a list needs brackets: [{}]", typed) : DidYouMean(typed, names);
}

}  // namespace

size_t FindColumn(const Layout& columns, const std::string& name, Location location, std::string_view owner) {
  auto found = std::ranges::find(columns, name, &ColumnRef::name);
  if (found == columns.end()) {
    const std::vector<std::string> names = NamesOf(columns);
    const std::optional<size_t> place = FindName(names, name);
    if (!place && MayHaveAnyColumn(columns)) throw FollowingMistake();
    if (!place) {
      throw Mistake(location, Format("unknown column {}{}{}", Quoted(name), owner.empty() ? "" : " in " + Quoted(owner),
                                     HintForColumn(name, names)));
    }
    found = columns.begin() + static_cast<ptrdiff_t>(*place);
  }
  if (found->id == 0) throw FollowingMistake();
  return static_cast<size_t>(found - columns.begin());
}

// The column whose whole name the text is, such as Unit Price once YAML has taken its quotes.
ExprPtr ColumnNamed(const std::string& text, const Scope& scope) {
  for (const ColumnRef& column : scope.tables[0].columns) {
    if (column.name == text) return MakeColumn(column);
  }
  return nullptr;
}

std::string HowToWriteText(const Option& option) {
  return Format("YAML takes the outer quotes, so write \"{}\" for text", SqlString(option.text));
}

// Whether a value in single quotes is text that would pass for SQL: '007', '2024-01-31', or a column's name.
bool LooksLikeText(const Option& option, const Scope& scope) {
  const std::string& text = option.text;
  if (option.quote != '\'' || text.empty()) return false;
  // Programs that write YAML put these in quotes because they would otherwise be no strings.
  bool word = false;
  double number = 0;
  if (absl::SimpleAtob(text, &word) || EqualsIgnoreCase(text, "on") || EqualsIgnoreCase(text, "off")) return false;
  if (absl::SimpleAtod(text, &number)) return text[0] == '+' || (text[0] == '0' && absl::ascii_isdigit(text[1]));
  return ColumnNamed(text, scope) != nullptr || text.find_first_not_of("0123456789-/.") == std::string::npos;
}

ExprPtr BindOption(const Option& option, const Scope& scope, ExprPtr (*bind)(const Syntax&, const Scope&)) {
  if (!option.is_scalar()) {
    option.Fail("an expression is one value, but YAML reads this as a {}; put it in double quotes",
                option.is_list() ? "list" : "map");
  }
  const bool quoted_name = option.quote == '"' && ColumnNamed(option.text, scope) != nullptr;
  try {
    return bind(*ParseExpression(quoted_name ? SqlName(option.text) : option.text, option.location), scope);
  } catch (const Mistake& mistake) {
    const bool may_be_text = option.quote != 0 && option.text.find_first_of("'(=<>") == std::string::npos;
    if (!may_be_text) throw;
    throw Mistake(mistake.location(), Format("{} ({})", mistake.what(), HowToWriteText(option)));
  }
}

}  // namespace

size_t StepContext::Find(const Relation& relation, const Option& name, std::string_view owner) const {
  return FindColumn(relation.columns, name.AsText(), name.location, owner);
}

size_t StepContext::FindKey(const Relation& relation, const Option& item) const {
  return FindColumn(relation.columns, item.key, item.key_location, {});
}

const ColumnRef& StepContext::Column(const Relation& relation, const Option& name, std::string_view owner) const {
  return relation.columns[Find(relation, name, owner)];
}

Layout StepContext::Columns(const Relation& relation, const Option& names, std::string_view owner) {
  if (names.is_map() || names.AsList().empty()) names.Fail("this takes a list of one or more columns, such as [a, b]");
  Layout columns;
  std::set<size_t> places;
  ForEach(names.AsList(), [&](const Option& name) {
    const size_t place = Find(relation, name, owner);
    if (!places.insert(place).second) name.Fail("{} is listed twice", Quoted(name.text));
    columns.push_back(relation.columns[place]);
  });
  return columns;
}

std::vector<std::pair<ColumnRef, ColumnRef>> StepContext::Keys(const Relation& left, const Relation& right,
                                                               const Option& keys, std::string_view right_name) {
  const std::span<const Option> items = keys.is_map() ? keys.AsMap() : keys.AsList();
  if (items.empty()) keys.Fail("this needs at least one key column");
  std::vector<std::pair<ColumnRef, ColumnRef>> pairs;
  const auto add = [&](size_t place, const Option& right_column) {
    const auto& [own, other] = pairs.emplace_back(left.columns[place], Column(right, right_column, right_name));
    InCommonType(MakeColumn(own), MakeColumn(other), "the key " + Quoted(own.name));
  };
  ForEach(items, [&](const Option& item) {
    if (!keys.is_map() && !item.is_map()) return add(Find(left, item), item);
    for (const Option& pair : keys.is_map() ? std::span(&item, 1) : item.AsMap()) add(FindKey(left, pair), pair);
  });
  return pairs;
}

ExprPtr StepContext::BindValue(const Option& expression, const Scope& scope) const {
  if (LooksLikeText(expression, scope)) {
    expression.Fail("{} may be meant as text or as SQL: {}, or else leave the quotes out", Quoted(expression.text),
                    HowToWriteText(expression));
  }
  return BindOption(expression, scope, Bind);
}

ExprPtr StepContext::BindTest(const Option& condition, const Scope& scope) const {
  return BindOption(condition, scope, BindCondition);
}

Scope StepContext::ScopeOf(const Relation& relation, std::function<ExprPtr(const Syntax&)> intercept) const {
  Scope scope{{{.columns = relation.columns}}, now_microseconds(), std::move(intercept)};
  if (IsBound(relation)) return scope;
  std::erase_if(scope.tables[0].columns, [](const ColumnRef& column) { return column.id == 0; });
  scope.intercept = [columns = relation.columns, inner = std::move(scope.intercept)](const Syntax& syntax) {
    if (syntax.kind == Syntax::Kind::kName) {
      const std::optional<size_t> place = FindName(NamesOf(columns), syntax.path[0]);
      if (place ? columns[*place].id == 0 : MayHaveAnyColumn(columns)) throw FollowingMistake();
    }
    return inner ? inner(syntax) : nullptr;
  };
  return scope;
}

Scope StepContext::WindowScopeOf(Relation& relation) {
  return ScopeOf(relation, [this, &relation](const Syntax& syntax) {
    return syntax.window ? MakeColumn(AddWindowCall(draft(), relation, syntax, ScopeOf(relation))) : nullptr;
  });
}

Order StepContext::SortKeys(Relation& relation, const Option& keys) {
  if (keys.is_map() || keys.AsList().empty()) keys.Fail("this takes a list of one or more keys, such as [a desc, b]");
  const Scope scope = ScopeOf(relation);
  Order order;
  ForEach(keys.AsList(), [&](const Option& item) {
    if (const ExprPtr column = ColumnNamed(item.AsText(), scope)) return order.push_back({.column = column->column});
    const SortSyntax key = ParseSortKey(item.text, item.location);
    const ExprPtr value = Bind(*key.value, scope);
    if (value->kind == Expr::Kind::kLiteral) item.Fail("a constant gives no order; name a column");
    order.push_back({AddValue(draft(), relation, value).id, key.descending, key.nulls_first});
  });
  return order;
}

void StepContext::ForEach(std::span<const Option> items, const std::function<void(const Option&)>& part) {
  bool bound = true;
  for (const Option& item : items) bound &= Attempt(item.location, [&] { part(item); });
  if (!bound) throw FollowingMistake();
}

ColumnRef UnboundColumn(std::string name) { return {.name = std::move(name), .type = TypeKind::kText}; }

Relation UnboundRelation() { return {.columns = {UnboundColumn("")}}; }

bool IsBound(const Relation& relation) {
  return std::ranges::find(relation.columns, 0U, &ColumnRef::id) == relation.columns.end();
}

void RequireBound(const Relation& relation) {
  if (!IsBound(relation)) throw FollowingMistake();
}

std::vector<std::string> NamesOf(const Layout& columns) {
  std::vector<std::string> names;
  for (const ColumnRef& column : columns) names.push_back(column.name);
  return names;
}

void SetColumn(Relation& relation, ColumnRef column) {
  if (const std::optional<size_t> place = FindName(NamesOf(relation.columns), column.name)) {
    relation.columns[*place] = std::move(column);
  } else {
    relation.columns.push_back(std::move(column));
  }
}

void RequireNewName(const Layout& columns, const std::string& name, Location location, std::string_view advice) {
  if (name.empty()) throw Mistake(location, "a column needs a name");
  for (const ColumnRef& column : columns) {
    if (EqualsIgnoreCase(column.name, name)) {
      throw Mistake(location, Format("there is a column {} already; {}", Quoted(column.name), advice));
    }
  }
}

OnFail OnFailOf(const Option& options) {
  const Option* choice = options.Find(kOnFailOption.name);
  return choice == nullptr ? OnFail::kReject : static_cast<OnFail>(choice->AsChoice(kOnFailOption.choices));
}

}  // namespace sluice
