// A master: the loop that connects its scheduler to the store, to workers and to clients.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/net/socket.h"
#include "common/wire/requests.h"
#include "master/compile/compile.h"
#include "master/scheduler/tuning.h"
#include "master/service/desk.h"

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

  // The rest is for the HTTP port of a master on a network. These three come before Run.
  void AnnouncePage(PageLocation page);
  // Called on the loop.
  void OnJobEnded(std::function<void(const JobStatus&)> observer);
  // In brief, newest first.
  std::vector<JobStatus> EndedJobs() const;

  // These are for any other thread. The last two throw an Error if the loop does not answer within seconds.
  // The public key for which a token stands, while both are valid.
  std::optional<std::string> SignedIn(const std::string& token) const;
  // Serves a request just as if it had come from the holder of that key.
  Reply AskAs(const std::string& public_key, Request request);
  ClusterStatus Look();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace sluice
