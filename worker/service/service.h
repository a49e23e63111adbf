// A worker: the loop that connects its agent to the master, and the threads that run its attempts.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/base/memory_budget.h"
#include "common/net/socket.h"
#include "worker/cache/cache_folder.h"
#include "worker/service/meters.h"
#include "worker/service/scratch.h"
#include "worker/shuffle/shuffle.h"

namespace sluice {

// What the workers of one process share.
struct WorkerResources {
  // Without a `cache_folder`, the cache lives and ends with the scratch folder.
  WorkerResources(const std::string& scratch_parent, int64_t memory_bytes, int all_threads, int64_t cache_bytes,
                  const std::string& cache_folder = {})
      : scratch(scratch_parent),
        memory(memory_bytes),
        shuffle(memory, scratch.path()),
        cache(cache_folder.empty() ? scratch.path() + "/cache" : cache_folder, cache_bytes),
        threads(all_threads) {}

  ScratchFolder scratch;
  MemoryBudget memory;
  ShuffleStore shuffle;
  CacheFolder cache;
  int threads;
};

// How a worker on a network finds its master, and is found by other workers.
struct WorkerLinks {
  Key key;
  Address master;
  Address listen;
  std::optional<Address> advertised;  // If others reach `listen` under another address. Port 0 stands for its own.
};

class WorkerService {
 public:
  // Of the master in this process. The references outlive this.
  WorkerService(WorkerResources& resources, Network& network, std::string name, int threads);
  WorkerService(WorkerResources& resources, const WorkerLinks& links, std::string name, int threads);
  // Waits for its attempts, which Run has cancelled.
  ~WorkerService();

  // Works until `stop` rings, and then drains for at most that long. Throws an Error if the master refuses it.
  void Run(const Bell& stop, double drain_seconds);

  const WorkerMeters& meters() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace sluice
