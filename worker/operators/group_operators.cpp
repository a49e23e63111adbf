// The operators that group rows by key: aggregate and first-row.
#include <algorithm>

#include "worker/operators/grouper.h"
#include "worker/operators/operator.h"

namespace sluice::exec {
namespace {

template <typename GrouperKind>
class Grouping final : public Operator {
 public:
  Grouping(GroupingSpec spec, Workspace& workspace) : grouper_(std::move(spec), workspace) {}

  void Push(const Batch& batch) override { grouper_.Push(batch); }
  void Finish() override { grouper_.Finish(); }

 private:
  GrouperKind grouper_;
};

Layout ColumnsAt(const Layout& layout, const Places& places) {
  Layout columns;
  for (const size_t place : places) columns.push_back(layout[place]);
  return columns;
}

// `kept` are the output's places among the keys and the tallies' columns.
std::unique_ptr<Operator> MakeGrouping(GroupingSpec spec, Places kept, bool partial, const OperatorContext& context) {
  Downstream& downstream = context.downstream;
  spec.emit = [&downstream, kept = std::move(kept)](const Batch& batch) { downstream.Emit(Project(batch, kept)); };
  spec.report = [&downstream, layout = ColumnsAt(context.input, spec.keys)](const Batch& keys, const RowErrors& errors,
                                                                            const std::string& name) {
    downstream.Report(keys, layout, errors, name, OnFail::kReject);
  };
  if (partial) return std::make_unique<Grouping<PartialGrouper>>(std::move(spec), context.workspace);
  return std::make_unique<Grouping<Grouper>>(std::move(spec), context.workspace);
}

// Whether equal values are also alike, unlike 0.0 and -0.0.
bool EqualMeansAlike(const Type& type) {
  return !type.is_floating() && !type.is_nested() && !type.is(TypeKind::kInterval);
}

}  // namespace

std::unique_ptr<Operator> MakeOperator(const AggregateOp& op, const OperatorContext& context) {
  GroupingSpec spec{.keys = PlacesOf(context.input, op.keys)};
  Layout emitted = ColumnsAt(context.input, spec.keys);
  for (size_t i = 0; i < op.calls.size(); ++i) {
    const AggregateCall& call = op.calls[i];
    const Places inputs = op.phase == Phase::kFinal ? PlacesOf(context.input, op.partials[i])
                                                    : PlacesOf(context.input, AccumulatorInputs(call));
    const auto make = [&call, &workspace = context.workspace, phase = op.phase,
                       types = TypesAt(context.input, inputs)] {
      return MakeAccumulator(call, phase, types, workspace);
    };
    spec.tallies.push_back({inputs, make, call.result.name});
    if (op.phase == Phase::kPartial) {
      emitted.insert(emitted.end(), op.partials[i].begin(), op.partials[i].end());
    } else {
      emitted.push_back(call.result);
    }
  }
  return MakeGrouping(std::move(spec), PlacesOf(emitted, context.output), op.phase == Phase::kPartial, context);
}

std::unique_ptr<Operator> MakeOperator(const FirstRowOp& op, const OperatorContext& context) {
  if (op.keys.empty()) {
    return MakeOperator(SortOp{.keys = op.order, .limit = 1}, context);
  }
  GroupingSpec spec{.keys = PlacesOf(context.input, op.keys)};
  Places held;
  Places kept;
  for (const size_t place : PlacesOf(context.input, context.output)) {
    const auto key = std::find(spec.keys.begin(), spec.keys.end(), place);
    const bool from_key = key != spec.keys.end() && (op.order.empty() || EqualMeansAlike(context.input[place].type));
    kept.push_back(from_key ? static_cast<size_t>(key - spec.keys.begin()) : spec.keys.size() + PlaceIn(held, place));
  }
  if (!held.empty()) {
    PickSpec pick{.emitted = held.size()};
    pick.ordering.Add(context.input, op.order);
    for (size_t& place : pick.ordering.places) place = PlaceIn(held, place);
    pick.types = TypesAt(context.input, held);
    spec.tallies.push_back({held, [pick] { return MakePick(pick); }});
  }
  return MakeGrouping(std::move(spec), std::move(kept), op.partial, context);
}

}  // namespace sluice::exec
