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

}  // namespace

ActivityClock::ActivityClock(std::vector<ActivityCounts>& counts, uint32_t activity)
    : counts_(counts), activity_(activity), since_nanoseconds_(NowNanoseconds()) {}

uint32_t ActivityClock::Switch(uint32_t activity) {
  const int64_t now = NowNanoseconds();
  counts_[activity_].nanoseconds += now - std::exchange(since_nanoseconds_, now);
  return std::exchange(activity_, activity);
}

class Pipeline::Node final : public Downstream {
 public:
  Node(Pipeline& pipeline, size_t index)
      : pipeline_(pipeline),
        index_(index),
        operation_(pipeline.stage_.operations[index]),
        shape_(pipeline.shape_.operations[index]),
        counts_(pipeline.counts_[operation_.activity]) {}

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
    PushToAll(consumers_, batch);
  }

  bool wants_rows() const override { return consumers_.empty() || AnyAccepts(consumers_); }

  void Report(const Batch& batch, const Layout& layout, const RowErrors& errors, const std::string& column,
              OnFail on_fail) override {
    pipeline_.bad_rows_.Add(operation_, batch, layout, errors, column, on_fail);
  }

 private:
  bool accepts_rows() const { return !operator_->sated() && wants_rows(); }

  void Push(const Batch& batch) {
    const uint32_t outer = pipeline_.clock_.Switch(operation_.activity);
    if (shape_.counts_in) counts_.rows_in += static_cast<int64_t>(batch.rows);
    operator_->Push(batch);
    pipeline_.clock_.Switch(outer);
  }

  Pipeline& pipeline_;
  size_t index_;
  const Operation& operation_;
  const OperationShape& shape_;
  ActivityCounts& counts_;
  std::vector<Node*> consumers_;
  std::unique_ptr<Operator> operator_;
};

Pipeline::Pipeline(const Stage& stage, const StageShape& shape, uint32_t input_activity, Factory factory,
                   Workspace& workspace, BadRows& bad_rows, std::vector<ActivityCounts>& counts)
    : stage_(stage),
      shape_(shape),
      factory_(std::move(factory)),
      workspace_(workspace),
      bad_rows_(bad_rows),
      counts_(counts),
      clock_(counts, input_activity) {
  for (size_t i = 0; i < stage.operations.size(); ++i) {
    Node* node = nodes_.emplace_back(std::make_unique<Node>(*this, i)).get();
    const int32_t input = stage.operations[i].input;
    input < 0 ? roots_.push_back(node) : nodes_[input]->AddConsumer(node);
  }
}

Pipeline::~Pipeline() = default;

void Pipeline::Charge(size_t operation, const std::function<void()>& work) {
  const uint32_t outer = clock_.Switch(stage_.operations[operation].activity);
  work();
  clock_.Switch(outer);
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
