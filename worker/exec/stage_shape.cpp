#include "worker/exec/stage_shape.h"

#include "worker/operators/batches.h"

namespace sluice::exec {
namespace {

// An operation, or a scan, that is a real part of its activity.
struct Step {
  OperationShape* shape;
  uint32_t activity;
};

// Whether it only moves rows or columns about.
bool IsPlumbing(const Operation& operation) {
  if (const auto* join = std::get_if<JoinOp>(&operation.op)) return join->only_prepares;
  return std::holds_alternative<LoadOp>(operation.op) || std::holds_alternative<ExchangeOp>(operation.op) ||
         std::holds_alternative<KeepOp>(operation.op);
}

void ShapeLayouts(const Plan& plan, const Stage& stage, StageShape& shape) {
  if (const auto* scan = std::get_if<ScanInput>(&stage.input)) {
    if (scan->position != 0) shape.input.output.push_back({.id = scan->position, .type = TypeKind::kBigint});
  } else {
    shape.input.output = plan.exchanges[std::get<ExchangeInput>(stage.input).exchange].columns;
  }
  for (const Operation& operation : stage.operations) shape.operations.push_back({.output = operation.output});
  for (size_t i = stage.operations.size(); i-- > 0;) {
    const Operation& operation = stage.operations[i];
    OperationShape& producer = shape.at(operation.input);
    if (producer.feeds_load || !(shape.operations[i].feeds_load || std::holds_alternative<LoadOp>(operation.op)))
      continue;
    producer.feeds_load = true;
    producer.output.push_back({.id = kBlockRowId, .type = TypeKind::kInt});
  }
}

// `senders` holds the last steps before each exchange, and gains those of this stage.
void ShapeCounts(const Stage& stage, StageShape& shape, std::vector<std::vector<Step>>& senders) {
  std::vector<Step> at_input;
  if (const auto* scan = std::get_if<ScanInput>(&stage.input)) {
    shape.input.counts_in = shape.input.counts_out = true;
    at_input = {{&shape.input, scan->activity}};
  } else {
    at_input = senders[std::get<ExchangeInput>(stage.input).exchange];
  }
  std::vector<std::vector<Step>> last_steps;
  for (size_t i = 0; i < stage.operations.size(); ++i) {
    const Operation& operation = stage.operations[i];
    std::vector<Step> before = operation.input < 0 ? at_input : last_steps[operation.input];
    if (const auto* send = std::get_if<ExchangeOp>(&operation.op)) {
      senders[send->exchange].insert(senders[send->exchange].end(), before.begin(), before.end());
    }
    if (IsPlumbing(operation)) {
      last_steps.push_back(std::move(before));
      continue;
    }
    OperationShape& own = shape.operations[i];
    own.counts_in = own.counts_out = true;
    for (const Step& step : before) {
      if (step.activity != operation.activity) continue;
      own.counts_in = false;
      step.shape->counts_out = false;
    }
    last_steps.push_back({{&own, operation.activity}});
  }
}

}  // namespace

std::vector<StageShape> ShapesOf(const Plan& plan) {
  std::vector<StageShape> shapes(plan.stages.size());
  std::vector<std::vector<Step>> senders(plan.exchanges.size());
  for (size_t i = 0; i < plan.stages.size(); ++i) {
    ShapeLayouts(plan, plan.stages[i], shapes[i]);
    ShapeCounts(plan.stages[i], shapes[i], senders);
  }
  return shapes;
}

}  // namespace sluice::exec
