#include "master/sql/joins.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "common/expr/function.h"

namespace sluice::sql {
namespace {

using expr::IsCall;

bool Reads(const ExprPtr& value, const ColumnSet& columns) { return Includes(columns, ColumnsOf(*value)); }

// Whether it may be tried on rows that a join or an earlier condition would have dropped.
bool IsHarmless(const ExprPtr& condition) {
  const ExprTraits traits = TraitsOf(*condition);
  return traits.deterministic && !traits.can_fail;
}

template <typename Test>
Conditions Take(Conditions& conditions, const Test& test) {
  Conditions taken;
  std::erase_if(conditions, [&](const ExprPtr& condition) {
    if (!test(condition)) return false;
    taken.push_back(condition);
    return true;
  });
  return taken;
}

void Append(Conditions& conditions, const Conditions& more) {
  conditions.insert(conditions.end(), more.begin(), more.end());
}

void AppendBranches(const ExprPtr& condition, std::vector<Conditions>& branches) {
  if (!IsCall(*condition, "or")) return branches.push_back(Conjuncts(condition));
  for (const ExprPtr& operand : condition->arguments) AppendBranches(operand, branches);
}

std::vector<Conditions> BranchesOf(const ExprPtr& condition) {
  std::vector<Conditions> branches;
  AppendBranches(condition, branches);
  return branches;
}

// Null if a branch is empty, and so always true.
ExprPtr EitherOf(const std::vector<Conditions>& branches) {
  std::vector<ExprPtr> operands;
  for (const Conditions& branch : branches) {
    if (branch.empty()) return nullptr;
    operands.push_back(MakeAnd(branch));
  }
  return MakeCall("or", std::move(operands));
}

bool SameCondition(const Expr& left, const Expr& right) {
  return SameExpr(left, right) ||
         (IsCall(left, "=") && IsCall(right, "=") && SameExpr(*left.arguments[0], *right.arguments[1]) &&
          SameExpr(*left.arguments[1], *right.arguments[0]));
}

// Takes the conditions on just those columns. From (a.x and b.y) or (a.z and b.w) it also learns a.x or a.z.
Conditions TakeFiltersOn(const ColumnSet& columns, Conditions& conditions) {
  const auto fits = [&](const ExprPtr& condition) { return Reads(condition, columns) && IsHarmless(condition); };
  Conditions filters = Take(conditions, fits);
  for (const ExprPtr& condition : conditions) {
    if (!IsCall(*condition, "or")) continue;
    std::vector<Conditions> branches = BranchesOf(condition);
    for (Conditions& branch : branches) branch = Take(branch, fits);
    if (ExprPtr implied = EitherOf(branches)) filters.push_back(std::move(implied));
  }
  return filters;
}

bool RejectsNulls(const Draft& draft, const ExprPtr& condition, const ColumnSet& columns) {
  const auto rejects = [&](const ExprPtr& operand) { return RejectsNulls(draft, operand, columns); };
  if (IsCall(*condition, "and")) return std::ranges::any_of(condition->arguments, rejects);
  if (IsCall(*condition, "or")) return std::ranges::all_of(condition->arguments, rejects);
  return IsNullWithout(draft, IsCall(*condition, "is_not_null") ? condition->arguments[0] : condition, columns);
}

// An outer join need not make the padded rows that the filters drop. Afterwards it is no right join.
void Simplify(const Draft& draft, JoinTree& tree, const Conditions& filters) {
  const auto needs = [&](size_t input) {
    return std::ranges::any_of(
        filters, [&](const ExprPtr& filter) { return RejectsNulls(draft, filter, tree.inputs[input].columns); });
  };
  if (tree.kind == JoinKind::kFull && needs(0)) tree.kind = JoinKind::kLeft;
  if (tree.kind == JoinKind::kRight || (tree.kind == JoinKind::kFull && needs(1))) {
    std::swap(tree.inputs[0], tree.inputs[1]);
    tree.kind = JoinKind::kLeft;
  }
  if (tree.kind == JoinKind::kLeft && needs(1)) tree.kind = JoinKind::kInner;
}

// Collects the inputs and conditions of a run of inner joins.
void Flatten(const Draft& draft, JoinTree tree, std::vector<JoinTree>& inputs, Conditions& conditions) {
  Simplify(draft, tree, conditions);
  if (tree.inputs.empty() || tree.kind != JoinKind::kInner) return inputs.push_back(std::move(tree));
  conditions.insert(conditions.begin(), tree.conditions.begin(), tree.conditions.end());
  for (JoinTree& input : tree.inputs) Flatten(draft, std::move(input), inputs, conditions);
}

// From the sources' sizes and the activities' own guesses. No statistics play a part, so that the order of rows is the
// same in every run.
double GuessRows(const Draft& draft, NodeId node) {
  const Workflow workflow = Reachable(draft.workflow, {{node}});
  const ColumnSet wanted;
  const std::function<double(ColumnId)> distinct;
  std::vector<double> rows;
  for (const Node& next : workflow.nodes) {
    EstimateInput input{.columns = draft.columns(), .wanted = wanted, .distinct = distinct};
    for (size_t slot = 0; slot < next.inputs().size(); ++slot) input.rows.at(slot) = rows[next.inputs()[slot]];
    rows.push_back(next.activity->Estimated(input).rows);
  }
  return std::max(1.0, rows.back());
}

// Joins first the two parts that have a key in common and give the fewest rows. The larger one streams.
class InnerJoins {
 public:
  InnerJoins(Draft& draft, std::vector<JoinTree> inputs, Conditions& conditions)
      : draft_(draft), conditions_(conditions) {
    for (JoinTree& input : inputs) {
      const double unfiltered = input.inputs.empty() ? GuessRows(draft, input.relation.node) : 0;
      Part part{.name = input.name, .columns = input.columns};
      part.relation = AddJoins(draft, std::move(input), TakeFiltersOn(part.columns, conditions));
      part.rows = GuessRows(draft, part.relation.node);
      part.table_rows = std::max(unfiltered, part.rows);
      parts_.push_back(std::move(part));
    }
    CountKeyValues();
  }

  // Leaves the conditions that must come after all joins.
  Relation Run() {
    while (parts_.size() > 1) Join(Cheapest());
    return parts_[0].relation;
  }

 private:
  struct Part {
    Relation relation;
    std::string name;
    ColumnSet columns;
    double rows = 0;
    double table_rows = 0;  // Of its largest table, before any filter.
  };

  struct Equality {
    std::array<ColumnSet, 2> sides;
    double values = 0;  // The different values of its key.
  };

  struct Pair {
    size_t first = 0;
    size_t second = 0;
    double rows = 0;
  };

  std::optional<size_t> PartWith(const ColumnSet& columns) const {
    for (size_t part = 0; part < parts_.size() && !columns.empty(); ++part) {
      if (Includes(parts_[part].columns, columns)) return part;
    }
    return std::nullopt;
  }

  // Of columns that all equal one another, that of the smallest table is taken to be unique.
  void CountKeyValues() {
    std::map<ColumnSet, double> values;
    for (const ExprPtr& condition : conditions_) {
      if (!IsCall(*condition, "=") && !IsCall(*condition, "is_not_distinct_from")) continue;
      const Equality equality{{ColumnsOf(*condition->arguments[0]), ColumnsOf(*condition->arguments[1])}};
      if (equality.sides[0].empty() || equality.sides[1].empty()) continue;
      equalities_.push_back(equality);
      for (const ColumnSet& side : equality.sides) values[side] = parts_[PartWith({side[0]}).value_or(0)].table_rows;
    }
    for (size_t round = 0; round < parts_.size(); ++round) {
      for (Equality& equality : equalities_) {
        equality.values = std::min(values[equality.sides[0]], values[equality.sides[1]]);
        for (const ColumnSet& side : equality.sides) values[side] = equality.values;
      }
    }
  }

  Pair Cheapest() const {
    std::map<std::pair<size_t, size_t>, double> key_values;
    for (const Equality& equality : equalities_) {
      const auto first = PartWith(equality.sides[0]);
      const auto second = PartWith(equality.sides[1]);
      if (!first || !second || first == second) continue;
      key_values.try_emplace(std::minmax(*first, *second), 1).first->second *= equality.values;
    }
    std::optional<Pair> best;
    for (const auto& [places, values] : key_values) {
      const Part& first = parts_[places.first];
      const Part& second = parts_[places.second];
      const double rows = first.rows * second.rows / std::min({values, first.table_rows, second.table_rows});
      if (!best || rows < best->rows) best = {places.first, places.second, rows};
    }
    return best ? *best : TwoSmallest();
  }

  Pair TwoSmallest() const {
    std::vector<size_t> places(parts_.size());
    std::iota(places.begin(), places.end(), 0);
    std::ranges::stable_sort(places, {}, [this](size_t place) { return parts_[place].rows; });
    const auto [first, second] = std::minmax(places[0], places[1]);
    return {first, second, parts_[first].rows * parts_[second].rows};
  }

  void Join(const Pair& pair) {
    Part& left = parts_[pair.first];
    Part right = std::move(parts_[pair.second]);
    parts_.erase(parts_.begin() + static_cast<ptrdiff_t>(pair.second));
    if (right.rows > left.rows) std::swap(left, right);
    const ColumnSet both = Union(left.columns, right.columns);
    const Conditions conditions = Take(conditions_, [&](const ExprPtr& condition) {
      return Reads(condition, both) &&
             (IsHarmless(condition) || SidesOf(*condition, "=", left.columns, right.columns).first != nullptr);
    });
    AddJoinOn(draft_, left.relation, right.relation, JoinKind::kInner, conditions, right.name);
    left.columns = both;
    left.rows = std::max(1.0, pair.rows);
    left.table_rows = std::max(left.table_rows, right.table_rows);
  }

  Draft& draft_;
  Conditions& conditions_;
  std::vector<Part> parts_;
  std::vector<Equality> equalities_;
};

// Any join but an inner one. Leaves the filters that must come after it.
Relation AddSidedJoin(Draft& draft, JoinTree tree, Conditions& filters) {
  Conditions left_filters;
  Conditions right_filters;
  if (tree.kind != JoinKind::kFull) {
    left_filters = TakeFiltersOn(tree.inputs[0].columns, filters);
    right_filters = TakeFiltersOn(tree.inputs[1].columns, tree.conditions);
    // An equality that can fail is still better as a key than as a filter of all pairs.
    Append(left_filters, Take(filters, [&](const ExprPtr& filter) {
             return !tree.inputs[0].inputs.empty() && IsCall(*filter, "=") && ColumnsOf(*filter).size() > 1 &&
                    Reads(filter, tree.inputs[0].columns) && tree.kind == JoinKind::kLeft;
           }));
  }
  const std::string right_name = tree.inputs[1].name;
  Relation left = AddJoins(draft, std::move(tree.inputs[0]), std::move(left_filters));
  const Relation right = AddJoins(draft, std::move(tree.inputs[1]), std::move(right_filters));
  AddJoinOn(draft, left, right, tree.kind, tree.conditions, right_name);
  return left;
}

// Of the nodes through which the columns reach `last`, that with the fewest rows; the latest of equals.
NodeId SmallestHolder(const Draft& draft, NodeId last, const ColumnSet& columns) {
  const auto holds = [&](NodeId node) { return Includes(draft.OutputOf(node), columns); };
  NodeId best = last;
  double fewest = GuessRows(draft, last);
  for (NodeId node = last;;) {
    const std::span<const NodeId> inputs = draft.workflow.nodes[node].inputs();
    const auto next = std::ranges::find_if(inputs, holds);
    if (next == inputs.end()) return best;
    node = *next;
    if (const double rows = GuessRows(draft, node); rows < fewest) std::tie(best, fewest) = std::pair(node, rows);
  }
}

}  // namespace

JoinTree TableTree(const Draft& draft, Relation relation, std::string name) {
  const NodeId node = relation.node;
  return {std::move(relation), std::move(name), draft.OutputOf(node)};
}

JoinTree Joined(JoinKind kind, JoinTree left, JoinTree right, Conditions conditions) {
  const bool hides_right = kind == JoinKind::kSemi || kind == JoinKind::kAnti;
  JoinTree tree{.name = left.name,
                .columns = hides_right ? left.columns : Union(left.columns, right.columns),
                .kind = kind,
                .conditions = std::move(conditions)};
  tree.inputs.push_back(std::move(left));
  tree.inputs.push_back(std::move(right));
  return tree;
}

JoinTree& SmallestPart(JoinTree& tree, const ColumnSet& columns) {
  for (JoinTree& input : tree.inputs) {
    if (tree.kind == JoinKind::kInner && Includes(input.columns, columns)) return SmallestPart(input, columns);
  }
  return tree;
}

Relation AddJoins(Draft& draft, JoinTree tree, Conditions filters) {
  Simplify(draft, tree, filters);
  Relation relation = tree.relation;
  if (!tree.inputs.empty()) {
    if (tree.kind == JoinKind::kInner) {
      std::vector<JoinTree> inputs;
      Flatten(draft, std::move(tree), inputs, filters);
      relation = InnerJoins(draft, std::move(inputs), filters).Run();
    } else {
      relation = AddSidedJoin(draft, std::move(tree), filters);
    }
    relation.promise = Promise::kNone;
  }
  for (const ExprPtr& filter : filters) AddFilter(draft, relation, filter);
  return relation;
}

Relation& Collapse(Draft& draft, JoinTree& tree) {
  if (!tree.inputs.empty()) tree = TableTree(draft, AddJoins(draft, tree, {}), tree.name);
  return tree.relation;
}

JoinSpec AddJoinOn(Draft& draft, Relation& left, const Relation& right, JoinKind kind, const Conditions& conditions,
                   const std::string& right_name) {
  const auto sides = [&](const ExprPtr& condition, std::string_view name) {
    return SidesOf(*condition, name, draft.OutputOf(left.node), draft.OutputOf(right.node));
  };
  JoinRequest request{.kind = kind, .right_name = right_name};
  Conditions rest = conditions;
  for (const ExprPtr& same :
       Take(rest, [&](const ExprPtr& each) { return sides(each, "is_not_distinct_from").first; })) {
    request.keys.push_back(sides(same, "is_not_distinct_from"));
    request.nulls_match = true;
  }
  for (const ExprPtr& equal : Take(rest, [&](const ExprPtr& each) { return sides(each, "=").first; })) {
    request.keys.push_back(sides(equal, "="));
    if (request.nulls_match) rest.push_back(MakeCall("is_not_null", {request.keys.back().first}));
  }
  if (!rest.empty()) request.residual = MakeAnd(std::move(rest));
  return AddJoin(draft, left, right, request);
}

void SiftByOuterKeys(Draft& draft, Relation& inner, std::span<const ExprPtr> keys, NodeId outer,
                     std::span<const ExprPtr> outer_keys) {
  const NodeId holder = SmallestHolder(draft, outer, ColumnsOf(*outer_keys[0]));
  if (draft.workflow.nodes[holder].inputs().empty() || GuessRows(draft, holder) >= GuessRows(draft, inner.node)) return;
  Relation values{.node = holder};
  std::vector<ExprPtr> own;
  for (size_t place = 0; place < keys.size(); ++place) {
    if (!IsHarmless(outer_keys[place]) || !Reads(outer_keys[place], draft.OutputOf(holder))) continue;
    values.columns.push_back(AddValue(draft, values, outer_keys[place]));
    own.push_back(keys[place]);
  }
  if (own.empty()) return;
  values = Apart(draft, inner, values);
  JoinRequest request{.kind = JoinKind::kSemi, .right_name = "the outer keys"};
  for (size_t place = 0; place < own.size(); ++place)
    request.keys.emplace_back(own[place], MakeColumn(values.columns[place]));
  AddJoin(draft, inner, values, request);
}

void AppendConjuncts(const ExprPtr& condition, Conditions& conditions) {
  for (ExprPtr conjunct : Conjuncts(condition)) {
    std::vector<Conditions> branches = BranchesOf(conjunct);
    const size_t before = conditions.size();
    for (const ExprPtr& candidate : branches.size() > 1 ? branches[0] : Conditions()) {
      const auto is_same = [&](const ExprPtr& other) { return SameCondition(*candidate, *other); };
      const auto has_it = [&](const Conditions& branch) { return std::ranges::any_of(branch, is_same); };
      if (!std::ranges::all_of(branches, has_it) || !IsHarmless(candidate)) continue;
      conditions.push_back(candidate);
      for (Conditions& branch : branches) std::erase_if(branch, is_same);
    }
    if (conditions.size() > before) conjunct = EitherOf(branches);
    if (conjunct && !(expr::IsLiteral(*conjunct) && conjunct->literal == Value::Bool(true))) {
      conditions.push_back(std::move(conjunct));
    }
  }
}

std::pair<ExprPtr, ExprPtr> SidesOf(const Expr& condition, std::string_view name, const ColumnSet& left,
                                    const ColumnSet& right) {
  if (!IsCall(condition, name) || !TraitsOf(condition).deterministic) return {};
  const auto is_of = [](const ExprPtr& side, const ColumnSet& columns) {
    return !ColumnsOf(*side).empty() && Reads(side, columns);
  };
  const ExprPtr& first = condition.arguments[0];
  const ExprPtr& second = condition.arguments[1];
  if (is_of(first, left) && is_of(second, right)) return {first, second};
  if (is_of(second, left) && is_of(first, right)) return {second, first};
  return {};
}

bool IsNullWithout(const Draft& draft, const ExprPtr& value, const ColumnSet& columns) {
  // A lambda's parameter is the one kind of column of which the traits assume nothing.
  const auto hide_others = [&](ColumnId id) {
    return Contains(columns, id) ? nullptr : MakeColumn({expr::kFirstLambdaColumn, "", draft.columns()[id].type});
  };
  return TraitsOf(*Substitute(value, hide_others)).null_in_null_out;
}

}  // namespace sluice::sql
