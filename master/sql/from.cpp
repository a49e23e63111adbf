#include "master/sql/from.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/expr/coercion.h"
#include "master/sql/subqueries.h"

namespace sluice::sql {
namespace {

bool IsFunction(const TableSyntax& table, std::string_view name) {
  return table.kind == TableSyntax::Kind::kFunction && table.path[0] == name;
}

// The name that a table goes by. A file's is its own, without folder and extension.
std::string NameOf(const TableSyntax& table) {
  if (!table.alias.empty() || table.path.empty()) return table.alias;
  if (!IsFunction(table, "")) return table.path.back();
  const std::string& path = table.arguments[0]->literal.text;
  const std::string file = path.substr(path.rfind('/') + 1);
  return file.substr(0, file.find('.'));
}

StarColumn* FindStarColumn(std::vector<StarColumn>& star, const Name& name) {
  StarColumn* found = nullptr;
  for (StarColumn& column : star) {
    if (!EqualsIgnoreCase(column.name, name.text)) continue;
    if (found != nullptr) {
      throw Mistake(name.location, Format("{} could be more than one column; join with ON", Quoted(name.text)));
    }
    found = &column;
  }
  return found;
}

// Recomputes what each part holds, after a table in it has gained columns.
void Refresh(const Draft& draft, JoinTree& tree) {
  if (tree.inputs.empty()) {
    tree.columns = draft.OutputOf(tree.relation.node);
    return;
  }
  for (JoinTree& input : tree.inputs) Refresh(draft, input);
  tree = Joined(tree.kind, std::move(tree.inputs[0]), std::move(tree.inputs[1]), tree.conditions);
}

class FromBinder {
 public:
  FromBinder(QueryBinder& binder, const Correlation* outer) : binder_(binder), draft_(binder.draft()), outer_(outer) {}

  // `start` is joined first, so that every table of a run of joins can name its columns.
  From BindJoins(const TableSyntax& table, From start) {
    if (table.kind != TableSyntax::Kind::kJoin) return Attach(std::move(start), table, {.location = table.location});
    return Attach(BindJoins(*table.left, std::move(start)), *table.right, table);
  }

 private:
  ExprPtr Resolve(const From& from, const Syntax& name) const {
    ExprPtr value = from.Find(name);
    if (value != nullptr || outer_ == nullptr) return value;
    value = outer_->Find(name);
    if (value != nullptr && !(from.tree && Includes(from.tree->columns, ColumnsOf(*value)))) {
      Refuse(name.location, "a column of an outer query inside a nested join", "name it in WHERE");
    }
    return value;
  }

  Scope ScopeOf(const From& from) const {
    Scope scope = from.tables;
    scope.now_microseconds = binder_.variables().now_microseconds();
    scope.intercept = [this, &from](const Syntax& syntax) {
      return syntax.kind == Syntax::Kind::kName ? Resolve(from, syntax) : binder_.variables().TryBind(syntax);
    };
    return scope;
  }

  From Attach(From left, const TableSyntax& table, const TableSyntax& join) {
    const bool pads_left = join.join == JoinKind::kRight || join.join == JoinKind::kFull;
    if (pads_left && outer_ != nullptr && outer_->domain &&
        Includes(left.tree->columns, SetOf(IdsOf(outer_->domain->columns)))) {
      Refuse(join.location, "a RIGHT or FULL join in a subquery that depends on the outer row in this way");
    }
    Conditions conditions;
    From right;
    if (table.kind == TableSyntax::Kind::kJoin) {
      right = BindJoins(table, {});
    } else if (IsFunction(table, "unnest")) {
      if (join.join != JoinKind::kInner) Refuse(join.location, "an outer, semi or anti join with unnest");
      right = NamesFor(table, {Unnest(table, left)});
    } else {
      const Relation relation = BindTable(table, left, conditions);
      if (pads_left && !conditions.empty()) Refuse(join.location, "a RIGHT or FULL join with a lateral subquery");
      right = NamesFor(table, relation.columns);
      right.tree = TableTree(draft_, relation, NameOf(table).empty() ? "a subquery" : NameOf(table));
    }
    if (!left.tree) return right;
    return JoinSides(std::move(left), std::move(right), join, std::move(conditions));
  }

  static From NamesFor(const TableSyntax& table, Layout columns) {
    NameColumns(columns, table.column_aliases);
    From names;
    for (const ColumnRef& column : columns) names.star.push_back({column.name, MakeColumn(column)});
    names.tables.tables.push_back({NameOf(table), std::move(columns)});
    return names;
  }

  Relation BindTable(const TableSyntax& table, From& left, Conditions& conditions) {
    binder_.SetClause("from", table.location);
    if (table.kind == TableSyntax::Kind::kValues) return Values(table);
    if (IsFunction(table, "range") || IsFunction(table, "generate_series")) return Numbers(table);
    if (table.kind != TableSyntax::Kind::kQuery) return binder_.Table(table);
    const BoundQuery bound = binder_.BindSubquery(
        *table.query,
        {.resolve = [&](const Syntax& name) { return Resolve(left, name); },
         .rows_with = [&](const ColumnSet& columns) { return Collapse(draft_, SmallestPart(*left.tree, columns)); }});
    binder_.MarkInUse(bound.relation);
    conditions = bound.JoinConditions();
    return bound.relation;
  }

  // One list of structs, taken apart.
  Relation Values(const TableSyntax& table) {
    const Scope scope = binder_.variables().ConstantScope();
    std::vector<std::vector<ExprPtr>> rows(table.rows.size());
    std::vector<ExprPtr> names;
    for (size_t place = 0; place < table.rows[0].size(); ++place) {
      std::vector<ExprPtr> values;
      for (const auto& row : table.rows) values.push_back(Bind(*row[place], scope));
      expr::Unify(values, "put in one column of VALUES");
      names.push_back(MakeLiteral(Value::OfText(Format("col{}", place))));
      for (size_t row = 0; row < rows.size(); ++row) rows[row].insert(rows[row].end(), {names.back(), values[row]});
    }
    std::vector<ExprPtr> structs;
    for (std::vector<ExprPtr>& row : rows) structs.push_back(MakeCall("named_struct", std::move(row)));
    Relation relation = binder_.Series(1);
    const ColumnRef list = AddValue(draft_, relation, MakeCall("list_value", std::move(structs)), "values");
    const ExprPtr row = MakeColumn(AddUnnest(draft_, relation, list));
    relation.columns.clear();
    for (const ExprPtr& name : names) {
      relation.columns.push_back(
          AddValue(draft_, relation, MakeCall("struct_extract", {row, name}), name->literal.text));
    }
    return relation;
  }

  // range leaves out the end, and generate_series gives it.
  Relation Numbers(const TableSyntax& table) {
    const std::string& name = table.path[0];
    std::vector<Int128> bounds;
    for (const SyntaxPtr& argument : table.arguments) {
      const Value value = binder_.variables().Constant(*argument);
      if (value.is_null || !(value.type.is_integer() || value.type.is(TypeKind::kText))) {
        Refuse(argument->location, Format("{} of anything but whole numbers", name));
      }
      bounds.push_back(binder_.variables().Constant(*argument, TypeKind::kBigint).integer);
    }
    if (bounds.size() == 1) bounds.insert(bounds.begin(), 0);
    if (bounds.size() == 2) bounds.push_back(1);
    if (bounds.size() != 3 || bounds[2] == 0 || !table.options.empty()) {
      throw Mistake(table.location, Format("{} takes an end, or a start, an end and a step that is not 0", name));
    }
    const Int128 direction = bounds[2] > 0 ? 1 : -1;
    const Int128 distance = (bounds[1] - bounds[0]) * direction - (name == "range" ? 1 : 0);
    if (distance >= INT64_MAX) throw Mistake(table.location, "this range is wider than a bigint");
    Relation relation = binder_.Series(distance < 0 ? 0 : static_cast<int64_t>(distance / (bounds[2] * direction) + 1));
    ExprPtr value = MakeColumn(relation.columns[0]);
    if (bounds[2] != 1) value = MakeCall("*", {value, BigintLiteral(static_cast<int64_t>(bounds[2]))});
    if (bounds[0] != 0) value = MakeCall("+", {value, BigintLiteral(static_cast<int64_t>(bounds[0]))});
    relation.columns[0] = AddValue(draft_, relation, value, name);
    return relation;
  }

  // Repeats the rows of the table that has the list.
  ColumnRef Unnest(const TableSyntax& table, From& left) {
    binder_.SetClause("unnest", table.location);
    if (table.arguments.size() != 1 || !table.options.empty()) throw Mistake(table.location, "unnest takes one list");
    const ExprPtr list = Bind(*table.arguments[0], ScopeOf(left));
    if (!left.tree) left.tree = TableTree(draft_, binder_.Series(1), "unnest");
    Relation& relation = Collapse(draft_, SmallestPart(*left.tree, ColumnsOf(*list)));
    ColumnRef element = AddUnnest(draft_, relation, AddValue(draft_, relation, list));
    Refresh(draft_, *left.tree);
    element.name = "unnest";
    return element;
  }

  // USING and NATURAL: each shared name stays where the left side has it.
  static void MergeColumns(From& left, From& right, const TableSyntax& join, Conditions& conditions) {
    std::vector<Name> names = join.shared_columns;
    for (size_t place = 0; join.natural && place < left.star.size(); ++place) {
      const Name name{left.star[place].name, join.location};
      if (FindStarColumn(right.star, name) != nullptr) names.push_back(name);
    }
    if (join.natural && names.empty()) throw Mistake(join.location, "the two sides have no column of the same name");
    for (const Name& name : names) {
      StarColumn* own = FindStarColumn(left.star, name);
      const StarColumn* other = FindStarColumn(right.star, name);
      if (own == nullptr || other == nullptr) {
        throw Mistake(name.location, Format("the {} side of the join has no column {}",
                                            own == nullptr ? "left" : "right", Quoted(name.text)));
      }
      conditions.push_back(MakeCall("=", {own->value, other->value}));
      if (join.join == JoinKind::kRight) own->value = other->value;
      if (join.join == JoinKind::kFull) own->value = MakeCall("coalesce", {own->value, other->value});
      left.merged.push_back(name.text);
      right.star.erase(right.star.begin() + (other - right.star.data()));
    }
  }

  static void AddNames(From& from, const From& more, Location location) {
    for (const ScopeTable& table : more.tables.tables) {
      const auto has_name = [&](const ScopeTable& other) { return EqualsIgnoreCase(other.name, table.name); };
      if (!table.name.empty() && !table.name.starts_with("read_") &&
          std::ranges::any_of(from.tables.tables, has_name)) {
        throw Mistake(location, Format("two tables are called {}; name one of them with AS", Quoted(table.name)));
      }
      from.tables.tables.push_back(table);
    }
    from.star.insert(from.star.end(), more.star.begin(), more.star.end());
    from.merged.insert(from.merged.end(), more.merged.begin(), more.merged.end());
  }

  // Computes a condition with a subquery on the rows of one tree.
  ExprPtr BindOnRows(From& from, const Syntax& condition) {
    Relation& relation = Collapse(draft_, *from.tree);
    Scope scope = ScopeOf(from);
    const SubqueryHost host{binder_, relation, scope, [&](const Syntax& name) { return Resolve(from, name); }};
    scope.intercept = [&host, plain = scope.intercept](const Syntax& syntax) {
      return syntax.kind == Syntax::Kind::kSubquery ? AddSubqueryValue(host, syntax) : plain(syntax);
    };
    ExprPtr bound = BindCondition(condition, scope);
    Refresh(draft_, *from.tree);
    binder_.MarkInUse(relation);
    return bound;
  }

  ExprPtr BindOnOneSide(From& left, From& right, const Syntax& condition) {
    const auto is_of = [&](const From& side) {
      return AnyNode(condition,
                     [&](const Syntax& node) { return node.kind == Syntax::Kind::kName && side.Find(node); });
    };
    if (is_of(left) && is_of(right)) Refuse(condition.location, "a subquery over both sides of an outer join");
    return BindOnRows(is_of(left) ? left : right, condition);
  }

  From JoinSides(From left, From right, const TableSyntax& join, Conditions conditions) {
    binder_.SetClause("join", join.location);
    From both = left;
    MergeColumns(both, right, join, conditions);
    AddNames(both, right, join.location);
    const bool is_inner = join.join == JoinKind::kInner;
    std::vector<SyntaxPtr> afterwards;
    for (const SyntaxPtr& conjunct : ConjunctsOf(join.on)) {
      if (!HasSubquery(*conjunct)) {
        AppendConjuncts(BindCondition(*conjunct, ScopeOf(both)), conditions);
      } else if (is_inner) {
        afterwards.push_back(conjunct);
      } else {
        conditions.push_back(BindOnOneSide(left, right, *conjunct));
      }
    }
    if (join.join == JoinKind::kSemi || join.join == JoinKind::kAnti) both = left;
    if (right.tree) {
      both.tree = Joined(join.join, std::move(*left.tree), std::move(*right.tree), std::move(conditions));
    } else if (!conditions.empty()) {
      AddFilter(draft_, Collapse(draft_, *both.tree), MakeAnd(conditions));
    }
    for (const SyntaxPtr& conjunct : afterwards) {
      const ExprPtr condition = BindOnRows(both, *conjunct);
      AddFilter(draft_, both.tree->relation, condition);
    }
    return both;
  }

  QueryBinder& binder_;
  Draft& draft_;
  const Correlation* outer_;
};

}  // namespace

ExprPtr From::Find(const Syntax& name) const {
  const auto is_named = [&](const std::string& text) { return EqualsIgnoreCase(text, name.path[0]); };
  if (name.path.size() == 1 && std::ranges::any_of(merged, is_named) &&
      std::ranges::count_if(star, is_named, &StarColumn::name) == 1) {
    return std::ranges::find_if(star, is_named, &StarColumn::name)->value;
  }
  return TryBindName(name, tables);
}

std::vector<StarColumn> From::StarOf(const Name& table) const {
  if (table.text.empty()) {
    if (star.empty()) throw Mistake(table.location, "* needs a FROM with at least one column");
    return star;
  }
  std::vector<StarColumn> columns;
  std::vector<std::string> names;
  for (const ScopeTable& candidate : tables.tables) {
    names.push_back(candidate.name);
    if (!EqualsIgnoreCase(candidate.name, table.text)) continue;
    for (const ColumnRef& column : candidate.columns) columns.push_back({column.name, MakeColumn(column)});
    return columns;
  }
  const ExprPtr value = Find({.kind = Syntax::Kind::kName, .location = table.location, .path = {table.text}});
  if (value == nullptr || !value->type.is(TypeKind::kStruct)) {
    throw Mistake(table.location, Format("unknown table {}{}", Quoted(table.text), DidYouMean(table.text, names)));
  }
  for (const Field& field : value->type.fields()) {
    columns.push_back({field.name, MakeCall("struct_extract", {value, MakeLiteral(Value::OfText(field.name))})});
  }
  return columns;
}

From BindFrom(QueryBinder& binder, const TableSyntax* clause, const Correlation* outer) {
  From from;
  if (outer != nullptr && outer->domain) {
    binder.MarkInUse(*outer->domain);
    from.tree = TableTree(binder.draft(), *outer->domain, "the outer values");
  }
  if (clause != nullptr) return FromBinder(binder, outer).BindJoins(*clause, std::move(from));
  if (!from.tree) from.tree = TableTree(binder.draft(), binder.Series(1), "one row");
  return from;
}

bool AnyNode(const Syntax& syntax, const std::function<bool(const Syntax&)>& test) {
  const auto below = [&](const SyntaxPtr& child) { return child != nullptr && AnyNode(*child, test); };
  return test(syntax) || std::ranges::any_of(syntax.arguments, below) || below(syntax.filter) ||
         std::ranges::any_of(syntax.order, below, &SortSyntax::value) ||
         (syntax.window && (std::ranges::any_of(syntax.window->partition, below) ||
                            std::ranges::any_of(syntax.window->order, below, &SortSyntax::value)));
}

bool HasSubquery(const Syntax& syntax) {
  return AnyNode(syntax, [](const Syntax& node) { return node.kind == Syntax::Kind::kSubquery; });
}

std::vector<SyntaxPtr> ConjunctsOf(const SyntaxPtr& condition) {
  if (condition == nullptr) return {};
  if (condition->kind != Syntax::Kind::kCall || condition->name != "and") return {condition};
  std::vector<SyntaxPtr> conjuncts;
  for (const SyntaxPtr& operand : condition->arguments) {
    for (SyntaxPtr& conjunct : ConjunctsOf(operand)) conjuncts.push_back(std::move(conjunct));
  }
  return conjuncts;
}

}  // namespace sluice::sql
