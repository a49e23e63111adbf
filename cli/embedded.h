// A master and its workers, on threads of this process.
#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "cli/session.h"
#include "master/service/service.h"
#include "worker/service/service.h"

namespace sluice {

class EmbeddedCluster {
 public:
  explicit EmbeddedCluster(const EmbeddedOptions& options);
  ~EmbeddedCluster();

  Network& network() { return network_; }

 private:
  Network network_;
  std::unique_ptr<MasterService> master_;
  std::unique_ptr<WorkerResources> resources_;
  std::vector<std::unique_ptr<WorkerService>> workers_;
  std::vector<std::pair<std::unique_ptr<Bell>, std::thread>> loops_;  // Each with the bell that stops it.
};

}  // namespace sluice
