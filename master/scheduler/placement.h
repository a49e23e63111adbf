// Decides who works on what: cuts pending ranges for idle threads, shares threads between jobs, and re-partitions.
//
// Re-partitioning: when threads are idle and nothing is pending, take the attempt that will finish last; if idle
// threads could fetch and compute a share of what it has left before then, ask it for the share with which all finish
// together.
#pragma once

#include "master/scheduler/cluster.h"

namespace sluice::scheduler {

void PlaceWork(Cluster& cluster);

}  // namespace sluice::scheduler
