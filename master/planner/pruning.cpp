#include "master/planner/pruning.h"

#include <algorithm>

#include "master/planner/scans.h"

namespace sluice::planner {
namespace {

ColumnSet KeysOf(const std::vector<ColumnId>& keys, const Order& order) {
  return Union(SetOf(keys), SetOf(IdsOf(order)));
}

// What a kind of operation reads and makes.
struct Use {
  ColumnSet reads;
  ColumnSet makes;
  bool can_fail = false;

  void Evaluates(const Expr& expr) {
    reads = Union(reads, Difference(ColumnsOf(expr), makes));
    can_fail |= TraitsOf(expr).can_fail;
  }

  void operator()(const LoadOp& /*load*/) {}
  void operator()(const SelectOp& select) {
    Evaluates(*select.condition);
    can_fail |= select.on_fail != OnFail::kDrop;
  }
  void operator()(const ComputeOp& compute) {
    for (const auto& [column, value] : compute.columns) {
      Evaluates(*value);
      makes = Union(makes, {column.id});
    }
  }
  void operator()(const UnnestOp& unnest) {
    reads = {unnest.list};
    makes = SetOf({unnest.element.id, unnest.ordinal.id});
  }
  void operator()(const JoinOp& join) {
    reads = Union(SetOf(join.probe_keys), SetOf(join.build_keys));
    if (join.residual != nullptr) Evaluates(*join.residual);
    makes = SetOf({join.mark.id});
  }
  void operator()(const AggregateOp& aggregate) {
    reads = SetOf(aggregate.keys);
    for (size_t place = 0; place < aggregate.calls.size(); ++place) {
      const AggregateCall& call = aggregate.calls[place];
      const ColumnSet state =
          aggregate.phase == Phase::kComplete ? ColumnSet{} : SetOf(IdsOf(aggregate.partials[place]));
      reads = Union(reads, aggregate.phase == Phase::kFinal ? state : ColumnsOf(call));
      makes = Union(makes, aggregate.phase == Phase::kPartial ? state : ColumnSet{call.result.id});
    }
  }
  void operator()(const FirstRowOp& first) { reads = KeysOf(first.keys, first.order); }
  void operator()(const SortOp& sort) { reads = KeysOf({}, sort.keys); }
  void operator()(const WindowOp& window) {
    reads = KeysOf(window.partition, Then(window.order, window.ties));
    for (const WindowCall& entry : window.calls) {
      reads = Union(reads, ColumnsOf(entry.call));
      makes = Union(makes, {entry.call.result.id});
    }
  }
  void operator()(const ExchangeOp& /*send*/) {}
  void operator()(const KeepOp& /*keep*/) {}
  void operator()(const WriteOp& /*write*/) { can_fail = true; }
};

bool IsEnd(const Operation& operation) {
  return std::holds_alternative<ExchangeOp>(operation.op) || std::holds_alternative<WriteOp>(operation.op);
}

Use UseOf(const Operation& operation) {
  Use use;
  std::visit(use, operation.op);
  if (IsEnd(operation)) use.reads = SetOf(IdsOf(operation.output));
  return use;
}

void DropUnwantedColumns(ComputeOp& compute, ColumnSet wanted) {
  std::vector<std::pair<ColumnRef, ExprPtr>> kept;
  for (auto entry = compute.columns.rbegin(); entry != compute.columns.rend(); ++entry) {
    if (!Contains(wanted, entry->first.id)) continue;
    wanted = Union(wanted, ColumnsOf(*entry->second));
    kept.push_back(std::move(*entry));
  }
  compute.columns.assign(kept.rbegin(), kept.rend());
}

void DropUnwantedCalls(AggregateOp& aggregate, const ColumnSet& wanted) {
  for (auto place = std::ssize(aggregate.calls); place-- > 0;) {
    const ColumnRef& made =
        aggregate.phase == Phase::kPartial ? aggregate.partials[place].front() : aggregate.calls[place].result;
    if (Contains(wanted, made.id)) continue;
    aggregate.calls.erase(aggregate.calls.begin() + place);
    if (aggregate.phase != Phase::kComplete) aggregate.partials.erase(aggregate.partials.begin() + place);
  }
}

void DropUnwantedWork(Operation& operation, const ColumnSet& wanted) {
  if (auto* compute = std::get_if<ComputeOp>(&operation.op)) DropUnwantedColumns(*compute, wanted);
  if (auto* aggregate = std::get_if<AggregateOp>(&operation.op)) DropUnwantedCalls(*aggregate, wanted);
  if (auto* unnest = std::get_if<UnnestOp>(&operation.op); unnest && !Contains(wanted, unnest->ordinal.id)) {
    unnest->ordinal = {};
  }
}

void RemoveEmptyComputes(std::vector<Operation>& operations) {
  std::vector<Operation> kept;
  std::vector<int32_t> new_places;
  for (Operation& operation : operations) {
    if (operation.input >= 0) operation.input = new_places[operation.input];
    const auto* compute = std::get_if<ComputeOp>(&operation.op);
    const bool empty = compute != nullptr && compute->columns.empty();
    new_places.push_back(empty ? operation.input : static_cast<int32_t>(kept.size()));
    if (!empty) kept.push_back(std::move(operation));
  }
  operations = std::move(kept);
}

class Pruner {
 public:
  Pruner(StageGraph& graph, const ColumnTable& columns)
      : graph_(graph), columns_(columns), carried_(graph.plan.exchanges.size()) {}

  // All stages that read this one's exchanges must have been narrowed. Returns what it needs of its input.
  ColumnSet Narrow(Stage& stage) {
    // The stage's input comes first.
    std::vector<ColumnSet> wanted(stage.operations.size() + 1);
    for (size_t place = stage.operations.size(); place-- > 0;) {
      Operation& operation = stage.operations[place];
      ColumnSet& input = wanted[operation.input + 1];
      input = Union(input, Narrow(stage, operation, wanted[place + 1]));
    }
    RemoveEmptyComputes(stage.operations);
    if (const auto* from = std::get_if<ExchangeInput>(&stage.input)) Carry(from->exchange, wanted[0]);
    return wanted[0];
  }

 private:
  ColumnSet Narrow(const Stage& stage, Operation& operation, const ColumnSet& wanted) {
    DropUnwantedWork(operation, wanted);
    if (const auto* send = std::get_if<ExchangeOp>(&operation.op)) operation.output = Settle(send->exchange);
    if (!IsEnd(operation)) operation.output = columns_.LayoutOf(wanted);

    Use use = UseOf(operation);
    if (const auto* load = std::get_if<LoadOp>(&operation.op)) {
      const ScanRequest& request = std::get<ScanInput>(stage.input).request;
      for (const uint32_t index : load->columns) use.makes.push_back(request.columns[index].column.id);
      use.makes = SetOf(std::move(use.makes));
      use.can_fail = true;
    }
    if (!use.can_fail) operation.position = 0;
    ColumnSet needed = Union(Union(Difference(wanted, use.makes), use.reads), SetOf({operation.position}));
    if (const auto* join = std::get_if<JoinOp>(&operation.op)) {
      Carry(join->build, Intersection(needed, graph_.offered[join->build]));
      needed = Difference(needed, graph_.offered[join->build]);
    }
    return needed;
  }

  void Carry(ExchangeId exchange, const ColumnSet& columns) { carried_[exchange] = Union(carried_[exchange], columns); }

  const Layout& Settle(ExchangeId id) {
    Exchange& exchange = graph_.plan.exchanges[id];
    const std::vector<ColumnId> keys = IdsOf(exchange.keys);
    exchange.columns =
        columns_.LayoutOf(exchange.kind == Exchange::Kind::kSample ? keys : Union(carried_[id], SetOf(keys)));
    return exchange.columns;
  }

  StageGraph& graph_;
  const ColumnTable& columns_;
  std::vector<ColumnSet> carried_;
};

}  // namespace

ColumnSet ReadsOf(const Operation& operation) { return UseOf(operation).reads; }

void Prune(StageGraph& graph, ColumnTable& columns, std::span<const Source* const> sources, bool lazy_scans) {
  Pruner pruner(graph, columns);
  for (auto stage = graph.plan.stages.rbegin(); stage != graph.plan.stages.rend(); ++stage) {
    const ColumnSet needed = pruner.Narrow(*stage);
    auto* scan = std::get_if<ScanInput>(&stage->input);
    if (scan == nullptr) continue;
    std::erase_if(scan->request.columns, [&](const ScanColumn& read) { return !Contains(needed, read.column.id); });
    ArrangeScan(*stage, *sources[scan->source], columns, lazy_scans);
    if (pruner.Narrow(*stage).empty()) scan->position = 0;
  }
}

}  // namespace sluice::planner
