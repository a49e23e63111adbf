// The operators that need no table: select, compute, unnest, and sort with its limit.
#include <algorithm>
#include <optional>

#include "common/expr/evaluator.h"
#include "worker/operators/operator.h"
#include "worker/operators/sorter.h"

namespace sluice::exec {
namespace {

class Select final : public Operator {
 public:
  Select(const SelectOp& op, const OperatorContext& context)
      : op_(op),
        context_(context),
        condition_(op.condition, context.input),
        kept_(PlacesOf(context.input, context.output)) {}

  void Push(const Batch& batch) override {
    RowErrors errors;
    condition_.Select(batch, rows_, errors);
    if (!errors.empty()) {
      context_.downstream.Report(batch, context_.input, errors, op_.column,
                                 op_.on_fail == OnFail::kFail ? OnFail::kFail : OnFail::kReject);
    }
    if (op_.on_fail != OnFail::kDrop && rows_.size() < batch.rows) ReportFailures(batch, errors);
    context_.downstream.Emit(KeepRows(Project(batch, kept_), rows_));
  }

 private:
  void ReportFailures(const Batch& batch, const RowErrors& reported) {
    RowErrors failures;
    auto passed = rows_.begin();
    for (const uint32_t row : RowsWithout(batch.rows, reported)) {
      while (passed != rows_.end() && *passed < row) ++passed;
      if (passed == rows_.end() || *passed != row) failures.push_back({row, op_.reason});
    }
    context_.downstream.Report(batch, context_.input, failures, op_.column, op_.on_fail);
  }

  const SelectOp& op_;
  OperatorContext context_;
  Evaluator condition_;
  Places kept_;
  std::vector<uint32_t> rows_;
};

class Compute final : public Operator {
 public:
  Compute(const ComputeOp& op, const OperatorContext& context)
      : downstream_(context.downstream), layout_(context.input) {
    for (const auto& [column, expr] : op.columns) {
      evaluators_.emplace_back(expr, layout_);
      layout_.push_back(column);
    }
    kept_ = PlacesOf(layout_, context.output);
  }

  void Push(const Batch& input) override {
    Batch batch = input;
    for (Evaluator& evaluator : evaluators_) {
      RowErrors errors;
      Column column = evaluator.Evaluate(batch, errors);
      if (!errors.empty())
        downstream_.Report(batch, layout_, errors, layout_[batch.columns.size()].name, OnFail::kReject);
      batch.columns.push_back(std::move(column));
      batch = WithoutErrors(std::move(batch), errors);
      if (batch.rows == 0) return;
    }
    downstream_.Emit(Project(batch, kept_));
  }

 private:
  Downstream& downstream_;
  Layout layout_;
  std::vector<Evaluator> evaluators_;
  Places kept_;
};

class Unnest final : public Operator {
 public:
  Unnest(const UnnestOp& op, const OperatorContext& context) : op_(op), context_(context) {}

  void Push(const Batch& batch) override {
    const Column& lists = batch.columns[IndexOf(context_.input, op_.list)];
    for (uint32_t row = 0; row < batch.rows; ++row) {
      if (lists.IsNull(row)) continue;
      const ListEntry list = lists.data<ListEntry>()[row];
      for (uint32_t i = 0; i < list.size; ++i) {
        rows_.push_back(row);
        elements_.push_back(list.offset + i);
        ordinals_.push_back(int64_t{i} + 1);
        if (rows_.size() == kBatchRows) Flush(batch, lists);
      }
    }
    Flush(batch, lists);
  }

 private:
  void Flush(const Batch& batch, const Column& lists) {
    Batch output{.rows = rows_.size()};
    for (const ColumnRef& column : context_.output) {
      if (column.id == op_.element.id) {
        output.columns.push_back(lists.children[0].Take(elements_));
      } else if (column.id == op_.ordinal.id) {
        output.columns.push_back(ColumnOf<int64_t>(column.type, ordinals_));
      } else {
        output.columns.push_back(batch.columns[IndexOf(context_.input, column.id)].Take(rows_));
      }
    }
    rows_.clear();
    elements_.clear();
    ordinals_.clear();
    context_.downstream.Emit(output);
  }

  const UnnestOp& op_;
  OperatorContext context_;
  std::vector<uint32_t> rows_;
  std::vector<uint32_t> elements_;
  std::vector<int64_t> ordinals_;
};

class Sort final : public Operator {
 public:
  Sort(const SortOp& op, const OperatorContext& context)
      : downstream_(context.downstream),
        held_(PlacesOf(context.input, context.output)),
        kept_(ConsecutivePlaces(0, held_.size())),
        rows_to_skip_(static_cast<size_t>(op.offset)),
        rows_to_emit_(op.limit < 0 ? Sorter::kAllRows : static_cast<size_t>(op.limit)) {
    if (op.keys.empty()) return;
    Ordering ordering;
    ordering.Add(context.input, op.keys);
    for (size_t& place : ordering.places) place = PlaceIn(held_, place);
    sorter_.emplace(std::move(ordering), context.workspace, rows_to_emit_ + (op.limit < 0 ? 0 : rows_to_skip_));
  }

  void Push(const Batch& batch) override {
    if (sorter_) return sorter_->Add(Project(batch, held_));
    EmitWithinLimit(Project(batch, held_));
  }

  void Finish() override {
    while (sorter_ && !sated() && downstream_.wants_rows()) {
      const std::optional<Batch> batch = sorter_->Next();
      if (!batch) return;
      EmitWithinLimit(Project(*batch, kept_));
    }
  }

  bool sated() const override { return rows_to_emit_ == 0; }

 private:
  void EmitWithinLimit(const Batch& batch) {
    const size_t skipped = std::min(rows_to_skip_, batch.rows);
    const size_t emitted = std::min(rows_to_emit_, batch.rows - skipped);
    rows_to_skip_ -= skipped;
    rows_to_emit_ -= emitted;
    downstream_.Emit(batch.Slice(skipped, emitted));
  }

  Downstream& downstream_;
  Places held_;  // The output's columns, and then any other keys.
  Places kept_;
  size_t rows_to_skip_;
  size_t rows_to_emit_;
  std::optional<Sorter> sorter_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const SelectOp& op, const OperatorContext& context) {
  return std::make_unique<Select>(op, context);
}

std::unique_ptr<Operator> MakeOperator(const ComputeOp& op, const OperatorContext& context) {
  return std::make_unique<Compute>(op, context);
}

std::unique_ptr<Operator> MakeOperator(const UnnestOp& op, const OperatorContext& context) {
  return std::make_unique<Unnest>(op, context);
}

std::unique_ptr<Operator> MakeOperator(const SortOp& op, const OperatorContext& context) {
  return std::make_unique<Sort>(op, context);
}

}  // namespace sluice::exec
