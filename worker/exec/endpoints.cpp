#include "worker/exec/endpoints.h"

#include "worker/operators/batches.h"

namespace sluice::exec {
namespace {

class Load final : public Operator {
 public:
  Load(const LoadOp& op, const ScanRequest& request, const std::unique_ptr<Reader>& reader,
       const OperatorContext& context)
      : op_(op),
        reader_(reader),
        downstream_(context.downstream),
        layout_(context.input),
        block_rows_(IndexOf(context.input, kBlockRowId)) {
    for (const uint32_t index : op.columns) layout_.push_back(request.columns[index].column);
    kept_ = PlacesOf(layout_, context.output);
  }

  void Push(const Batch& input) override {
    Batch batch = input;
    RowErrors failed;
    for (const uint32_t index : op_.columns) {
      RowErrors errors;
      batch.columns.push_back(reader_->Load(index, {input.columns[block_rows_].data<uint32_t>(), input.rows}, errors));
      ReportLastColumn(downstream_, batch, layout_, errors, failed);
    }
    downstream_.Emit(WithoutErrors(Project(batch, kept_), failed));
  }

 private:
  const LoadOp& op_;
  const std::unique_ptr<Reader>& reader_;
  Downstream& downstream_;
  Layout layout_;
  size_t block_rows_;
  Places kept_;
};

class Write final : public Operator {
 public:
  Write(Writer& writer, int64_t& rows_written, const OperatorContext& context)
      : writer_(writer),
        rows_written_(rows_written),
        context_(context),
        written_(PlacesOf(context.input, context.output)) {}

  void Push(const Batch& input) override {
    Batch batch = Project(input, written_);
    RowErrors errors;
    writer_.Write(batch, errors);
    if (!errors.empty()) {
      context_.downstream.Report(input, context_.input, errors, "", OnFail::kReject);
      batch = batch.Take(RowsWithout(batch.rows, errors));
    }
    rows_written_ += static_cast<int64_t>(batch.rows);
    context_.downstream.Emit(batch);
  }

 private:
  Writer& writer_;
  int64_t& rows_written_;
  OperatorContext context_;
  Places written_;
};

class Send final : public Operator {
 public:
  Send(std::function<void(const Batch&)> send, const OperatorContext& context)
      : send_(std::move(send)), downstream_(context.downstream), sent_(PlacesOf(context.input, context.output)) {}

  void Push(const Batch& input) override {
    const Batch batch = Project(input, sent_);
    send_(batch);
    downstream_.Emit(batch);
  }

 private:
  std::function<void(const Batch&)> send_;
  Downstream& downstream_;
  Places sent_;
};

class Keep final : public Operator {
 public:
  Keep(PartWriter& writer, const OperatorContext& context)
      : writer_(writer), kept_(PlacesOf(context.input, context.output)) {}

  void Push(const Batch& input) override { writer_.Write(Project(input, kept_)); }
  bool sated() const override { return writer_.has_given_up(); }

 private:
  PartWriter& writer_;
  Places kept_;
};

}  // namespace

std::unique_ptr<Operator> MakeKeep(PartWriter& writer, const OperatorContext& context) {
  return std::make_unique<Keep>(writer, context);
}

std::unique_ptr<Operator> MakeLoad(const LoadOp& op, const ScanRequest& request, const std::unique_ptr<Reader>& reader,
                                   const OperatorContext& context) {
  return std::make_unique<Load>(op, request, reader, context);
}

std::unique_ptr<Operator> MakeWrite(Writer& writer, int64_t& rows_written, const OperatorContext& context) {
  return std::make_unique<Write>(writer, rows_written, context);
}

std::unique_ptr<Operator> MakeSend(std::function<void(const Batch&)> send, const OperatorContext& context) {
  return std::make_unique<Send>(std::move(send), context);
}

}  // namespace sluice::exec
