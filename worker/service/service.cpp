#include "worker/service/service.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "common/log/log.h"
#include "common/net/threads.h"
#include "worker/agent/agent.h"
#include "worker/exec/executor.h"
#include "worker/service/peers.h"

namespace sluice {
namespace {

// In leases. The master should be the first to find that a peer is gone, since it knows more.
constexpr double kPeerPatience = 1.5;
constexpr double kMasterSilenceSeconds = 5;

// A run's plan, decoded by the first attempt that needs it rather than on the loop.
class OpenRun {
 public:
  OpenRun(std::string name, std::shared_ptr<const std::string> encoded_plan, WorkerResources& resources)
      : name_(std::move(name)), encoded_plan_(std::move(encoded_plan)), resources_(resources) {}

  void RunAttempt(const Agent::Start& start, const CacheAccess& cache, AskPeer ask,
                  const std::function<void(AttemptResult)>& report) {
    std::unique_ptr<ExchangeIo> exchanges;
    try {
      Open();
      const Assignment& assignment = *start.assignment;
      std::map<ExchangeId, std::vector<Producer>> producers;
      for (const InputPart& part : assignment.inputs) {
        producers[part.exchange].push_back({part.attempt, part.address == cache.address ? "" : part.address});
      }
      exchanges = OpenExchangeIo(resources_.shuffle, *plan_, name_, start.attempt, start.control->range,
                                 std::move(producers), std::move(ask));
      report(
          executor_->Run({start.attempt, assignment.stage, assignment.known_seam}, *start.control, *exchanges, cache));
    } catch (const std::exception& problem) {
      report({.failure = AttemptFailure{AttemptFailure::Kind::kTransient, problem.what()}});
    }
    start.control->cancelled = true;  // Ends what is still being fetched ahead.
  }

 private:
  void Open() {
    const std::scoped_lock lock(mutex_);
    if (executor_) return;
    plan_ = std::make_shared<const Plan>(DecodePlan(*encoded_plan_));
    executor_ =
        std::make_unique<Executor>(plan_, name_, resources_.memory, resources_.scratch.path(), resources_.threads);
  }

  const std::string name_;
  const std::shared_ptr<const std::string> encoded_plan_;
  WorkerResources& resources_;
  std::mutex mutex_;
  std::shared_ptr<const Plan> plan_;
  std::unique_ptr<Executor> executor_;
};

// What only a worker on a network has.
struct Sockets {
  Sockets(const WorkerLinks& links, WorkerResources& resources)
      : network(links.key, [own = links.key.public_key](const std::string& key) { return key == own; }),
        server(network, links.listen, resources.shuffle, resources.cache),
        client(network, links.key.public_key),
        address(links.advertised.value_or(Address{links.listen.host, 0})),
        master(links.master) {
    if (address.is_wildcard()) address.host = LocalHostToward(links.master);
    if (address.port == 0) address.port = server.port();
  }

  Network network;
  ShuffleServer server;
  ShuffleClient client;
  Address address;
  Address master;
};

}  // namespace

class WorkerService::Loop {
 public:
  Loop(WorkerResources& resources, std::unique_ptr<Sockets> sockets, std::unique_ptr<Line> master, std::string name,
       int threads)
      : resources_(resources),
        sockets_(std::move(sockets)),
        master_(std::move(master)),
        address_(sockets_ ? sockets_->address.ToString() : ""),
        agent_(RandomNumber(),
               {std::move(name), address_, threads, resources.memory.limit_bytes(), resources.cache.limit_bytes()}),
        meters_(threads) {}

  const WorkerMeters& meters() const { return meters_; }

  void Run(const Bell& stop, double drain_seconds) {
    heard_at_ = SteadySeconds();
    try {
      while (!agent_.has_left()) Turn(stop, drain_seconds);
    } catch (const Error&) {
      Step(Agent::Drain{0});
      throw;
    }
    if (sockets_ && !misses_master_) master_->LingerOnClose();
  }

 private:
  void Turn(const Bell& stop, double drain_seconds) {
    master_->Wait(agent_.wake_at() - SteadySeconds(), {&stop, &mailbox_.bell()});
    meters_.CountTime(SteadySeconds());
    mailbox_.Deliver();
    while (std::optional<Message> message = master_->Receive()) {
      heard_at_ = SteadySeconds();
      meters_.set_ready(!is_draining_);
      if (auto* orders = std::get_if<Orders>(&*message)) Step(std::move(*orders));
    }
    if (stop.Take()) {
      LogInfo("draining");
      is_draining_ = true;
      meters_.set_ready(false);
      Step(Agent::Drain{drain_seconds});
    }
    if (SteadySeconds() >= agent_.wake_at()) Step(Agent::Tick{});
    if (sockets_) WatchLinks();
  }

  void WatchLinks() {
    sockets_->client.CloseIdle();
    const bool misses_master = SteadySeconds() > heard_at_ + kMasterSilenceSeconds;
    if (misses_master == std::exchange(misses_master_, misses_master)) return;
    if (misses_master) {
      meters_.set_ready(false);
      LogWarning("no answer from the master at {}; still trying", sockets_->master.ToString());
    } else {
      LogInfo("the master answers again");
    }
  }

  void Step(Agent::Event event) {
    Agent::Effects effects = agent_.Step(std::move(event), SteadySeconds());
    for (auto& [name, plan] : effects.opened_runs) runs_[name] = std::make_shared<OpenRun>(name, plan, resources_);
    // The folder of embedded runs is shared, so their master tidies it.
    if (sockets_) TidyCache(effects);
    for (const Agent::Start& start : effects.starts) Start(start);
    if (effects.report) {
      if (sockets_) effects.report->transfer_bytes_per_second = sockets_->client.bytes_per_second();
      master_->Send(std::move(*effects.report));
    }
    // Freeing much memory, or deleting large files, takes a while.
    ShuffleStore& shuffle = resources_.shuffle;
    for (const auto& dropped : effects.dropped_attempts) {
      pool_.Run([&shuffle, dropped] { shuffle.DropAttempt(dropped.first, dropped.second); });
    }
    for (const auto& dropped : effects.dropped_exchanges) {
      pool_.Run([&shuffle, dropped] { shuffle.DropExchange(dropped.first, dropped.second); });
    }
    for (const std::string& name : effects.closed_runs) {
      pool_.Run([&shuffle, name, run = std::move(runs_.extract(name).mapped())] { shuffle.DropRun(name); });
    }
  }

  // Before attempts start, so that they find the room that was made for them.
  void TidyCache(const Agent::Effects& effects) {
    if (!effects.cached_files && effects.closed_runs.empty()) return;
    if (effects.cached_files) cached_files_ = {effects.cached_files->begin(), effects.cached_files->end()};
    resources_.cache.RemoveAllBut([&](const std::string& file) {
      const std::string run = file.substr(0, file.find('-'));
      return cached_files_.contains(file) || (runs_.contains(run) && std::ranges::count(effects.closed_runs, run) == 0);
    });
  }

  AskPeer Asker(std::string_view kind, const Agent::Start& start) const {
    const double seconds = kPeerPatience * agent_.lease_seconds();
    return [this, kind, seconds, control = start.control](const std::string& address, const std::string& request) {
      return sockets_->client.Ask(address, kind, request, seconds, control->cancelled);
    };
  }

  void Start(const Agent::Start& start) {
    const CacheAccess cache{resources_.cache, sockets_ ? agent_.id() : 0, address_, Asker(kCacheRequest, start)};
    meters_.CountStart();
    pool_.Run([this, start, cache, ask = Asker(kShuffleRequest, start), run = runs_.at(start.assignment->run)] {
      run->RunAttempt(start, cache, ask, [&](AttemptResult result) {
        const bool was_cancelled = start.control->cancelled;
        mailbox_.Post([this, was_cancelled, ended = Agent::Ended{start.attempt, std::move(result)}]() mutable {
          meters_.CountEnd(ended.result, was_cancelled);
          Step(std::move(ended));
        });
      });
    });
  }

  WorkerResources& resources_;
  const std::unique_ptr<Sockets> sockets_;
  const std::unique_ptr<Line> master_;
  const std::string address_;
  Agent agent_;
  WorkerMeters meters_;
  std::map<std::string, std::shared_ptr<OpenRun>> runs_;
  std::set<std::string> cached_files_;
  double heard_at_ = 0;
  bool misses_master_ = false;
  bool is_draining_ = false;
  Mailbox mailbox_;
  ThreadPool pool_;  // Last, so that its work ends before anything that it uses.
};

WorkerService::WorkerService(WorkerResources& resources, Network& network, std::string name, int threads)
    : loop_(std::make_unique<Loop>(resources, nullptr, std::make_unique<Line>(network), std::move(name), threads)) {}

WorkerService::WorkerService(WorkerResources& resources, const WorkerLinks& links, std::string name, int threads) {
  auto sockets = std::make_unique<Sockets>(links, resources);
  auto master = std::make_unique<Line>(sockets->network, links.master, links.key.master_public_key);
  LogInfo("worker {} with {} threads and {} MB serves shuffle on {}; its master is {}", name, threads,
          resources.memory.limit_bytes() / 1'000'000, sockets->address.ToString(), links.master.ToString());
  loop_ = std::make_unique<Loop>(resources, std::move(sockets), std::move(master), std::move(name), threads);
}

WorkerService::~WorkerService() = default;

void WorkerService::Run(const Bell& stop, double drain_seconds) { loop_->Run(stop, drain_seconds); }

const WorkerMeters& WorkerService::meters() const { return loop_->meters(); }

}  // namespace sluice
