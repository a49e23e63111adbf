#include "master/compile/explain.h"

#include <set>

#include "common/activity/relation.h"
#include "common/base/strings.h"
#include "common/connector/narrowing.h"
#include "common/connector/registry/registry.h"

namespace sluice {
namespace {

// In the order of Exchange::Kind.
constexpr std::string_view kExchangeKinds[] = {"gathered", "hashed", "sorted by range", "kept in order", "sampled"};

std::vector<ExplainedActivity> ExplainActivities(const CostedWorkflow& costed) {
  std::vector<ExplainedActivity> activities;
  for (const Node& node : costed.workflow.nodes) {
    const Estimate& estimate = costed.estimates[activities.size()];
    activities.push_back({node.origin->dataset, node.origin->step, node.activity->Describe(*costed.workflow.columns),
                          node.origin->location.line, std::vector(node.inputs().begin(), node.inputs().end()),
                          estimate.rows, estimate.cost});
  }
  return activities;
}

std::string ExchangeName(const Plan& plan, ExchangeId id) {
  const Exchange& exchange = plan.exchanges[id];
  return Format("exchange {} ({}{})", id + 1, kExchangeKinds[static_cast<size_t>(exchange.kind)],
                exchange.buckets > 1 ? Format(", {} buckets", exchange.buckets) : "");
}

void ExplainScan(const Workflow& workflow, const Plan& plan, const ScanInput& scan, ExplainedStage& stage) {
  std::shared_ptr<const Source> planned = AsRead(*workflow.nodes[scan.activity].activity)->source;
  if (dynamic_cast<const NarrowingSource*>(planned.get()) != nullptr)
    planned = OpenSource(plan.sources[scan.source].spec);
  const Source& source = *planned;
  stage.input = "reads " + source.Describe();
  std::vector<std::string> names;
  for (const ScanColumn& column : scan.request.columns) names.push_back(column.column.name);
  stage.notes.push_back(Format("converts {} of {} columns: {}", names.size(), source.schema().size(), Join(names)));
  for (std::string& note : source.DescribeScan(scan.request)) stage.notes.push_back(std::move(note));
}

ExplainedStage ExplainStage(const Workflow& workflow, const Plan& plan, const Stage& stage) {
  ExplainedStage explained;
  if (const ScanInput* scan = stage.SourceScan()) {
    ExplainScan(workflow, plan, *scan, explained);
  } else if (const CachedInput* cached = stage.Cached()) {
    explained.input = "reads cache entry " + cached->entry;
  } else {
    explained.input = "reads " + ExchangeName(plan, std::get<ExchangeInput>(stage.input).exchange);
  }
  std::set<uint32_t> activities;
  for (const Operation& operation : stage.operations) {
    activities.insert(operation.activity);
    if (const auto* send = std::get_if<ExchangeOp>(&operation.op)) {
      explained.outputs.push_back("fills " + ExchangeName(plan, send->exchange));
    } else if (const auto* write = std::get_if<WriteOp>(&operation.op)) {
      explained.outputs.push_back("writes " + plan.targets[write->target].dataset);
    } else if (std::holds_alternative<KeepOp>(operation.op)) {
      explained.outputs.emplace_back("fills the cache");
    } else if (const auto* join = std::get_if<JoinOp>(&operation.op)) {
      const bool broadcast = plan.exchanges[join->build].kind == Exchange::Kind::kGather;
      explained.notes.push_back(Format("{} join with {}, from exchange {}", broadcast ? "broadcast" : "shuffle",
                                       join->build_name, join->build + 1));
    }
  }
  explained.activities.assign(activities.begin(), activities.end());
  return explained;
}

}  // namespace

Explanation Explain(const Optimized& optimized, const Plan& plan) {
  Explanation explanation{.as_written = ExplainActivities(optimized.written),
                          .optimized = ExplainActivities(optimized.best),
                          .transitions = optimized.transitions,
                          .groups = Groups(optimized.best.workflow),
                          .cost_as_written = optimized.written.cost,
                          .cost = optimized.best.cost,
                          .states_visited = optimized.states_visited,
                          .within_budget = optimized.within_budget};
  for (const Stage& stage : plan.stages)
    explanation.stages.push_back(ExplainStage(optimized.best.workflow, plan, stage));
  return explanation;
}

}  // namespace sluice
