// Carries out the scheduler's slow actions.
#pragma once

#include "master/cache/cache.h"
#include "master/catalog/rights.h"
#include "master/scheduler/events.h"
#include "master/service/neighbours.h"
#include "master/store/store.h"

namespace sluice {

struct ActionContext {
  Store& store;
  sluice::cache::Cache& cache;
  // Jobs are planned for at least this many workers and threads, and for this memory until a worker has joined.
  CompileContext least_cluster;
  Rights rights;  // Of the job's owner; only for planning.
  // Only for an embedded run.
  Neighbours* neighbours = nullptr;
  std::shared_ptr<TargetClaim> claim;
};

// Never throws: a failure is in the result.
ActionDone Perform(const Action& action, const ActionContext& context);

}  // namespace sluice
