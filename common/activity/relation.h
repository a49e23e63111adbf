// Builds a workflow from bound expressions. The steps of a YAML file and the clauses of a SELECT both come down to
// these functions. They throw an Error of kind kUsage, without a place, where types do not fit.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/activity/workflow.h"
#include "common/expr/aggregates.h"

namespace sluice {

// Whether a target that keeps order must get the rows in their logical order.
enum class Promise : uint8_t {
  kNone,
  kSourceOrder,  // Ends at a join, an aggregate or a dedupe.
  kSorted,       // Ends at an aggregate.
};

inline constexpr NodeId kNoNode = UINT32_MAX;

// A node as the binder sees it. Choosing, naming and sorting columns only changes this, and adds no activity.
struct Relation {
  NodeId node = kNoNode;
  Layout columns;  // That users can name, under the names that they have here.
  Order order;     // The logical order, in which no two rows tie. Mostly of hidden columns.
  Promise promise = Promise::kNone;
};

inline constexpr size_t kMaxActivities = 10'000;

// A workflow being built. New nodes take the current origin and unit.
struct Draft {
  Workflow workflow;
  std::shared_ptr<const Origin> origin;
  uint32_t unit = 0;
  uint32_t units = 0;              // The highest so far.
  std::vector<ColumnSet> outputs;  // As OutputColumns.

  const ColumnTable& columns() const { return *workflow.columns; }
  const ColumnRef& NewColumn(std::string name, Type type);
  const ColumnSet& OutputOf(NodeId node) const;
  NodeId Add(ActivityPtr activity, NodeId first = kNoNode, NodeId second = kNoNode);
};

Relation AddRead(Draft& draft, std::shared_ptr<const Source> source);
// The target must have been bound to SchemaOf(input).
Schema SchemaOf(const Relation& input);
NodeId AddWrite(Draft& draft, const Relation& input, std::shared_ptr<const Target> target);

// The functions below extend `relation`. Columns that they make are hidden unless said otherwise: the caller puts them
// in Relation::columns.

// One activity for each conjunct.
void AddFilter(Draft& draft, Relation& relation, const ExprPtr& condition);
void AddCheck(Draft& draft, Relation& relation, SelectOp check);

// Returns a column that holds the value, under `name`. Adds nothing if the value is a column already.
ColumnRef AddValue(Draft& draft, Relation& relation, const ExprPtr& value, const std::string& name = {});

// Returns the element.
ColumnRef AddUnnest(Draft& draft, Relation& relation, const ColumnRef& list);

// Computes the inputs of an aggregate, and gives its result a column.
AggregateCall PrepareCall(Draft& draft, Relation& relation, const BoundAggregate& aggregate, std::string name = {});
// Afterwards the relation's columns are the keys, and then the calls' results.
void AddAggregate(Draft& draft, Relation& relation, const Layout& keys, std::vector<AggregateCall> calls);

// Keeps the first row of each key by `order`, and then by the relation's own.
void AddFirstRow(Draft& draft, Relation& relation, std::vector<ColumnId> keys, const Order& order);
// Over all the relation's columns.
void AddDistinct(Draft& draft, Relation& relation);

void SortBy(Relation& relation, const Order& order);
// A negative limit is none.
void AddLimit(Draft& draft, Relation& relation, int64_t limit, int64_t offset = 0);

// Fills in the window's ties.
void AddWindow(Draft& draft, Relation& relation, WindowOp window);
// Binds a call with OVER, whose inputs are bound in `scope`, and returns its result. Throws a Mistake.
ColumnRef AddWindowCall(Draft& draft, Relation& relation, const Syntax& call, const Scope& scope);

// `right`, under new column ids if it shares any with `left`. Call it before binding a join's condition.
Relation Apart(Draft& draft, const Relation& left, Relation right);

struct JoinRequest {
  JoinKind kind = JoinKind::kInner;
  std::vector<std::pair<ExprPtr, ExprPtr>> keys;  // Of the left and of the right; cast here to their common type.
  bool nulls_match = false;
  ExprPtr residual;
  std::string right_name;
};
// `right` must be Apart. Leaves the relation's columns as they are; the right's, where the kind passes them, are
// hidden.
JoinSpec AddJoin(Draft& draft, Relation& relation, Relation right, const JoinRequest& request);

// For reordering joins. AsJoin and AsRead give null for any other activity.
ActivityPtr MakeJoin(JoinSpec join);
const JoinSpec* AsJoin(const Activity& activity);
const ReadSpec* AsRead(const Activity& activity);

// These match columns by place, cast them to their common types, and keep the left's names.
void CastToCommonTypes(Draft& draft, Relation& left, Relation& right);
Relation UnionOf(Draft& draft, std::span<const Relation> sides);
void AddUnion(Draft& draft, Relation& relation, Relation right);
void AddDifference(Draft& draft, Relation& relation, Relation right);
void AddIntersection(Draft& draft, Relation& relation, Relation right);

// Both values in their common type. `what` names them in the message if they have none.
std::pair<ExprPtr, ExprPtr> InCommonType(const ExprPtr& left, const ExprPtr& right, std::string_view what);

}  // namespace sluice
