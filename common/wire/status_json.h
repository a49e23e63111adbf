// Jobs and workers as JSON, the same for the commands and for the status page.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/wire/status.h"

namespace sluice {

class JsonWriter;

// In UTC, to the second.
std::string TimeText(int64_t microseconds);

// Inside an object.
void WriteSummaryMembers(const JobStatus& status, JsonWriter& json);

// With its timeline and, once it is planned, its plan.
std::string JobJson(const JobStatus& status);
std::string JobsJson(const std::vector<JobStatus>& jobs);
std::string WorkersJson(const std::vector<WorkerStatus>& workers);
std::string CacheJson(const std::vector<CacheEntryStatus>& entries);

}  // namespace sluice
