#include "worker/exec/bad_rows.h"

#include <algorithm>

#include "common/text/format.h"
#include "worker/operators/batches.h"

namespace sluice::exec {
namespace {

int64_t PositionOf(const Batch& batch, const Layout& layout, ColumnId position, size_t row) {
  if (!HasColumn(layout, position)) return -1;
  const Column& positions = batch.columns[IndexOf(layout, position)];
  return positions.IsNull(row) ? -1 : positions.data<int64_t>()[row];
}

std::string ValuesAsJson(const Batch& batch, const Layout& layout, ColumnId position, size_t row) {
  std::string json = "{";
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    if (layout[i].name.empty() || layout[i].id == position) continue;
    if (json.size() > 1) json += ',';
    AppendJsonString(layout[i].name, json);
    json += ':';
    AppendJson(batch.columns[i], row, json);
  }
  return json + '}';
}

}  // namespace

bool BadRows::IsEarliest(int64_t position) const {
  // As unsigned, a row without a position comes last.
  return !fatal_ || static_cast<uint64_t>(position) < static_cast<uint64_t>(fatal_->position);
}

void BadRows::Add(BadRow row, OnFail on_fail) {
  if (IsStaged(on_fail)) {
    stager_->Add(std::move(row));
    ++rejected_;
  } else if (IsEarliest(row.position)) {
    fatal_ = std::move(row);
  }
}

void BadRows::Add(const Operation& operation, const Batch& batch, const Layout& layout, RowErrors errors,
                  const std::string& column, OnFail on_fail) {
  RowErrors reported;
  DropReported(errors, reported);
  std::sort(errors.begin(), errors.end(),
            [](const RowError& left, const RowError& right) { return left.row < right.row; });
  for (RowError& error : errors) {
    const int64_t position = PositionOf(batch, layout, operation.position, error.row);
    if (!IsStaged(on_fail) && !IsEarliest(position)) continue;
    Add({operation.activity, position, column, std::move(error.reason),
         ValuesAsJson(batch, layout, operation.position, error.row)},
        on_fail);
  }
}

void BadRows::ThrowIfFatal() const {
  if (fatal_) throw BadRowFailure(*fatal_);
}

void BadRows::Finish(AttemptResult& result) {
  ThrowIfFatal();
  result.rejected = rejected_;
  if (rejected_ > 0) result.rejects_receipt = stager_->Finish();
}

}  // namespace sluice::exec
