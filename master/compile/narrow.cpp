#include "master/compile/narrow.h"

#include <algorithm>

#include "common/activity/relation.h"
#include "common/connector/narrowing.h"

namespace sluice {
namespace {

bool OnlyFeeds(const Operation& operation, const ScanRequest& request) {
  if (const auto* compute = std::get_if<ComputeOp>(&operation.op)) return compute->columns.empty();
  if (const auto* select = std::get_if<SelectOp>(&operation.op)) {
    return select->on_fail == OnFail::kDrop && std::ranges::count(request.filters, select->condition) > 0;
  }
  return std::holds_alternative<LoadOp>(operation.op);
}

// The stage's partial aggregate, if it is a chain that does nothing else with the rows but send the groups on.
const AggregateOp* SoleAggregate(const Stage& stage, const ScanRequest& request) {
  const std::vector<Operation>& operations = stage.operations;
  if (operations.size() < 2 || !std::holds_alternative<ExchangeOp>(operations.back().op)) return nullptr;
  for (size_t i = 0; i < operations.size(); ++i) {
    if (operations[i].input + 1 != static_cast<int32_t>(i)) return nullptr;
    if (i + 2 < operations.size() && !OnlyFeeds(operations[i], request)) return nullptr;
  }
  const auto* aggregate = std::get_if<AggregateOp>(&operations[operations.size() - 2].op);
  return aggregate != nullptr && aggregate->phase == Phase::kPartial ? aggregate : nullptr;
}

void LoadPartials(const AggregateOp& aggregate, const ColumnTable& columns, Stage& stage, Plan& plan) {
  Layout loaded = columns.LayoutOf(aggregate.keys);
  for (const Layout& partial : aggregate.partials) loaded.insert(loaded.end(), partial.begin(), partial.end());
  auto& scan = std::get<ScanInput>(stage.input);
  scan.request = {};
  scan.position = 0;
  LoadOp load;
  for (uint32_t field = 0; field < loaded.size(); ++field) {
    scan.request.columns.push_back({.field = field, .column = loaded[field]});
    load.columns.push_back(field);
  }
  // Their counts would be of groups, not of rows.
  for (const Operation& operation : stage.operations) plan.activities[operation.activity].statistics_key.clear();
  plan.activities[scan.activity].statistics_key.clear();
  Operation exchange = std::move(stage.operations.back());
  exchange.input = 0;
  stage.operations = {{.op = load, .output = loaded, .activity = scan.activity}, std::move(exchange)};
}

bool IsScannedOnce(const Plan& plan, uint32_t source) {
  return std::ranges::count_if(plan.stages, [&](const Stage& stage) {
           const ScanInput* scan = stage.SourceScan();
           return scan != nullptr && scan->source == source;
         }) == 1;
}

}  // namespace

void NarrowScans(const Workflow& workflow, int slots, Plan& plan) {
  for (Stage& stage : plan.stages) {
    const ScanInput* scan = stage.SourceScan();
    if (scan == nullptr) continue;
    const Source* source = AsRead(*workflow.nodes[scan->activity].activity)->source.get();
    const auto* narrowing = dynamic_cast<const NarrowingSource*>(source);
    if (narrowing == nullptr || !IsScannedOnce(plan, scan->source)) continue;
    const AggregateOp* aggregate = SoleAggregate(stage, scan->request);
    const ScanAggregate offered =
        aggregate != nullptr ? ScanAggregate{aggregate->keys, aggregate->calls} : ScanAggregate{};
    const auto narrowed = narrowing->Narrow(scan->request, aggregate != nullptr ? &offered : nullptr, slots);
    plan.sources[scan->source].spec = narrowed.source->spec();
    stage.units = narrowed.source->units();
    if (aggregate != nullptr && narrowed.aggregates) LoadPartials(*aggregate, *workflow.columns, stage, plan);
  }
}

}  // namespace sluice
