#include "master/sql/query_binder.h"

#include <algorithm>
#include <utility>

#include "common/activity/step.h"
#include "common/base/strings.h"
#include "common/connector/series/series.h"
#include "master/sql/file_options.h"

namespace sluice::sql {
namespace {

struct DomainNeeded : std::exception {
  DomainNeeded(const Correlation* correlation, ColumnSet columns)
      : correlation(correlation), columns(std::move(columns)) {}

  const Correlation* correlation;
  ColumnSet columns;
};

// Puts a variable's value back at the end of a scope.
template <typename T>
class Restorer {
 public:
  explicit Restorer(T& variable) : variable_(variable), value_(variable) {}
  Restorer(const Restorer&) = delete;
  ~Restorer() { variable_ = std::move(value_); }

 private:
  T& variable_;
  T value_;
};

// Gives all sides the same columns, NULL where one lacks the name.
void MatchByName(Draft& draft, std::vector<BoundQuery>& sides) {
  std::vector<std::string> names;
  Layout all;
  for (BoundQuery& side : sides) {
    NameColumns(side.relation.columns, {});
    for (const ColumnRef& column : side.relation.columns) {
      if (FindName(names, column.name)) continue;
      names.push_back(column.name);
      all.push_back(column);
    }
  }
  for (BoundQuery& side : sides) {
    const Layout own = std::exchange(side.relation.columns, {});
    const std::vector<std::string> own_names = NamesOf(own);
    for (const ColumnRef& column : all) {
      const std::optional<size_t> place = FindName(own_names, column.name);
      const ExprPtr value = place ? MakeColumn(own[*place]) : MakeLiteral(Value::Null(column.type));
      side.relation.columns.push_back(AddValue(draft, side.relation, value, column.name));
    }
  }
}

// EXCEPT or INTERSECT. With ALL, the repeats of a row are numbered and so told apart.
void AddMatches(Draft& draft, const Query& query, Relation& left, Relation right) {
  if (query.all) {
    CastToCommonTypes(draft, left, right);
    for (Relation* side : {&left, &right}) {
      const ExprPtr number = AddRowNumber(draft, *side, IdsOf(side->columns));
      side->columns.push_back(AddValue(draft, *side, number));
    }
  }
  (query.kind == Query::Kind::kExcept ? AddDifference : AddIntersection)(draft, left, std::move(right));
  if (query.all) left.columns.pop_back();
}

Relation Combined(Draft& draft, const Query& query, std::span<const Relation> sides) {
  if (query.kind == Query::Kind::kUnion) {
    Relation whole = UnionOf(draft, sides);
    if (!query.all) AddDistinct(draft, whole);
    return whole;
  }
  Relation whole = sides[0];
  for (const Relation& side : sides.subspan(1)) AddMatches(draft, query, whole, side);
  return whole;
}

// As in DuckDB, `columns = {...}` lists all that a file gives, where `types` only types some.
void KeepListedColumns(const TableSyntax& function, Layout& columns) {
  for (const auto& [name, value] : function.options) {
    if (!EqualsIgnoreCase(name.text, "columns") || value->name != "named_struct") continue;
    const Layout all = std::exchange(columns, {});
    const std::vector<std::string> names = NamesOf(all);
    for (size_t place = 0; place < value->arguments.size(); place += 2) {
      const Syntax& listed = *value->arguments[place];
      const std::optional<size_t> found = FindName(names, listed.literal.text);
      if (!found) throw Mistake(listed.location, Format("the file has no column {}", Quoted(listed.literal.text)));
      columns.push_back(all[*found]);
    }
  }
}

}  // namespace

ExprPtr Correlation::Find(const Syntax& name) const {
  ExprPtr value = resolve(name);
  if (value == nullptr || lifting) return value;
  if (!Includes(originals, ColumnsOf(*value))) NeedDomain(ColumnsOf(*value));
  return Substitute(value, [this](ColumnId id) {
    return MakeColumn(domain->columns[std::ranges::lower_bound(originals, id) - originals.begin()]);
  });
}

void Correlation::NeedDomain(ColumnSet columns) const { throw DomainNeeded(this, std::move(columns)); }

Conditions BoundQuery::JoinConditions() const {
  Conditions all = conditions;
  for (size_t place = 0; place < keys.size(); ++place) {
    all.push_back(MakeCall(nulls_match ? "is_not_distinct_from" : "=", {outer_keys[place], MakeColumn(keys[place])}));
  }
  return all;
}

void QueryBinder::SetClause(std::string_view clause, Location location) {
  draft().origin = std::make_shared<Origin>(Origin{dataset_, std::string(clause), location});
}

BoundQuery QueryBinder::BindQuery(const Query& query, Correlation* outer) {
  if (draft().workflow.nodes.size() > kMaxActivities) {
    throw Mistake(query.location, Format("the workflow has more than {} activities; divide it", kMaxActivities));
  }
  const Restorer origin(draft().origin);
  const Restorer in_use(in_use_);
  const Restorer common_tables(common_tables_);
  for (const CommonTable& table : query.with) {
    const ColumnSet around = std::exchange(in_use_, {});
    Relation relation = BindQuery(*table.query, nullptr).relation;
    in_use_ = around;
    NameColumns(relation.columns, table.columns);
    common_tables_.emplace_back(table.name.text, std::move(relation));
  }
  try {
    return query.kind == Query::Kind::kSelect ? BindSelect(*this, query, outer) : BindSetOperation(query, outer);
  } catch (const Mistake&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUsage) throw;
    throw Mistake(draft().origin->location, error.what());
  }
}

BoundQuery QueryBinder::BindSubquery(const Query& query, Correlation outer) {
  outer.may_lift = query.kind == Query::Kind::kSelect;
  while (true) {
    try {
      BoundQuery bound = BindQuery(query, &outer);
      if (!outer.domain) return bound;
      for (const ColumnId id : outer.originals) bound.outer_keys.push_back(MakeColumn(draft().columns()[id]));
      bound.nulls_match = true;
      return bound;
    } catch (const DomainNeeded& need) {
      if (need.correlation != &outer) throw;
      outer.originals = Union(outer.originals, need.columns);
    }
    Relation values = outer.rows_with(outer.originals);
    AddAggregate(draft(), values, draft().columns().LayoutOf(outer.originals), {});
    outer.domain = Apart(draft(), values, values);
    outer.may_lift = false;
    outer.lifting = false;
  }
}

BoundQuery QueryBinder::BindSetOperation(const Query& query, Correlation* outer) {
  std::vector<BoundQuery> sides;
  for (const QueryPtr& operand : query.operands) {
    const size_t columns = sides.emplace_back(BindQuery(*operand, outer)).relation.columns.size();
    if (query.by_name || columns == sides[0].relation.columns.size()) continue;
    throw Mistake(operand->location,
                  Format("this side has {} columns, and the first has {}", columns, sides[0].relation.columns.size()));
  }
  SetClause(query.kind == Query::Kind::kUnion ? "union" : "compare", query.location);
  if (query.by_name) MatchByName(draft(), sides);
  std::vector<Relation> relations;
  for (const BoundQuery& side : sides) {
    Layout& columns = relations.emplace_back(side.relation).columns;
    columns.insert(columns.end(), side.keys.begin(), side.keys.end());
  }
  BoundQuery whole{.relation = Combined(draft(), query, relations)};
  Layout& columns = whole.relation.columns;
  whole.keys.assign(columns.end() - std::ssize(sides[0].keys), columns.end());
  columns.resize(columns.size() - whole.keys.size());
  return whole;
}

Relation QueryBinder::Table(const TableSyntax& table) {
  Relation relation =
      table.kind == TableSyntax::Kind::kName ? NamedTable(table) : catalog_.Read(FileReadOption(table, variables()));
  RequireBound(relation);
  KeepListedColumns(table, relation.columns);
  SetClause("from", table.location);
  if (!used_reads_.insert(relation.node).second) relation = ReadAgain(std::move(relation));
  if (!Intersection(in_use_, draft().OutputOf(relation.node)).empty()) relation = Apart(draft(), relation, relation);
  MarkInUse(relation);
  return relation;
}

Relation QueryBinder::NamedTable(const TableSyntax& table) {
  const bool is_plain = table.path.size() == 1;
  if (!is_plain) return catalog_.Read(TableOption(table.path, table.location));
  for (size_t place = common_tables_.size(); place-- > 0;) {
    if (EqualsIgnoreCase(common_tables_[place].first, table.path[0])) return common_tables_[place].second;
  }
  return catalog_.Table({table.path[0], table.location});
}

// A second scan of a file skips its own rows and columns, where a shared one would have to hold them all back.
Relation QueryBinder::ReadAgain(Relation relation) {
  const Node node = draft().workflow.nodes[relation.node];
  const ReadSpec* read = AsRead(*node.activity);
  if (read == nullptr || read->source->Fingerprint().empty() || !catalog_.may_read_again()) return relation;
  const Restorer origin(draft().origin);
  draft().origin = node.origin;
  ColumnMap map{draft().columns()};
  for (const ColumnId id : node.activity->makes()) {
    map.ids[id] = draft().NewColumn(map.table[id].name, map.table[id].type).id;
  }
  for (ColumnRef& column : relation.columns) column.id = map(column.id);
  return {draft().Add(node.activity->Remapped(map)), relation.columns, map(relation.order), relation.promise};
}

Relation QueryBinder::Series(int64_t count) {
  Relation relation = AddRead(draft(), MakeSeriesSource(count));
  MarkInUse(relation);
  return relation;
}

void QueryBinder::MarkInUse(const Relation& relation) { in_use_ = Union(in_use_, draft().OutputOf(relation.node)); }

void NameColumns(Layout& columns, std::span<const Name> names) {
  if (names.size() > columns.size()) {
    throw Mistake(names[columns.size()].location,
                  Format("there are {} names here, and only {} columns", names.size(), columns.size()));
  }
  std::map<std::string, int> repeats;
  for (size_t place = 0; place < columns.size(); ++place) {
    std::string& name = columns[place].name;
    if (place < names.size()) name = names[place].text;
    const std::string written = name;
    while (!repeats.emplace(AsciiLower(name), 0).second)
      name = Format("{}_{}", written, ++repeats[AsciiLower(written)]);
  }
}

ExprPtr AddRowNumber(Draft& draft, Relation& relation, std::vector<ColumnId> keys) {
  const AggregateCall call = PrepareCall(draft, relation, {.function = "row_number", .result = TypeKind::kBigint});
  AddWindow(draft, relation, {.partition = std::move(keys), .calls = {{.call = call}}});
  return MakeColumn(call.result);
}

ExprPtr BigintLiteral(int64_t number) { return MakeLiteral(Value::Integer(TypeKind::kBigint, number)); }

Relation AddQuery(Catalog& catalog, const Query& query, std::span<const Name> column_names) {
  Relation relation = QueryBinder(catalog).BindQuery(query, nullptr).relation;
  NameColumns(relation.columns, column_names);
  return relation;
}

}  // namespace sluice::sql
