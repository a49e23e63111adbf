// Binds one SELECT, clause by clause in the order in which SQL evaluates them.

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/strings.h"
#include "master/sql/grouping.h"
#include "master/sql/select_list.h"
#include "master/sql/subqueries.h"

namespace sluice::sql {
namespace {

constexpr size_t kMaxAliasDepth = 16;
constexpr size_t kMaxGroupingArguments = 62;

bool IsCallOf(const Syntax& syntax, std::string_view name) {
  return syntax.kind == Syntax::Kind::kCall && syntax.name == name;
}
bool IsGroupingCall(const Syntax& syntax) { return IsCallOf(syntax, "grouping") || IsCallOf(syntax, "grouping_id"); }
bool IsGroupValue(const Syntax& syntax) {
  return (IsAggregateCall(syntax) && !syntax.window) || IsGroupingCall(syntax);
}
bool IsWindowCall(const Syntax& syntax) { return syntax.window.has_value(); }

// The call in `row_number() over (...) = 1`, or null.
const Syntax* NumberOfFirstRow(const SyntaxPtr& condition) {
  if (condition == nullptr || !IsCallOf(*condition, "=")) return nullptr;
  const Syntax& call = *condition->arguments[0];
  const Syntax& number = *condition->arguments[1];
  const bool is_one = number.kind == Syntax::Kind::kLiteral && number.literal == Value::Integer(TypeKind::kInt, 1);
  return is_one && IsCallOf(call, "row_number") && call.window && call.arguments.empty() ? &call : nullptr;
}

class SelectBinder {
 public:
  SelectBinder(QueryBinder& binder, const Query& query, Correlation* outer)
      : binder_(binder),
        draft_(binder.draft()),
        select_(query.select),
        location_(query.location),
        outer_(outer),
        from_(BindFrom(binder, select_.from.get(), outer)),
        outputs_(OutputsOf(select_, from_)),
        scope_{from_.tables.tables, binder.variables().now_microseconds(),
               [this](const Syntax& syntax) { return Intercept(syntax); }},
        host_{binder, relation_, scope_, [this](const Syntax& name) { return FindForSubquery(name); }},
        grouping_(draft_, relation_) {}

  BoundQuery Run() {
    const bool groups =
        select_.group_by_all || !select_.grouping_sets.empty() || select_.having || AnyLate(IsGroupValue);
    BindWhere(groups);
    if (groups) BindGroups();
    Filter("having", select_.having);
    BindWindows();
    BindOutputs();
    BindOrder();
    BindLimit();
    if (lacks_empty_groups_) FindValueWithoutRow();
    return std::move(result_);
  }

 private:
  // What expressions are being bound over.
  enum class Stage : uint8_t {
    kTables,  // The joins have not been added yet.
    kRows,
    kTrial,  // The rows, though they are grouped already: to see whether an expression is a key.
    kGroups,
  };

  // Whether `test` holds for any node of the clauses that come after GROUP BY.
  bool AnyLate(const std::function<bool(const Syntax&)>& test) const {
    const auto any = [&](const SyntaxPtr& syntax) { return syntax != nullptr && AnyNode(*syntax, test); };
    const auto any_in_window = [&](const auto& entry) {
      return std::ranges::any_of(entry.second.partition, any) ||
             std::ranges::any_of(entry.second.order, any, &SortSyntax::value);
    };
    return std::ranges::any_of(outputs_, any, &Output::syntax) || any(select_.having) || any(select_.qualify) ||
           std::ranges::any_of(select_.distinct_on, any) || std::ranges::any_of(select_.windows, any_in_window) ||
           std::ranges::any_of(select_.order, any, &SortSyntax::value);
  }

  void ForEachLate(bool (*test)(const Syntax&), const std::function<void(const Syntax&)>& visit) const {
    AnyLate([&](const Syntax& node) {
      if (test(node)) visit(node);
      return false;
    });
  }

  // Names.

  ExprPtr Intercept(const Syntax& syntax) {
    if (const auto found = bound_.find(&syntax); found != bound_.end() && stage_ != Stage::kTrial) return found->second;
    if (syntax.kind == Syntax::Kind::kName) return FindName(syntax);
    if (ExprPtr variable = binder_.variables().TryBind(syntax)) return variable;
    if (ExprPtr key = stage_ == Stage::kGroups ? TryKey(syntax) : nullptr) return key;
    if (syntax.kind == Syntax::Kind::kSubquery) {
      if (stage_ == Stage::kTables || stage_ == Stage::kTrial)
        Refuse(syntax.location, "an alias of a subquery in WHERE");
      return AddSubqueryValue(host_, syntax);
    }
    if (IsGroupValue(syntax)) {
      throw Mistake(syntax.location, Format("{} cannot stand in WHERE, in GROUP BY or in another aggregate; HAVING "
                                            "filters groups",
                                            syntax.name));
    }
    if (IsWindowCall(syntax)) {
      throw Mistake(syntax.location,
                    "a window function can stand only in SELECT, QUALIFY and ORDER BY, and not in another");
    }
    return IsCallOf(syntax, "unnest") ? Unnest(syntax) : nullptr;
  }

  // A table's column comes first, then an alias, then a column of an outer query.
  ExprPtr FindName(const Syntax& name) {
    const Output* output = FindOutput(outputs_, name, true);
    const bool is_alias = output != nullptr && output->is_alias && std::ranges::count(aliases_, output) == 0;
    const ExprPtr own = is_alias ? from_.Find(name) : nullptr;
    const bool is_usable = own != nullptr && (stage_ != Stage::kGroups || TryGrouped(own));
    if (!is_alias || is_usable) return FindColumn(name);
    if (aliases_.size() >= kMaxAliasDepth) {
      throw Mistake(name.location, Format("more than {} aliases depend on one another here", kMaxAliasDepth));
    }
    return ValueOf(*output);
  }

  // An alias is hidden if binding it would add joins in the middle of the subquery's own.
  ExprPtr FindForSubquery(const Syntax& name) {
    const Output* output = FindOutput(outputs_, name, true);
    return output != nullptr && output->is_alias && !HasSubquery(*output->syntax) ? FindName(name) : FindColumn(name);
  }

  ExprPtr FindColumn(const Syntax& name) {
    ExprPtr value = from_.Find(name);
    if (value == nullptr && outer_ != nullptr) value = outer_->Find(name);
    return value == nullptr ? nullptr : Grouped(value, Join(name.path, "."), name.location);
  }

  ExprPtr ValueOf(const Output& output) {
    if (output.column) return Grouped(output.column, output.name, output.location);
    aliases_.push_back(&output);
    ExprPtr value = Bind(*output.syntax, scope_);
    aliases_.pop_back();
    return value;
  }

  // A column, or a field of one, as it is after GROUP BY.
  ExprPtr TryGrouped(const ExprPtr& value) const {
    if (const auto slot = grouping_.FindKey(*value)) return MakeColumn(grouping_.ColumnOf(*slot));
    const ExprPtr whole =
        value->name == "struct_extract" && !value->arguments.empty() ? TryGrouped(value->arguments[0]) : nullptr;
    return whole ? MakeCall("struct_extract", {whole, value->arguments[1]}) : nullptr;
  }

  ExprPtr Grouped(const ExprPtr& value, const std::string& name, Location location) const {
    if (stage_ != Stage::kGroups) return value;
    if (ExprPtr key = TryGrouped(value)) return key;
    throw Mistake(location, Format("{0} has many values in a group: add it to GROUP BY, or put it in an aggregate such "
                                   "as max({0})",
                                   name));
  }

  ExprPtr TryKey(const Syntax& syntax) {
    if (syntax.kind == Syntax::Kind::kLiteral || !grouping_.has_computed_key()) return nullptr;
    const std::vector<const Output*> aliases = aliases_;
    std::optional<Grouping::Slot> slot;
    stage_ = Stage::kTrial;
    try {
      const ExprPtr value = Bind(syntax, scope_);
      if (value->kind != Expr::Kind::kLiteral) slot = grouping_.FindKey(*value);
    } catch (const Mistake&) {
      aliases_ = aliases;
    }
    stage_ = Stage::kGroups;
    return slot ? MakeColumn(grouping_.ColumnOf(*slot)) : nullptr;
  }

  ExprPtr Unnest(const Syntax& call) {
    if (!may_unnest_ || stage_ == Stage::kTrial) {
      Refuse(call.location, "unnest outside the select list, or twice in it,", "put it in FROM or in a subquery");
    }
    if (call.arguments.size() != 1) throw Mistake(call.location, "unnest takes one list");
    const ColumnRef list = AddValue(draft_, relation_, Bind(*call.arguments[0], scope_));
    may_unnest_ = false;
    result_.one_row_each = false;
    return MakeColumn(AddUnnest(draft_, relation_, list));
  }

  // Clauses.

  void BindWhere(bool groups) {
    const bool has_domain = outer_ != nullptr && outer_->domain;
    if (has_domain) result_.keys = outer_->domain->columns;
    std::vector<SyntaxPtr> later;
    Conditions filters;
    if (outer_ != nullptr) outer_->lifting = outer_->may_lift;
    for (const SyntaxPtr& conjunct : ConjunctsOf(select_.where)) {
      const ExprPtr filter = HasSubquery(*conjunct) ? nullptr : BindCondition(*conjunct, scope_);
      if (filter == nullptr || (!later.empty() && MayNeedGuard(*filter))) {
        later.push_back(conjunct);
      } else {
        AppendConjuncts(filter, filters);
      }
    }
    if (outer_ != nullptr) outer_->lifting = false;
    const std::vector<ExprPtr> keys = LiftConditions(filters, groups);
    const bool has_joins = !from_.tree->inputs.empty();
    binder_.SetClause(has_joins ? "from" : "where", select_.where && !has_joins ? select_.where->location : location_);
    relation_ = AddJoins(draft_, std::move(*from_.tree), std::move(filters));
    stage_ = Stage::kRows;
    for (const SyntaxPtr& conjunct : later) Filter("where", conjunct);
    if (!keys.empty() && outer_->is_scalar) {
      SiftByOuterKeys(draft_, relation_, keys, outer_->rows_with(lifted_).node, result_.outer_keys);
    }
    for (const ExprPtr& key : keys) result_.keys.push_back(AddValue(draft_, relation_, key));
  }

  // Whether it must wait for the conditions before it: it can fail, and is no key of a join.
  bool MayNeedGuard(const Expr& filter) const {
    const ColumnSet columns = ColumnsOf(filter);
    const bool may_be_key = filter.name == "=" && columns.size() > 1 && !from_.tree->inputs.empty();
    return TraitsOf(filter).can_fail && !may_be_key && Includes(from_.tree->columns, columns);
  }

  // Moves the conditions that name outer columns to the result. Returns the inner sides of its keys.
  std::vector<ExprPtr> LiftConditions(Conditions& filters, bool groups) {
    const ColumnSet& own = from_.tree->columns;
    std::vector<ExprPtr> keys;
    std::erase_if(filters, [&](const ExprPtr& filter) {
      const ColumnSet foreign = Difference(ColumnsOf(*filter), own);
      if (foreign.empty()) return false;
      lifted_ = Union(lifted_, foreign);
      if (const auto [outside, inside] = SidesOf(*filter, "=", foreign, own); outside != nullptr) {
        result_.outer_keys.push_back(outside);
        keys.push_back(inside);
      } else {
        result_.conditions.push_back(filter);
      }
      return true;
    });
    // What treats several rows together can do so by keys, but not by any other condition.
    if (!result_.conditions.empty() &&
        (groups || outer_->is_scalar || select_.distinct || !select_.distinct_on.empty() || select_.limit ||
         select_.offset || AnyLate(IsWindowCall))) {
      outer_->NeedDomain(lifted_);
    }
    return keys;
  }

  void Filter(std::string_view clause, const SyntaxPtr& condition) {
    for (const SyntaxPtr& conjunct : ConjunctsOf(condition)) {
      if (TryAddSubqueryFilter(host_, *conjunct)) continue;
      const ExprPtr bound = BindCondition(*conjunct, scope_);
      binder_.SetClause(clause, conjunct->location);
      AddFilter(draft_, relation_, bound);
    }
  }

  // Whether the output is a key of GROUP BY ALL.
  bool IsPlain(const Output& output) const {
    if (output.column) return true;
    const auto is_late = [&](const Syntax& node) {
      if (node.kind != Syntax::Kind::kName || from_.Find(node)) return IsGroupValue(node) || IsWindowCall(node);
      return FindOutput(outputs_, node, true) != nullptr;
    };
    return !AnyNode(*output.syntax, is_late) &&
           AnyNode(*output.syntax, [](const Syntax& node) { return node.kind == Syntax::Kind::kName; });
  }

  void BindGroups() {
    binder_.SetClause("group by", location_);
    std::map<const Syntax*, Grouping::Slot> slots;
    const auto add_output = [&](const Output& output) {
      if (const auto known = slots.find(output.syntax.get()); known != slots.end()) return known->second;
      const Grouping::Slot slot = grouping_.AddKey(ValueOf(output));
      if (output.syntax) slots[output.syntax.get()] = slot;
      return slot;
    };
    std::vector<std::set<Grouping::Slot>> sets;
    for (const GroupingSet& written : select_.grouping_sets) {
      std::set<Grouping::Slot>& set = sets.emplace_back();
      for (const SyntaxPtr& key : written) {
        const Output* output = FindOutput(outputs_, *key, key->kind == Syntax::Kind::kName && !from_.Find(*key));
        set.insert(output != nullptr ? add_output(*output) : grouping_.AddKey(Bind(*key, scope_)));
      }
    }
    if (sets.empty()) sets.emplace_back();
    for (const Output& output : outputs_) {
      if (select_.group_by_all && IsPlain(output)) sets[0].insert(add_output(output));
    }
    for (const std::set<Grouping::Slot>& set : sets) grouping_.AddSet(set);
    ForEachLate(IsGroupValue, [&](const Syntax& call) { slots[&call] = AddGroupValue(call); });

    std::vector<Grouping::Slot> outer_slots;
    for (const ColumnRef& key : result_.keys) outer_slots.push_back(grouping_.AddKey(MakeColumn(key)));
    result_.one_row_each = sets.size() == 1 && sets[0].empty();
    // An aggregate without keys has a row also for an outer row that nothing matches.
    lacks_empty_groups_ = !lifted_.empty() && std::ranges::any_of(sets, [](const auto& set) { return set.empty(); });
    binder_.SetClause("aggregate", location_);
    grouping_.Run({outer_slots.begin(), outer_slots.end()}, outer_ != nullptr ? outer_->domain : std::nullopt);
    for (size_t place = 0; place < outer_slots.size(); ++place)
      result_.keys[place] = grouping_.ColumnOf(outer_slots[place]);
    for (const auto& [syntax, slot] : slots) bound_[syntax] = MakeColumn(grouping_.ColumnOf(slot));
    stage_ = Stage::kGroups;
  }

  Grouping::Slot AddGroupValue(const Syntax& call) {
    if (!IsGroupingCall(call)) {
      const auto is_name = [](const Syntax& node) { return node.kind == Syntax::Kind::kName; };
      const auto is_own = [&](const Syntax& node) {
        return is_name(node) && (from_.Find(node) || !outer_->resolve(node));
      };
      if (outer_ != nullptr && AnyNode(call, is_name) && !AnyNode(call, is_own)) {
        Refuse(call.location, "an aggregate of nothing but outer columns");
      }
      return grouping_.AddCall(BindAggregate(call, scope_));
    }
    if (call.arguments.empty() || call.arguments.size() > kMaxGroupingArguments) {
      throw Mistake(call.location, Format("{} takes 1 to {} keys of GROUP BY", call.name, kMaxGroupingArguments));
    }
    std::vector<Grouping::Slot> keys;
    for (const SyntaxPtr& argument : call.arguments) {
      const std::optional<Grouping::Slot> slot = grouping_.FindKey(*Bind(*argument, scope_));
      if (!slot) throw Mistake(argument->location, "this is no key of GROUP BY");
      keys.push_back(*slot);
    }
    return grouping_.AddGrouping(std::move(keys));
  }

  // Each outer row has its own partitions.
  WindowSyntax WindowOf(const Syntax& call) {
    WindowSyntax window = WholeWindow(select_, *call.window, call.location);
    for (const ColumnRef& key : result_.keys) {
      window.partition.push_back(placeholders_.emplace_back(std::make_shared<const Syntax>()));
      bound_[window.partition.back().get()] = MakeColumn(key);
    }
    return window;
  }

  void BindWindows() {
    const Syntax* first_row = NumberOfFirstRow(select_.qualify);
    if (first_row != nullptr && !WindowOf(*first_row).base.empty()) first_row = nullptr;
    ForEachLate(IsWindowCall, [&](const Syntax& written) {
      if (&written == first_row) return;
      Syntax call = written;
      call.window = WindowOf(written);
      binder_.SetClause("window", call.location);
      bound_[&written] = MakeColumn(AddWindowCall(draft_, relation_, call, scope_));
    });
    if (first_row == nullptr) return Filter("qualify", select_.qualify);
    // Keeping the first row of each key takes no sort.
    binder_.SetClause("qualify", first_row->location);
    const WindowSyntax window = WindowOf(*first_row);
    std::vector<ColumnId> keys;
    for (const SyntaxPtr& key : window.partition) keys.push_back(Computed(*key));
    Order order;
    for (const SortSyntax& key : window.order) order.push_back({Computed(*key.value), key.descending, key.nulls_first});
    AddFirstRow(draft_, relation_, std::move(keys), order);
  }

  ColumnId Computed(const Syntax& syntax) { return AddValue(draft_, relation_, Bind(syntax, scope_)).id; }

  void BindOutputs() {
    may_unnest_ = true;
    Layout columns;
    for (const Output& output : outputs_) {
      binder_.SetClause("select", output.location);
      const ExprPtr value = ValueOf(output);
      if (columns.empty()) first_value_ = value;
      columns.push_back(AddValue(draft_, relation_, value, output.name));
      if (output.syntax) bound_[output.syntax.get()] = MakeColumn(columns.back());
    }
    may_unnest_ = false;
    relation_.columns = std::move(columns);
  }

  ColumnId OrderKey(const Syntax& key) {
    const Output* output = FindOutput(outputs_, key, true);
    return output != nullptr ? relation_.columns[output - outputs_.data()].id : Computed(key);
  }

  void BindOrder() {
    binder_.SetClause("select", location_);
    Order order;
    for (const SortSyntax& key : select_.order) {
      for (const ColumnId id : key.value ? std::vector{OrderKey(*key.value)} : IdsOf(relation_.columns)) {
        order.push_back({id, key.descending, key.nulls_first});
      }
    }
    std::vector<ColumnId> keys = select_.distinct ? IdsOf(relation_.columns) : std::vector<ColumnId>();
    for (const SyntaxPtr& key : select_.distinct_on) keys.push_back(OrderKey(*key));
    if (!keys.empty()) {
      binder_.SetClause("distinct", location_);
      for (const ColumnRef& key : result_.keys) keys.push_back(key.id);
      AddFirstRow(draft_, relation_, std::move(keys), order);
    }
    if (!order.empty()) SortBy(relation_, order);
  }

  int64_t CountOf(const SyntaxPtr& count, int64_t otherwise) {
    if (count == nullptr) return otherwise;
    binder_.SetClause("limit", count->location);
    const Value value = binder_.variables().Constant(*count, TypeKind::kBigint);
    if (value.integer < 0 && !value.is_null) throw Mistake(count->location, "this cannot be negative");
    return value.is_null ? otherwise : static_cast<int64_t>(value.integer);
  }

  void BindLimit() {
    const int64_t limit = CountOf(select_.limit, -1);
    const int64_t offset = CountOf(select_.offset, 0);
    if (limit < 0 && offset == 0) return;
    result_.one_row_each |= limit == 0 || limit == 1;
    if (result_.keys.empty()) return AddLimit(draft_, relation_, limit, offset);
    const ExprPtr number = MakeCall("-", {AddRowNumber(draft_, relation_, IdsOf(result_.keys)), BigintLiteral(offset)});
    AddFilter(draft_, relation_,
              MakeCall("between", {number, BigintLiteral(1), BigintLiteral(limit < 0 ? INT64_MAX : limit)}));
  }

  // For a scalar subquery, the missing groups can be made up for after the join. Any other needs a domain.
  void FindValueWithoutRow() {
    const bool is_simple = outer_->is_scalar && result_.one_row_each && select_.grouping_sets.empty() &&
                           !select_.having && !select_.qualify && !select_.limit && !select_.offset;
    if (is_simple && IsNullWithout(draft_, first_value_, grouping_.NullOverNoRows())) return;
    if (is_simple) result_.value_without_row = grouping_.OverNoRows(first_value_);
    if (result_.value_without_row == nullptr) outer_->NeedDomain(lifted_);
  }

  QueryBinder& binder_;
  Draft& draft_;
  const Select& select_;
  const Location location_;
  Correlation* const outer_;
  From from_;
  const std::vector<Output> outputs_;
  BoundQuery result_;
  Relation& relation_ = result_.relation;
  const Scope scope_;
  const SubqueryHost host_;
  Grouping grouping_;

  Stage stage_ = Stage::kTables;
  std::map<const Syntax*, ExprPtr> bound_;  // Nodes that have a column already.
  std::vector<SyntaxPtr> placeholders_;     // Nodes that are there only to be in `bound_`.
  std::vector<const Output*> aliases_;      // Being bound, each for the one before.
  bool may_unnest_ = false;
  ColumnSet lifted_;  // The outer columns of the lifted conditions.
  bool lacks_empty_groups_ = false;
  ExprPtr first_value_;
};

}  // namespace

BoundQuery BindSelect(QueryBinder& binder, const Query& query, Correlation* outer) {
  binder.SetClause("select", query.location);
  return SelectBinder(binder, query, outer).Run();
}

}  // namespace sluice::sql
