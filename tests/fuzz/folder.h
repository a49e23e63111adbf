// The temporary folder that scripts/fuzz makes and seeds.py fills: the only place that a fuzz target reads or writes.
#pragma once

#include <string>
#include <string_view>

#include "common/plan/submission.h"

namespace sluice::fuzz {

// Of a name in the folder.
std::string PathOf(std::string_view name);

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::string_view content);

// Plans as a user who is granted the folder alone, so that no other path, database or URL is followed. Runs nothing.
// Stops the process if a worker could not decode the plan.
std::string EncodedPlanOf(Submission submission);

}  // namespace sluice::fuzz
