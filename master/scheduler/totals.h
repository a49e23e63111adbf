// Adds up what a run has done, for a job's status.
#pragma once

#include "master/scheduler/cluster.h"

namespace sluice::scheduler {

// Sets the counts and the progress. Only accepted attempts count, so none counts twice; except that `rows_read`,
// the activities' rows and the progress include the running ones.
void FillTotals(const Cluster& cluster, const Run& run, JobStatus& status);

}  // namespace sluice::scheduler
