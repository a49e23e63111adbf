// Shows the rows that a job collected.
#pragma once

#include "common/wire/status.h"

namespace sluice {

// Prints a table with names and types, or a JSON object a row. What was guessed about the sources goes to stderr.
// Returns the count of rows.
size_t PrintCollectedRows(const JobStatus& status, bool json);

}  // namespace sluice
