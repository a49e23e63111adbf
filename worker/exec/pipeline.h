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

// Charges the time that passes to one activity after another.
class ActivityClock {
 public:
  ActivityClock(std::vector<ActivityCounts>& counts, uint32_t activity);

  // Returns the activity that was being charged.
  uint32_t Switch(uint32_t activity);

 private:
  std::vector<ActivityCounts>& counts_;
  uint32_t activity_;
  int64_t since_nanoseconds_;
};

class Pipeline {
 public:
  // Makes the operator for an operation of the stage.
  using Factory = std::function<std::unique_ptr<Operator>(size_t operation, const OperatorContext& context)>;

  // Time outside the operators is charged to `input_activity`.
  Pipeline(const Stage& stage, const StageShape& shape, uint32_t input_activity, Factory factory, Workspace& workspace,
           BadRows& bad_rows, std::vector<ActivityCounts>& counts);
  ~Pipeline();

  // These run in turn: once for a scan, and once for each bucket of an exchange.
  void Start();
  void Push(const Batch& batch);
  void Finish();

  bool wants_rows() const;

  // Runs `work` on the account of an operation's activity.
  void Charge(size_t operation, const std::function<void()>& work);

 private:
  class Node;

  const Stage& stage_;
  const StageShape& shape_;
  Factory factory_;
  Workspace& workspace_;
  BadRows& bad_rows_;
  std::vector<ActivityCounts>& counts_;
  ActivityClock clock_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<Node*> roots_;
};

}  // namespace sluice::exec
