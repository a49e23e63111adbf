// A stage's tree of operators, set up for one attempt.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/plan/attempt.h"
#include "worker/exec/bad_rows.h"
#include "worker/exec/stage_shape.h"
#include "worker/operators/operator.h"

namespace sluice::exec {

class Pipeline {
 public:
  // Makes the operator for an operation of the stage.
  using Factory = std::function<std::unique_ptr<Operator>(size_t operation, const OperatorContext& context)>;

  // It adds to the result's `activities` and `operations`. Time outside the operators is charged to the input.
  Pipeline(const Stage& stage, const StageShape& shape, Factory factory, Workspace& workspace, BadRows& bad_rows,
           AttemptResult& result);
  ~Pipeline();

  // These run in turn: once for a scan, and once for each bucket of an exchange.
  void Start();
  void Push(const Batch& batch);
  void Finish();

  bool wants_rows() const;

  // Runs `work` on the account of an operation.
  void Charge(size_t operation, const std::function<void()>& work);

 private:
  class Node;

  // Charges the time that passes from now on to an operation, or with -1 to the input. Returns the one before.
  int32_t SwitchClock(int32_t operation);

  const Stage& stage_;
  const StageShape& shape_;
  Factory factory_;
  Workspace& workspace_;
  BadRows& bad_rows_;
  AttemptResult& result_;
  const uint32_t input_activity_;
  int32_t charged_ = -1;
  int64_t since_nanoseconds_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<Node*> roots_;
};

}  // namespace sluice::exec
