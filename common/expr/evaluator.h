// Runs one expression over batches.
#pragma once

#include <memory>
#include <vector>

#include "common/data/column.h"
#include "common/expr/expr.h"

namespace sluice {

// For one thread. A row whose value cannot be computed gives NULL and an error; a row that AND, OR, CASE or COALESCE
// has already settled gives no error from the operands that it skips.
class Evaluator {
 public:
  // `input` describes the batches to come.
  Evaluator(const ExprPtr& expr, const Layout& input);
  Evaluator(Evaluator&& other) noexcept;
  ~Evaluator();

  Column Evaluate(const Batch& batch, RowErrors& errors);

  // Replaces `rows` with those where a bool expression is true, ascending.
  void Select(const Batch& batch, std::vector<uint32_t>& rows, RowErrors& errors);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
