// A job's outcome, for people and for programs.
#pragma once

#include <string>

#include "common/wire/status.h"

namespace sluice {

// Rows read, written and rejected; or why the job failed.
std::string SummaryText(const JobStatus& status);

// One object on one line.
std::string SummaryJson(const JobStatus& status);

int ExitStatusOf(const JobStatus& status);

// Prints the text to stderr and, if asked, the object to stdout. Returns the exit status.
int ReportOutcome(const JobStatus& status, bool json);

}  // namespace sluice
