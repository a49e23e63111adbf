#include <unistd.h>

#include "cli/commands.h"
#include "cli/server_options.h"
#include "cli/session.h"
#include "common/io/local_files.h"
#include "common/net/threads.h"
#include "worker/service/service.h"

namespace sluice {
namespace {

constexpr int64_t kMostThreads = 1024;
constexpr double kShutdownSeconds = 5;

struct Arguments {
  RemoteOptions remote;
  std::string scratch_folder;
  std::string name;
  int64_t threads = 0;
  int64_t memory_bytes = 0;
  int64_t cache_bytes = kDefaultCacheBytes;
  std::string listen;
  std::string advertise;
  double drain_seconds = 20;
  ServerOptions server;
};

WorkerLinks LinksOf(const Arguments& arguments) {
  if (arguments.remote.address.empty() || arguments.remote.key_file.empty()) {
    Throw(ErrorKind::kUsage,
          "a worker needs --master HOST:PORT and --key FILE (worker.key in the master's state folder)");
  }
  WorkerLinks links{ReadKeyFile(arguments.remote.key_file),
                    Address::Parse(arguments.remote.address, kDefaultMasterPort)};
  links.listen =
      arguments.listen.empty() ? Address{LocalHostToward(links.master)} : Address::Parse(arguments.listen, 0);
  if (!arguments.advertise.empty()) links.advertised = Address::Parse(arguments.advertise, 0);
  return links;
}

HttpSite SiteOf(const WorkerMeters& meters, const MemoryBudget& memory) {
  return {[&] { return meters.Collect(memory); }, [&] { return meters.is_ready(); }};
}

int RunWorker(const Arguments& arguments) {
  const WorkerLinks links = LinksOf(arguments);
  const int threads = arguments.threads > 0 ? static_cast<int>(arguments.threads) : DefaultThreads();
  const bool has_http = arguments.server.HasHttp();
  arguments.server.StartLog();
  const Bell& stop = StopSignal();
  auto resources = std::make_unique<WorkerResources>(
      arguments.scratch_folder.empty() ? DefaultStateFolder() + "/scratch" : arguments.scratch_folder,
      arguments.memory_bytes > 0 ? arguments.memory_bytes : DefaultMemoryBytes(), threads, arguments.cache_bytes);
  auto worker = std::make_unique<WorkerService>(
      *resources, links, arguments.name.empty() ? Format("{}-{}", HostName(), getpid()) : arguments.name, threads);
  std::unique_ptr<HttpServer> http;
  if (has_http) http = arguments.server.StartHttp(kDefaultWorkerHttpPort, SiteOf(worker->meters(), resources->memory));
  worker->Run(stop, arguments.drain_seconds);
  // A cancelled attempt may hang in a call that nothing can interrupt.
  RunWithin(kShutdownSeconds, [port = http.release(), service = worker.release(), shared = resources.release()] {
    delete port;
    delete service;
    delete shared;
  });
  return kExitDone;
}

}  // namespace

void AddWorkerCommand(const Command& program) {
  const Command command = program.Subcommand("worker", "Runs one of a cluster's workers; SIGTERM drains it");
  auto& arguments = command.Keep<Arguments>();
  command.Text("--master", "HOST:PORT", arguments.remote.address, "The cluster's master", "SLUICE_MASTER");
  command.Text("--key", "FILE", arguments.remote.key_file, "The master's worker.key", "SLUICE_KEY");
  command.Text("--scratch", "DIR", arguments.scratch_folder,
               "A local disk for shuffle, spill and cache files [$XDG_STATE_HOME/sluice/scratch]");
  command.Text("--name", "NAME", arguments.name, "Its name in messages [host name and process id]");
  command.Integer("--threads", arguments.threads, 1, kMostThreads, "Tasks at a time [all cores]");
  command.Bytes("--memory", arguments.memory_bytes, "The memory limit, such as 8GB [60% of the machine or cgroup]");
  command.Bytes("--cache-size", arguments.cache_bytes, "The most that the cache keeps in the scratch folder [2GB]");
  command.Text("--listen", "HOST:PORT", arguments.listen,
               "Where other workers fetch its data [the interface towards the master, any port]");
  command.Text("--advertise", "HOST:PORT", arguments.advertise, "The address that they dial, if that differs");
  command.Seconds("--drain", arguments.drain_seconds,
                  "After SIGTERM, how long it may go on serving data that jobs need");
  arguments.server.Declare(command, "Serves /metrics, /healthz and /readyz");
  command.Examples({"sluice worker --master etl1:7450 --key worker.key --scratch /var/tmp/sluice"});
  command.OnRun([&] { return RunWorker(arguments); });
}

}  // namespace sluice
