// Adds columns that depend on the other rows of a partition: calls with OVER.

#include <algorithm>

#include "common/activity/relation.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

class WindowActivity : public Activity {
 public:
  WindowActivity(const ColumnTable& columns, WindowOp window) : Activity("window", 1), window_(std::move(window)) {
    traits_.keys = SetOf(window_.partition);
    traits_.depends_on_order = true;
    reads_[0] = Union(traits_.keys, SetOf(IdsOf(Then(window_.order, window_.ties))));
    for (const WindowCall& entry : window_.calls) {
      const AggregateCall& call = entry.call;
      reads_[0] = Union(reads_[0], ColumnsOf(call));
      makes_ = Union(makes_, {call.result.id});
      traits_.can_fail |= !call.arguments.empty() && columns[call.arguments.back()].type.is_numeric();
    }
  }

  ColumnSet ReadsFor(size_t input, const ColumnSet& wanted) const override {
    return Intersection(wanted, makes_).empty() ? ColumnSet{} : reads(input);
  }
  Estimate Estimated(const EstimateInput& input) const override {
    const double rows = input.rows[0];
    if (Intersection(input.wanted, makes_).empty()) return {rows, 0};
    return {rows, SortCost(rows) + ExchangeCost(rows, input.columns, input.wanted)};
  }
  ActivityPtr Remapped(const ColumnMap& map) const override {
    WindowOp window{map(window_.partition), map(window_.order), map(window_.ties), window_.calls};
    for (WindowCall& entry : window.calls) entry.call = map(entry.call);
    return std::make_shared<WindowActivity>(map.table, std::move(window));
  }
  std::string Signature() const override {
    std::string signature = SignatureOf(window_.partition) + SignatureOf(window_.order) + SignatureOf(window_.ties);
    for (const WindowCall& entry : window_.calls) {
      signature += SignatureOf(entry.call) + SignatureOf(entry.from.distance) + SignatureOf(entry.to.distance) +
                   Format("{}{}{}{}", entry.by_rows, entry.ignore_nulls, static_cast<int>(entry.from.kind),
                          static_cast<int>(entry.to.kind));
    }
    return signature;
  }
  std::string Describe(const ColumnTable& columns) const override {
    std::vector<std::string> calls;
    for (const WindowCall& entry : window_.calls) calls.push_back(DescribeCall(entry.call, columns));
    const std::string clauses = (window_.partition.empty() ? "" : "partition by " + columns.Names(window_.partition)) +
                                (window_.order.empty() ? "" : " order by " + columns.Names(window_.order));
    return Format("{} over ({})", Join(calls), Trim(clauses));
  }
  Stream Lower(Lowering& plan, std::span<const Stream> inputs) const override {
    return plan.Window(inputs[0], window_);
  }

 private:
  WindowOp window_;
};

// A function that needs OVER. Its arguments are a value (v), a count (n) and a default for the value (d).
struct WindowFunction {
  std::string_view name;
  std::string_view arguments;
  size_t required = 0;
  TypeKind result = TypeKind::kNull;  // kNull for the value's type.
};

constexpr WindowFunction kWindowFunctions[] = {
    {"row_number", "", 0, TypeKind::kBigint},
    {"rank", "", 0, TypeKind::kBigint},
    {"dense_rank", "", 0, TypeKind::kBigint},
    {"percent_rank", "", 0, TypeKind::kDouble},
    {"cume_dist", "", 0, TypeKind::kDouble},
    {"ntile", "n", 1, TypeKind::kBigint},
    {"lag", "vnd", 1},
    {"lead", "vnd", 1},
    {"first_value", "v", 1},
    {"last_value", "v", 1},
    {"nth_value", "vn", 2},
};

const WindowFunction& FindWindowFunction(const Syntax& call) {
  std::vector<std::string> names;
  for (const WindowFunction& function : kWindowFunctions) {
    if (function.name == call.name) return function;
    names.emplace_back(function.name);
  }
  throw Mistake(call.location, Format("{} is neither an aggregate nor a window function{}", Quoted(call.name),
                                      DidYouMean(call.name, names)));
}

BoundAggregate BindWindowFunction(const Syntax& call, const Scope& scope) {
  const WindowFunction& function = FindWindowFunction(call);
  const size_t most = function.arguments.size();
  if (call.arguments.size() < function.required || call.arguments.size() > most) {
    throw Mistake(call.location, Format("{} takes {}{} arguments, not {}", call.name,
                                        function.required < most ? Format("{} to ", function.required) : "", most,
                                        call.arguments.size()));
  }
  if (call.distinct || call.filter != nullptr || !call.order.empty()) {
    throw Mistake(call.location, Format("{} takes no DISTINCT, FILTER or ORDER BY of its own", call.name));
  }
  BoundAggregate bound{.function = call.name, .result = function.result};
  for (size_t place = 0; place < call.arguments.size(); ++place) {
    ExprPtr argument = Bind(*call.arguments[place], scope);
    if (function.arguments[place] == 'n') {
      if (!argument->type.is_integer()) throw Mistake(call.arguments[place]->location, "this must be a whole number");
      argument = MakeCast(argument, TypeKind::kBigint);
    } else if (function.arguments[place] == 'd') {
      argument = MakeCast(argument, bound.result);
    } else {
      bound.result = argument->type;
    }
    bound.arguments.push_back(std::move(argument));
  }
  return bound;
}

// The type in which a frame's distance is measured.
Type DistanceType(const Syntax& offset, const WindowOp& window, bool by_rows, const ColumnTable& columns) {
  if (by_rows) return TypeKind::kBigint;
  if (window.order.size() != 1)
    throw Mistake(offset.location, "a RANGE with a distance needs exactly one ORDER BY key");
  const Type& key = columns[window.order[0].column].type;
  if (key.is_numeric()) return key;
  if (key.is(TypeKind::kDate) || key.is(TypeKind::kTimestamp) || key.is(TypeKind::kTimestampTz)) {
    return TypeKind::kInterval;
  }
  throw Mistake(offset.location, Format("a RANGE cannot measure distances in {}; use ROWS", key.ToString()));
}

Value BindDistance(const Syntax& offset, const Type& type, const Scope& scope) {
  const ExprPtr written = Bind(offset, scope);
  const ExprPtr distance = MakeCast(written, type);
  const Value& value = distance->literal;
  if (distance->kind != Expr::Kind::kLiteral || value.is_null || value.integer < 0 || value.real < 0) {
    throw Mistake(offset.location, "a frame's distance must be a constant that is not negative");
  }
  if (MakeCast(distance, written->type)->literal != written->literal) {
    throw Mistake(offset.location, Format("this distance is no {}; cast the ORDER BY key", type.ToString()));
  }
  return value;
}

}  // namespace

void AddWindow(Draft& draft, Relation& relation, WindowOp window) {
  window.partition = WithoutRepeats(window.partition);
  window.order = Then(window.order, {});
  const Order whole = Then(window.order, relation.order);
  window.ties.assign(whole.begin() + static_cast<ptrdiff_t>(window.order.size()), whole.end());
  relation.node = draft.Add(std::make_shared<WindowActivity>(draft.columns(), std::move(window)), relation.node);
}

ColumnRef AddWindowCall(Draft& draft, Relation& relation, const Syntax& call, const Scope& scope) {
  const WindowSyntax& over = *call.window;
  if (!over.base.empty()) throw Mistake(call.location, Format("there is no window {}", Quoted(over.base)));
  if (over.unit == WindowSyntax::Unit::kGroups) throw Mistake(call.location, "GROUPS frames are not supported");

  WindowOp window;
  for (const SyntaxPtr& key : over.partition)
    window.partition.push_back(AddValue(draft, relation, Bind(*key, scope)).id);
  for (const SortSyntax& key : over.order) {
    window.order.push_back({AddValue(draft, relation, Bind(*key.value, scope)).id, key.descending, key.nulls_first});
  }
  const bool by_rows = over.unit == WindowSyntax::Unit::kRows;
  const auto bind_bound = [&](const auto& written) {
    FrameBound bound{static_cast<FrameBound::Kind>(written.kind)};
    if (written.offset != nullptr) {
      bound.distance =
          BindDistance(*written.offset, DistanceType(*written.offset, window, by_rows, draft.columns()), scope);
    }
    return bound;
  };
  const BoundAggregate function = IsAggregateCall(call) ? BindAggregate(call, scope) : BindWindowFunction(call, scope);
  window.calls.push_back({PrepareCall(draft, relation, function), by_rows, bind_bound(over.start), bind_bound(over.end),
                          call.ignore_nulls});
  ColumnRef result = window.calls[0].call.result;
  AddWindow(draft, relation, std::move(window));
  return result;
}

}  // namespace sluice
