#include "cli/commands.h"
#include "cli/server_options.h"
#include "common/log/log.h"
#include "common/net/threads.h"
#include "master/service/service.h"
#include "master/web/site.h"

namespace sluice {
namespace {

// A commit that is under way gets this long to end. The next start finishes it otherwise.
constexpr double kShutdownSeconds = 10;

struct Arguments {
  std::string listen = Format("127.0.0.1:{}", kDefaultMasterPort);
  std::string state_folder;
  Tuning tuning;
  ServerOptions server;
};

int RunMaster(const Arguments& arguments) {
  if (arguments.state_folder.empty()) {
    Throw(ErrorKind::kUsage, "name a folder for the master's keys and journal with --state DIR");
  }
  if (arguments.tuning.lease_seconds < 0.1 || arguments.tuning.stall_seconds < 0.1) {
    Throw(ErrorKind::kUsage, "--lease and --stall must be at least 0.1 seconds");
  }
  const Address listen = Address::Parse(arguments.listen, kDefaultMasterPort);
  const bool has_http = arguments.server.HasHttp();
  arguments.server.StartLog();
  const Bell& stop = StopSignal();
  auto master = std::make_unique<MasterService>(arguments.state_folder, listen, arguments.tuning);
  std::unique_ptr<HttpServer> http;
  if (has_http) {
    http = arguments.server.StartHttp(kDefaultMasterHttpPort, MasterSite(*master));
    master->AnnouncePage({arguments.server.scheme(), http->address().host, http->address().port});
  }
  LogInfo("listening on {}", master->address().ToString());
  master->Run(stop);
  LogInfo("stopping; jobs under way go on at the next start");
  RunWithin(kShutdownSeconds, [port = http.release(), service = master.release()] {
    delete port;
    delete service;
  });
  return kExitDone;
}

}  // namespace

void AddMasterCommand(const Command& program) {
  const Command command = program.Subcommand("master", "Runs a cluster's master");
  auto& arguments = command.Keep<Arguments>();
  command.Text("--listen", "HOST:PORT", arguments.listen,
               "Where workers and clients connect; 0.0.0.0 for all networks");
  command.Text("--state", "DIR", arguments.state_folder,
               "The journal and keys; the first start writes admin.key and worker.key");
  command.Seconds("--lease", arguments.tuning.lease_seconds, "A worker that is not heard for this long is given up");
  command.Seconds("--stall", arguments.tuning.stall_seconds, "A task that makes no progress for this long runs again");
  arguments.server.Declare(command, "Serves the status page, /metrics, /healthz and /readyz");
  command.Examples(
      {"sluice master --state /var/lib/sluice", "sluice master --state state --listen 0.0.0.0:7450 --http 7451"});
  command.OnRun([&] { return RunMaster(arguments); });
}

}  // namespace sluice
