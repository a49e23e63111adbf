#include "worker/exec/pipeline.h"

#include <algorithm>
#include <ctime>
#include <utility>

namespace sluice::exec {
namespace {

int64_t NowNanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// The others are made again for each bucket.
bool IsStateless(const Operation& operation) {
  return std::holds_alternative<SelectOp>(operation.op) || std::holds_alternative<ComputeOp>(operation.op);
}

uint32_t InputActivity(const Stage& stage) {
  const auto* scan = std::get_if<ScanInput>(&stage.input);
  return scan != nullptr ? scan->activity : stage.operations.at(0).activity;
}

}  // namespace

class Pipeline::Node final : public Downstream {
 public:
  Node(Pipeline& pipeline, size_t index)
      : pipeline_(pipeline),
        index_(index),
        operation_(pipeline.stage_.operations[index]),
        shape_(pipeline.shape_.operations[index]),
        counts_(pipeline.result_.activities[operation_.activity]),
        own_counts_(pipeline.result_.operations[index + 1]) {}

  static bool AnyAccepts(const std::vector<Node*>& nodes) {
    return std::any_of(nodes.begin(), nodes.end(), [](const Node* node) { return node->accepts_rows(); });
  }

  static void PushToAll(const std::vector<Node*>& nodes, const Batch& batch) {
    for (Node* node : nodes) {
      if (batch.rows > 0 && node->accepts_rows()) node->Push(batch);
    }
  }

  void AddConsumer(Node* consumer) { consumers_.push_back(consumer); }

  void Start() {
    if (operator_) return;
    operator_ = pipeline_.factory_(
        index_, {pipeline_.shape_.at(operation_.input).output, shape_.output, *this, pipeline_.workspace_});
  }

  void Finish() {
    operator_->Finish();
    if (!IsStateless(operation_)) operator_.reset();
  }

  void Emit(const Batch& batch) override {
    pipeline_.workspace_.Tick();
    if (shape_.counts_out) counts_.rows_out += static_cast<int64_t>(batch.rows);
    own_counts_.rows_out += static_cast<int64_t>(batch.rows);
    PushToAll(consumers_, batch);
  }

  bool wants_rows() const override { return consumers_.empty() || AnyAccepts(consumers_); }

  void Report(const Batch& batch, const Layout& layout, const RowErrors& errors, const std::string& column,
              OnFail on_fail) override {
    own_counts_.bad_rows += std::ssize(errors);
    pipeline_.bad_rows_.Add(operation_, batch, layout, errors, column, on_fail);
  }

 private:
  bool accepts_rows() const { return !operator_->sated() && wants_rows(); }

  void Push(const Batch& batch) {
    const int32_t outer = pipeline_.SwitchClock(static_cast<int32_t>(index_));
    if (shape_.counts_in) counts_.rows_in += static_cast<int64_t>(batch.rows);
    operator_->Push(batch);
    pipeline_.SwitchClock(outer);
  }

  Pipeline& pipeline_;
  size_t index_;
  const Operation& operation_;
  const OperationShape& shape_;
  ActivityCounts& counts_;
  OperationCounts& own_counts_;
  std::vector<Node*> consumers_;
  std::unique_ptr<Operator> operator_;
};

Pipeline::Pipeline(const Stage& stage, const StageShape& shape, Factory factory, Workspace& workspace,
                   BadRows& bad_rows, AttemptResult& result)
    : stage_(stage),
      shape_(shape),
      factory_(std::move(factory)),
      workspace_(workspace),
      bad_rows_(bad_rows),
      result_(result),
      input_activity_(InputActivity(stage)),
      since_nanoseconds_(NowNanoseconds()) {
  result.operations.resize(stage.operations.size() + 1);
  for (size_t i = 0; i < stage.operations.size(); ++i) {
    Node* node = nodes_.emplace_back(std::make_unique<Node>(*this, i)).get();
    const int32_t input = stage.operations[i].input;
    input < 0 ? roots_.push_back(node) : nodes_[input]->AddConsumer(node);
  }
}

Pipeline::~Pipeline() = default;

int32_t Pipeline::SwitchClock(int32_t operation) {
  const int64_t now = NowNanoseconds();
  const int64_t passed = now - std::exchange(since_nanoseconds_, now);
  result_.activities[charged_ < 0 ? input_activity_ : stage_.operations[charged_].activity].nanoseconds += passed;
  result_.operations[charged_ + 1].nanoseconds += passed;
  return std::exchange(charged_, operation);
}

void Pipeline::Charge(size_t operation, const std::function<void()>& work) {
  const int32_t outer = SwitchClock(static_cast<int32_t>(operation));
  work();
  SwitchClock(outer);
}

void Pipeline::Start() {
  for (size_t i = 0; i < nodes_.size(); ++i) Charge(i, [&] { nodes_[i]->Start(); });
}

void Pipeline::Push(const Batch& batch) {
  workspace_.Tick();
  Node::PushToAll(roots_, batch);
  bad_rows_.ThrowIfFatal();
}

void Pipeline::Finish() {
  // Producers come before their consumers.
  for (size_t i = 0; i < nodes_.size(); ++i) {
    Charge(i, [&] { nodes_[i]->Finish(); });
    bad_rows_.ThrowIfFatal();
  }
}

bool Pipeline::wants_rows() const { return roots_.empty() || Node::AnyAccepts(roots_); }

}  // namespace sluice::exec
