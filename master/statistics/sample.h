// A few blocks of each source, on which a first run's filters are tried and its keys are counted.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "common/activity/workflow.h"
#include "common/connector/source.h"

namespace sluice {

// Reads nothing until it is asked, and then only the columns that filters and keys depend on. A sample is no more than
// a hint, so whatever goes wrong in taking it is left for the run to report.
class Samples {
 public:
  explicit Samples(const Workflow& workflow);

  // The share of rows that a filter keeps, if all its columns derive from one source.
  std::optional<double> Selectivity(const ExprPtr& condition);

  // The count of different values in the whole source; 0 if unknown.
  double Distinct(ColumnId column);

 private:
  struct Sampled {
    NodeId read = 0;
    Column values;
  };

  const Sampled* ValuesOf(ColumnId column);
  std::optional<Sampled> Evaluate(const ExprPtr& expr);
  void Read(NodeId read);
  bool TryBorrow(NodeId read, const ScanRequest& request);
  double CountDistinct(ColumnId column);

  const Workflow& workflow_;
  std::map<ColumnId, NodeId> makers_;
  ColumnSet of_interest_;
  std::map<ColumnId, std::optional<Sampled>> columns_;
  std::map<ColumnId, double> distinct_;
  std::vector<NodeId> reads_;  // That have been sampled.
};

}  // namespace sluice
