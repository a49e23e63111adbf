#include "cli/embedded.h"

#include <algorithm>

#include "master/cache/cache.h"

namespace sluice {

EmbeddedCluster::EmbeddedCluster(const EmbeddedOptions& options) {
  const std::string state_folder = options.state_folder.empty() ? DefaultStateFolder() : options.state_folder;
  const int workers = std::max(1, options.workers);
  const int threads = options.threads > 0 ? options.threads : (DefaultThreads() + workers - 1) / workers;
  const int64_t memory_bytes = options.memory_bytes > 0 ? options.memory_bytes : DefaultMemoryBytes();
  const int64_t cache_bytes = options.cache_bytes > 0 ? options.cache_bytes : kDefaultCacheBytes;

  master_ = std::make_unique<MasterService>(state_folder, network_,
                                            CompileContext{.workers = workers,
                                                           .slots = workers * threads,
                                                           .memory_bytes = memory_bytes,
                                                           .make_workflow = options.make_workflow,
                                                           .cache_bytes = cache_bytes});
  resources_ = std::make_unique<WorkerResources>(state_folder + "/scratch", memory_bytes, workers * threads,
                                                 cache_bytes, cache::EmbeddedCacheFolder(state_folder));
  for (int number = 1; number <= workers; ++number) {
    workers_.push_back(std::make_unique<WorkerService>(*resources_, network_, Format("local-{}", number), threads));
  }

  // Threads start last, so that a failure above leaves none running.
  for (size_t count = 0; count <= workers_.size(); ++count)
    loops_.emplace_back(std::make_unique<Bell>(), std::thread());
  loops_.back().second = std::thread([this, stop = loops_.back().first.get()] { master_->Run(*stop); });
  for (size_t index = 0; index < workers_.size(); ++index) {
    auto& [stop, thread] = loops_[index];
    thread = std::thread([worker = workers_[index].get(), stop = stop.get()] { worker->Run(*stop, 0); });
  }
}

EmbeddedCluster::~EmbeddedCluster() {
  for (auto& [stop, thread] : loops_) stop->Ring();
  for (auto& [stop, thread] : loops_) thread.join();
}

}  // namespace sluice
