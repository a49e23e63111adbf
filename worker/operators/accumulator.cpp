// Chooses the accumulator for a call, and wraps it for FILTER, DISTINCT and the NULLs that it skips.
#include "worker/operators/accumulator.h"

#include <algorithm>

#include "worker/operators/grouper.h"

namespace sluice::exec {
namespace {

class Wrapper : public Accumulator {
 public:
  explicit Wrapper(AccumulatorPtr inner) : inner_(std::move(inner)) {}

  void Resize(size_t groups) override { inner_->Resize(groups); }
  void Emit(size_t first, size_t count, std::vector<Column>& output, RowErrors& errors) override {
    inner_->Emit(first, count, output, errors);
  }
  size_t bytes() const override { return inner_->bytes(); }

 protected:
  void AddRows(Batch inputs, Rows groups, Rows rows) {
    std::vector<uint32_t> kept(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) kept[i] = groups[rows[i]];
    if (!rows.empty()) inner_->Add(KeepRows(std::move(inputs), rows), kept);
  }

  AccumulatorPtr inner_;
};

// Passes the rows whose last input is true, without that input.
class Filtered final : public Wrapper {
 public:
  using Wrapper::Wrapper;

  void Add(const Batch& inputs, Rows groups) override {
    const Column& flags = inputs.columns.back();
    const auto holds = [&](uint32_t row) { return !flags.IsNull(row) && flags.data<uint8_t>()[row] != 0; };
    AddRows({inputs.rows, {inputs.columns.begin(), inputs.columns.end() - 1}}, groups, RowsWhere(inputs.rows, holds));
  }
};

// Passes the rows that have a value in one of the inputs.
class SkipsNulls final : public Wrapper {
 public:
  SkipsNulls(AccumulatorPtr inner, size_t place) : Wrapper(std::move(inner)), place_(place) {}

  void Add(const Batch& inputs, Rows groups) override {
    const uint8_t* valid = inputs.columns[place_].valid();
    if (valid == nullptr) return inner_->Add(inputs, groups);
    AddRows(inputs, groups, RowsWhere(inputs.rows, [valid](uint32_t row) { return valid[row] != 0; }));
  }

 private:
  size_t place_;
};

// Passes each group's different rows once, in the order of their arrival; if `counts`, with their number as a last
// input.
class Distinct final : public Wrapper {
 public:
  Distinct(AccumulatorPtr inner, size_t inputs, bool counts, Workspace& workspace)
      : Wrapper(std::move(inner)), grouper_(SpecFor(inputs, counts), workspace) {}

  void Add(const Batch& inputs, Rows groups) override {
    Batch batch = inputs;
    batch.columns.insert(batch.columns.begin(), ColumnOf(TypeKind::kInt, groups));
    grouper_.Push(batch);
  }

  void Emit(size_t first, size_t count, std::vector<Column>& output, RowErrors& errors) override {
    if (first == 0) grouper_.Finish();
    inner_->Emit(first, count, output, errors);
  }

 private:
  GroupingSpec SpecFor(size_t inputs, bool counts) {
    GroupingSpec spec{.keys = ConsecutivePlaces(0, inputs + 1)};
    if (counts) {
      spec.tallies.push_back({.make = [] {
        return MakeFold({.function = "count", .result = {.type = TypeKind::kBigint}}, Phase::kComplete, {});
      }});
    }
    spec.emit = [this](const Batch& batch) {
      inner_->Add({batch.rows, {batch.columns.begin() + 1, batch.columns.end()}},
                  {batch.columns[0].data<uint32_t>(), batch.rows});
    };
    return spec;
  }

  Grouper grouper_;
};

Ordering OrderingOf(const AggregateCall& call, Ordering ordering = {}) {
  size_t place = call.arguments.size();
  for (const SortKey& key : call.order) ordering.Add(place++, {key.descending, key.nulls_first});
  return ordering;
}

AccumulatorPtr MakeMinOrMax(const Type& type, bool maximum) {
  if (AccumulatorPtr extreme = MakeExtreme(type, maximum)) return extreme;
  return std::make_unique<SkipsNulls>(MakePick({{type}, {{0}, {{.descending = maximum}}}, false, 1}), 0);
}

// The most frequent value, and of several the one that arrived first.
AccumulatorPtr MakeMode(const Type& type, Workspace& workspace) {
  AccumulatorPtr pick = MakePick({{type, TypeKind::kBigint}, {{1}, {{.descending = true}}}, false, 1});
  return std::make_unique<SkipsNulls>(std::make_unique<Distinct>(std::move(pick), 1, true, workspace), 0);
}

// first, last, any_value, arg_min and arg_max.
AccumulatorPtr MakeRowChoice(const AggregateCall& call, Phase phase, std::vector<Type> types) {
  if (phase == Phase::kFinal) types.pop_back();
  const size_t inputs = types.size();
  PickSpec spec{.types = std::move(types), .last_of_ties = call.function == "last"};
  spec.emits_seen = phase == Phase::kPartial;
  spec.emitted = phase == Phase::kPartial ? inputs : 1;
  if (call.arguments.size() == 2) spec.ordering.Add(1, {.descending = call.function == "arg_max"});
  spec.ordering = OrderingOf(call, spec.ordering);
  if (spec.last_of_ties) {
    for (Direction& direction : spec.ordering.directions) direction = {!direction.descending, !direction.nulls_first};
  }
  AccumulatorPtr pick = MakePick(std::move(spec));
  if (phase == Phase::kFinal) return std::make_unique<Filtered>(std::move(pick));
  if (call.function == "first" || call.function == "last") return pick;
  for (size_t place = 0; place < call.arguments.size(); ++place)
    pick = std::make_unique<SkipsNulls>(std::move(pick), place);
  return pick;
}

AccumulatorPtr MakeFunction(const AggregateCall& call, Phase phase, const std::vector<Type>& inputs,
                            Workspace& workspace) {
  const std::string& name = call.function;
  if (AccumulatorPtr fold = MakeFold(call, phase, inputs)) return fold;
  if (const std::optional<bool> maximum = SeeksMaximum(call)) return MakeMinOrMax(inputs[0], *maximum);
  if (name == "mode") return MakeMode(inputs[0], workspace);
  if (name == "list") return MakeSorted(call, OrderingOf(call), workspace);
  if (name == "string_agg") return std::make_unique<SkipsNulls>(MakeSorted(call, OrderingOf(call), workspace), 0);
  if (name.starts_with("quantile")) return std::make_unique<SkipsNulls>(MakeSorted(call, {{0}, {{}}}, workspace), 0);
  return MakeRowChoice(call, phase, inputs);
}

}  // namespace

std::optional<bool> SeeksMaximum(const AggregateCall& call) {
  if (call.function == "max" || call.function == "bool_or") return true;
  if (call.function == "min" || call.function == "bool_and") return false;
  return std::nullopt;
}

std::vector<ColumnId> AccumulatorInputs(const AggregateCall& call) {
  std::vector<ColumnId> ids = call.arguments;
  if (!SeeksMaximum(call).has_value() && call.function != "mode") {
    for (const SortKey& key : call.order) ids.push_back(key.column);
  }
  if (call.filter != 0) ids.push_back(call.filter);
  return ids;
}

AccumulatorPtr MakeAccumulator(const AggregateCall& call, Phase phase, const std::vector<Type>& inputs,
                               Workspace& workspace) {
  if (phase == Phase::kFinal) return MakeFunction(call, phase, inputs, workspace);
  const std::vector<Type> values(inputs.begin(), inputs.end() - (call.filter != 0 ? 1 : 0));
  AccumulatorPtr accumulator = MakeFunction(call, phase, values, workspace);
  if (call.distinct && !SeeksMaximum(call).has_value()) {
    accumulator = std::make_unique<Distinct>(std::move(accumulator), values.size(), false, workspace);
  }
  return call.filter != 0 ? std::make_unique<Filtered>(std::move(accumulator)) : std::move(accumulator);
}

}  // namespace sluice::exec
