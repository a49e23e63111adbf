// The slow steps that take a job's targets from staging to publication. Each can be repeated after a crash.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/connector/target.h"
#include "common/plan/attempt.h"
#include "common/plan/plan.h"

namespace sluice {

// `run` names one try of one job uniquely: lower-case letters and digits, at most 32 of them.

void PrepareTargets(const Plan& plan, std::string_view run);

// What the journal must hold before anything is published: for each target, and then for the rejects.
using Assembled = std::vector<std::string>;

// `results` are those of the accepted attempts, by stage and then range. Throws if there are too many rejects, and
// StagedOutputLost with indexes into `results`. For a preview, the one entry holds the rows (see CollectedRows).
Assembled AssembleTargets(const Plan& plan, std::string_view run, std::span<const AttemptResult> results);

void PublishTargets(const Plan& plan, std::string_view run, const Assembled& assembled);

// After publication or failure. Does what it can, and never throws.
void CleanTargets(const Plan& plan, std::string_view run);

// The message for a failed attempt, with a bad row's file and line. May read the source again.
std::string DescribeFailure(const Plan& plan, const AttemptFailure& failure);

}  // namespace sluice
