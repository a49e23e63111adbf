// Finds targets that would harm one another, an input, or their own earlier rows.
#pragma once

#include <span>
#include <string>

#include "common/activity/workflow.h"
#include "master/parse/diagnostics.h"

namespace sluice {

// A `read` or a `write`, once it is bound.
struct Endpoint {
  const Option* option = nullptr;
  std::string dataset;         // Empty for the rejects.
  NodeId node = 0;             // Unless it is the rejects.
  std::string canonical_name;  // For a target.
  Location statement_end;      // For a target in a script.
};

// A target may replace the very input that it is made from: it is published only after all reading has ended.
void ReportOverlaps(const Workflow& workflow, std::span<const Endpoint> reads, std::span<const Endpoint> writes,
                    const std::string& folder, Diagnostics& diagnostics);

// An incremental read gives only the new rows, so a target that takes them for all rows would lose the earlier ones.
// Requires a workflow without other mistakes.
void ReportLostIncrements(const Workflow& workflow, std::span<const Endpoint> reads, std::span<const Endpoint> writes,
                          const std::string& folder, Diagnostics& diagnostics);

// In a script, a statement that reads what an earlier one writes would expect the new rows, and get the old ones.
void ReportReadsAfterWrites(std::span<const Endpoint> reads, std::span<const Endpoint> writes,
                            const std::string& folder, Diagnostics& diagnostics);

}  // namespace sluice
