#include "master/sql/subqueries.h"

namespace sluice::sql {
namespace {

BoundQuery BindInner(const SubqueryHost& host, const Syntax& subquery) {
  host.binder.MarkInUse(host.relation);
  host.binder.SetClause("subquery", subquery.location);
  return host.binder.BindSubquery(static_cast<const Query&>(*subquery.subquery),
                                  {.resolve = host.resolve,
                                   .rows_with = [&](const ColumnSet& /*columns*/) { return host.relation; },
                                   .is_scalar = subquery.name == "scalar"});
}

// A join that repeats no row.
JoinSpec Consult(const SubqueryHost& host, const Relation& inner, JoinKind kind, const Conditions& conditions) {
  const Relation before = host.relation;
  JoinSpec join = AddJoinOn(host.binder.draft(), host.relation, inner, kind, conditions, "a subquery");
  host.relation.order = before.order;
  host.relation.promise = before.promise;
  return join;
}

ExprPtr AddMark(const SubqueryHost& host, const Relation& inner, const Conditions& conditions) {
  const ColumnId mark = Consult(host, inner, JoinKind::kMark, conditions).mark;
  return MakeColumn(host.binder.draft().columns()[mark]);
}

// Gives each outer row the count of its inner rows and `function` of their first column; both NULL if it has none.
std::pair<ExprPtr, ExprPtr> AddSummary(const SubqueryHost& host, BoundQuery inner, std::string_view function) {
  Draft& draft = host.binder.draft();
  const AggregateCall rows = PrepareCall(draft, inner.relation, MakeAggregate("count", {}));
  const AggregateCall value =
      PrepareCall(draft, inner.relation, MakeAggregate(function, {MakeColumn(inner.relation.columns[0])}));
  AddAggregate(draft, inner.relation, inner.keys, {rows, value});
  Consult(host, inner.relation, JoinKind::kLeft, inner.JoinConditions());
  return {MakeColumn(rows.result), MakeColumn(value.result)};
}

void RequireColumns(const BoundQuery& inner, size_t count, Location location) {
  if (inner.relation.columns.size() == count) return;
  throw Mistake(location, Format("this subquery gives {} columns, where {} must stand", inner.relation.columns.size(),
                                 count == 1 ? "one" : Format("{}", count)));
}

ExprPtr AddScalar(const SubqueryHost& host, const Syntax& subquery) {
  const BoundQuery inner = BindInner(host, subquery);
  RequireColumns(inner, 1, subquery.location);
  if (!inner.one_row_each) {
    const auto [rows, value] = AddSummary(host, inner, "max");
    const std::string reason =
        Format("the subquery on line {} gives more than one row, where one value must stand", subquery.location.line);
    return MakeCall("case", {MakeCall(">", {rows, BigintLiteral(1)}),
                             MakeCall("error", {MakeLiteral(Value::OfText(reason))}), value});
  }
  Consult(host, inner.relation, JoinKind::kLeft, inner.JoinConditions());
  ExprPtr value = MakeColumn(inner.relation.columns[0]);
  if (inner.value_without_row == nullptr) return value;
  return MakeCall("case", {MakeCall("is_null", {MakeColumn(inner.keys[0])}), inner.value_without_row, value});
}

// The subquery of EXISTS, IN or ANY.
struct Search {
  BoundQuery inner;
  std::vector<ExprPtr> sought;
  Conditions comparisons;  // Of each value sought with its column.
  Conditions matches;      // Those, and what ties an inner row to an outer one.
};

Search BindSearch(const SubqueryHost& host, const Syntax& subquery) {
  Search search;
  const std::string comparison = subquery.path.empty() ? "=" : subquery.path[0];
  for (const SyntaxPtr& argument : subquery.arguments) {
    const bool is_row = argument->kind == Syntax::Kind::kCall && argument->name == "row" && comparison == "=";
    for (const SyntaxPtr& value : is_row ? argument->arguments : std::vector{argument}) {
      search.sought.push_back(Bind(*value, host.scope));
    }
  }
  search.inner = BindInner(host, subquery);
  search.matches = search.inner.JoinConditions();
  if (search.sought.empty()) {
    if (search.matches.empty()) AddLimit(host.binder.draft(), search.inner.relation, 1);
    return search;
  }
  RequireColumns(search.inner, search.sought.size(), subquery.location);
  for (size_t place = 0; place < search.sought.size(); ++place) {
    search.comparisons.push_back(
        MakeCall(comparison, {search.sought[place], MakeColumn(search.inner.relation.columns[place])}));
    search.matches.push_back(search.comparisons.back());
  }
  return search;
}

// Whether a NULL leaves some comparison open. Counting answers that without trying every pair.
ExprPtr AddDoubt(const SubqueryHost& host, const Search& search) {
  if (search.sought.size() == 1 && search.inner.conditions.empty()) {
    const auto [rows, values] = AddSummary(host, search.inner, "count");
    const ExprPtr meets_null = MakeCall("or", {MakeCall("is_null", {search.sought[0]}), MakeCall(">", {rows, values})});
    return MakeAnd({MakeCall(">", {rows, BigintLiteral(0)}), meets_null});
  }
  Conditions open = search.inner.JoinConditions();
  open.push_back(MakeCall("is_null", {MakeAnd(search.comparisons)}));
  return AddMark(host, search.inner.relation, open);
}

}  // namespace

ExprPtr AddSubqueryValue(const SubqueryHost& host, const Syntax& subquery) {
  if (subquery.name == "scalar") return AddScalar(host, subquery);
  const Search search = BindSearch(host, subquery);
  ExprPtr found = AddMark(host, search.inner.relation, search.matches);
  if (search.sought.empty()) return found;
  return MakeCall("case", {found, MakeLiteral(Value::Bool(true)), AddDoubt(host, search),
                           MakeLiteral(Value::Null(TypeKind::kBool)), MakeLiteral(Value::Bool(false))});
}

bool TryAddSubqueryFilter(const SubqueryHost& host, const Syntax& condition) {
  const bool negated = condition.kind == Syntax::Kind::kCall && condition.name == "not";
  const Syntax& subquery = negated ? *condition.arguments[0] : condition;
  if (subquery.kind != Syntax::Kind::kSubquery || subquery.name == "scalar") return false;
  if (negated && subquery.name != "exists") return false;
  const Search search = BindSearch(host, subquery);
  Consult(host, search.inner.relation, negated ? JoinKind::kAnti : JoinKind::kSemi, search.matches);
  return true;
}

}  // namespace sluice::sql
