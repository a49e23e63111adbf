// Follows what workers report, and what their silence means.
#pragma once

#include "master/scheduler/cluster.h"

namespace sluice::scheduler {

// Safe for reports that are doubled, late, or from a worker that was given up.
void FollowReport(Cluster& cluster, const Report& report);

// Stops relying on workers that have fallen silent, and gives up those whose lease has ended.
void CheckLeases(Cluster& cluster);

}  // namespace sluice::scheduler
