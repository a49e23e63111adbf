// The running form of the plan's operations. Batches are pushed in, and each operator pushes on what it makes of them.
#pragma once

#include <memory>
#include <string>

#include "common/plan/plan.h"
#include "worker/operators/batches.h"
#include "worker/operators/workspace.h"

namespace sluice::exec {

// Where an operator's rows go.
class Downstream {
 public:
  virtual ~Downstream() = default;

  // The batch has the operator's output layout, and may be empty.
  virtual void Emit(const Batch& batch) = 0;
  // False once nothing more is needed, as behind a full limit.
  virtual bool wants_rows() const = 0;
  // Records bad rows, which the operator then leaves out. `layout` describes the batch, and may list further columns.
  virtual void Report(const Batch& batch, const Layout& layout, const RowErrors& errors, const std::string& column,
                      OnFail on_fail) = 0;
};

// Reports the errors in the batch's last column, but for the rows in `failed`, and adds them to those.
inline void ReportLastColumn(Downstream& downstream, const Batch& batch, const Layout& layout, RowErrors& errors,
                             RowErrors& failed) {
  DropReported(errors, failed);
  if (!errors.empty()) downstream.Report(batch, layout, errors, layout[batch.columns.size() - 1].name, OnFail::kReject);
}

// All that it refers to outlives the operator.
struct OperatorContext {
  const Layout& input;
  const Layout& output;
  Downstream& downstream;
  Workspace& workspace;
};

// For one thread.
class Operator {
 public:
  virtual ~Operator() = default;

  // The batch has at least one row.
  virtual void Push(const Batch& batch) = 0;
  // The input has ended: emits whatever was held back.
  virtual void Finish() {}
  // Whether more input would change nothing.
  virtual bool sated() const { return false; }
};

// These three keep nothing between batches.
std::unique_ptr<Operator> MakeOperator(const SelectOp& op, const OperatorContext& context);
std::unique_ptr<Operator> MakeOperator(const ComputeOp& op, const OperatorContext& context);
std::unique_ptr<Operator> MakeOperator(const UnnestOp& op, const OperatorContext& context);

std::unique_ptr<Operator> MakeOperator(const AggregateOp& op, const OperatorContext& context);
std::unique_ptr<Operator> MakeOperator(const FirstRowOp& op, const OperatorContext& context);
std::unique_ptr<Operator> MakeOperator(const SortOp& op, const OperatorContext& context);
std::unique_ptr<Operator> MakeOperator(const WindowOp& op, const OperatorContext& context);

}  // namespace sluice::exec
