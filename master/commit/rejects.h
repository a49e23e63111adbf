// Turns the bad rows that workers staged into the rows that users read.
#pragma once

#include <span>
#include <string>

#include "common/connector/target.h"
#include "common/plan/attempt.h"
#include "common/plan/plan.h"

namespace sluice {

// "in.csv:7: column kg: '2.75' is not an int", then the step and the row on lines of their own.
std::string DescribeBadRow(const Plan& plan, BadRow row);

// Throws, naming the first bad row, if the run has more of them than the plan allows.
void CheckRejectLimit(const Plan& plan, std::span<const AttemptResult> results);

// Writes the bad rows to the rejects target's staging, in source order, and returns the receipt.
std::string WriteRejects(const Plan& plan, const Target& target, const StagingId& staging,
                         std::span<const AttemptResult> results);

}  // namespace sluice
