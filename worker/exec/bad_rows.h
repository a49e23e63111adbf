// What becomes of an attempt's bad rows.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/plan/attempt.h"
#include "common/plan/plan.h"
#include "common/plan/staging.h"

namespace sluice::exec {

class BadRowFailure : public Error {
 public:
  explicit BadRowFailure(BadRow row) : Error(ErrorKind::kFailed, row.reason), row_(std::move(row)) {}
  const BadRow& row() const { return row_; }

 private:
  BadRow row_;
};

class BadRows {
 public:
  // Without a stager, every bad row is fatal.
  explicit BadRows(std::unique_ptr<RejectStager> stager) : stager_(std::move(stager)) {}

  void Add(BadRow row, OnFail on_fail);
  void Add(const Operation& operation, const Batch& batch, const Layout& layout, RowErrors errors,
           const std::string& column, OnFail on_fail);

  // Throws a BadRowFailure for the earliest fatal row so far. Called between blocks, since a later operation may find
  // an earlier row of the same block.
  void ThrowIfFatal() const;

  void Finish(AttemptResult& result);

 private:
  bool IsStaged(OnFail on_fail) const { return stager_ && on_fail != OnFail::kFail; }
  bool IsEarliest(int64_t position) const;

  std::unique_ptr<RejectStager> stager_;
  int64_t rejected_ = 0;
  std::optional<BadRow> fatal_;
};

}  // namespace sluice::exec
