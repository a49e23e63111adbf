// A master: the loop that connects its scheduler to the store, to workers and to clients.
#pragma once

#include <memory>
#include <string>

#include "common/net/socket.h"
#include "master/compile/compile.h"
#include "master/scheduler/tuning.h"

namespace sluice {

class MasterService {
 public:
  // For the workers and the client of this process, which `cluster` describes. The network outlives this.
  MasterService(const std::string& state_folder, Network& network, const CompileContext& cluster);
  // Takes the state folder and the port, or throws an Error that says who has them.
  MasterService(const std::string& state_folder, const Address& listen, const Tuning& tuning);
  // Waits for the slow actions under way.
  ~MasterService();

  const Address& address() const;

  // Serves until `stop` rings. If the store fails, a master on a network throws the Error; an embedded one gives it
  // as the answer to every request.
  void Run(const Bell& stop);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace sluice
