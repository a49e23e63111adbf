// The window operator: sorts its rows, and then runs each call over them a page at a time.
#include "worker/operators/operator.h"
#include "worker/operators/window_functions.h"

namespace sluice::exec {
namespace {

class Window final : public Operator {
 public:
  Window(const WindowOp& op, const OperatorContext& context)
      : op_(op), context_(context), partition_(PlacesOf(context.input, op.partition)) {
    order_.Add(context.input, op.order);
    Ordering whole;
    for (const size_t place : partition_) whole.Add(place);
    whole.Add(context.input, op.order);
    whole.Add(context.input, op.ties);
    sorter_.emplace(std::move(whole), context.workspace);
  }

  void Push(const Batch& batch) override { sorter_->Add(batch); }

  void Finish() override {
    WindowRows rows(*sorter_, partition_, order_.places, context_.workspace);
    std::vector<std::unique_ptr<WindowFunction>> functions;
    Layout layout = context_.input;
    for (const WindowCall& call : op_.calls) {
      functions.push_back(MakeWindowFunction({call, context_.input, order_, rows, context_.workspace}));
      layout.push_back(call.call.result);
    }
    const Places kept = PlacesOf(layout, context_.output);

    WindowRows::Cursor cursor(rows);
    std::vector<Standing> standings;
    while (context_.downstream.wants_rows() && rows.NextPage(standings)) {
      cursor.Seek(standings[0].row);
      Batch batch = cursor.page();
      RowErrors failed;
      for (const auto& function : functions) {
        RowErrors errors;
        batch.columns.push_back(function->Evaluate(cursor.page(), standings, errors));
        ReportLastColumn(context_.downstream, batch, layout, errors, failed);
      }
      context_.downstream.Emit(WithoutErrors(Project(batch, kept), failed));
    }
  }

 private:
  const WindowOp& op_;
  OperatorContext context_;
  Places partition_;
  Ordering order_;
  std::optional<Sorter> sorter_;
};

}  // namespace

std::unique_ptr<Operator> MakeOperator(const WindowOp& op, const OperatorContext& context) {
  return std::make_unique<Window>(op, context);
}

}  // namespace sluice::exec
