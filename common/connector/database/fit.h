// Makes values into their table's types. Servers round, cut and clamp without a word, so that is checked here.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "common/connector/database/destination.h"
#include "common/expr/evaluator.h"

namespace sluice::database {

// For one thread.
class Fitter {
 public:
  // Throws a usage Error if a column's type can never be converted. The columns outlive this.
  explicit Fitter(std::span<const WrittenColumn> columns);

  // The table's columns, without the rows that do not fit.
  Batch Fit(const Batch& batch, RowErrors& errors);

 private:
  struct Conversion {
    std::optional<Evaluator> forth;
    std::optional<Evaluator> back;  // If the cast may round: the value must come back from it unchanged.
  };

  Column Convert(size_t place, const Column& input, RowErrors& errors);

  std::span<const WrittenColumn> columns_;
  std::vector<Conversion> conversions_;
};

}  // namespace sluice::database
