#include "master/service/service.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <future>
#include <map>
#include <utility>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/io/local_files.h"
#include "common/log/log.h"
#include "common/net/threads.h"
#include "common/wire/requests.h"
#include "master/scheduler/journal.h"
#include "master/scheduler/scheduler.h"
#include "master/service/actions.h"
#include "master/service/desk.h"
#include "master/service/history.h"
#include "master/service/keyring.h"
#include "master/service/tokens.h"

namespace sluice {
namespace {

constexpr int kMostMessagesPerTurn = 256;  // Which share one write to the store.
constexpr std::chrono::seconds kLoopPatience{5};

// Workers come and go, so a job is planned for a small cluster even when there is none yet.
CompileContext SmallCluster() { return {.workers = 2, .slots = 4, .memory_bytes = 1'000'000'000}; }

// Threads of one process are never lost.
Tuning EmbeddedTuning(const CompileContext& cluster) {
  return {.lease_seconds = 1e9, .resumable = false, .awaited_slots = cluster.slots};
}

template <typename Item>
void Append(std::vector<Item>& items, std::vector<Item>& more) {
  items.insert(items.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace

class MasterService::Loop final : private JobControl {
 public:
  Loop(const std::string& state_folder, Network& network, const CompileContext& cluster)
      : store_(state_folder, Store::Sharing::kInTurns),
        neighbours_(store_, state_folder),
        cache_(store_, cache::EmbeddedCacheFolder(state_folder)),
        listener_(network),
        least_cluster_(cluster),
        scheduler_(EmbeddedTuning(cluster)),
        desk_(*this, store_, cache_, nullptr, "") {
    Step(Started{.process = neighbours_.process()});
  }

  Loop(const std::string& state_folder, const Address& listen, const Tuning& tuning)
      : store_(state_folder, Store::Sharing::kExclusive),
        neighbours_(store_, state_folder),
        keyring_(std::make_unique<Keyring>(store_, state_folder)),
        network_(std::make_unique<Network>(keyring_->master_key(),
                                           [this](const std::string& key) { return keyring_->Find(key).has_value(); })),
        cache_(store_, ""),
        listener_(*network_, listen),
        least_cluster_(SmallCluster()),
        scheduler_(tuning),
        desk_(*this, store_, cache_, keyring_.get(), ResolvePath(std::filesystem::absolute(state_folder))) {
    neighbours_.TidyUp();
    const std::optional<std::string> epoch = store_.Get(scheduler::kEpochKey);
    Step(Started{epoch ? Decode<uint64_t>(*epoch) : 0, store_.Scan(scheduler::kJournalPrefix), neighbours_.process(),
                 WallMicroseconds()});
    FollowCache();
  }

  const Address& address() const { return listener_.address(); }

  void Run(const Bell& stop) {
    try {
      while (!stop.Take()) Turn(stop);
    } catch (const Error& problem) {
      if (!is_embedded()) throw;
      AnswerAllWith(problem, stop);
    }
  }

  void AnnouncePage(PageLocation page) { desk_.AnnouncePage(std::move(page)); }
  void OnJobEnded(std::function<void(const JobStatus&)> observer) { on_job_ended_ = std::move(observer); }
  std::vector<JobStatus> EndedJobs() const { return history_.All(); }

  std::optional<std::string> SignedIn(const std::string& token) const {
    const auto public_key = PublicKeyOfToken(keyring_->master_key(), token, WallMicroseconds());
    return public_key && keyring_->Find(*public_key) ? public_key : std::nullopt;
  }

  Reply AskAs(const std::string& public_key, Request request) {
    return Await<Reply>([this, public_key, request = std::move(request)](const auto& hand_over) {
      const std::optional<KeyHolder> holder = keyring_->Find(public_key);
      if (!holder) return hand_over(Reply{0, ErrorKind::kFailed, "this key is no longer valid"});
      desk_.Take({{"", public_key, "the status page"}, 0, *holder, hand_over}, request);
    });
  }

  ClusterStatus Look() {
    return Await<ClusterStatus>([this](const auto& hand_over) { hand_over(Status()); });
  }

 private:
  // Has the loop start the work, and waits for the result that it hands over.
  template <typename Result, typename Work>
  Result Await(Work work) {
    const auto promise = std::make_shared<std::promise<Result>>();
    std::future<Result> result = promise->get_future();
    mailbox_.Post([promise, work] { work([promise](Result made) { promise->set_value(std::move(made)); }); });
    if (result.wait_for(kLoopPatience) != std::future_status::ready) Throw(ErrorKind::kTransient, "the master is busy");
    return result.get();
  }

  std::optional<JobStatus> FindJob(const JobId& job) const override {
    if (std::optional<JobStatus> status = scheduler_.Status(job)) return status;
    for (const JobStatus& status : effects_.ended) {
      if (status.id == job) return status;
    }
    return history_.Find(job);
  }

  ClusterStatus Status() const override { return {scheduler_.Jobs(), scheduler_.Workers()}; }

  std::vector<JobStatus> AllJobs() override {
    Flush();
    std::vector<JobStatus> jobs = scheduler_.Jobs();
    std::ranges::reverse(jobs);
    std::vector<JobStatus> ended = history_.All();
    Append(jobs, ended);
    return jobs;
  }

  void RunAside(std::function<std::function<void()>()> slow) override {
    pool_.Run([this, slow = std::move(slow)] { mailbox_.Post(slow()); });
  }

  bool is_embedded() const { return keyring_ == nullptr; }

  void Turn(const Bell& stop) {
    Flush();
    listener_.Wait(tick_at_ - SteadySeconds(), {&stop, &mailbox_.bell()});
    mailbox_.Deliver();
    for (int count = 0; count < kMostMessagesPerTurn; ++count) {
      auto received = listener_.Receive();
      if (!received) break;
      Take(received->first, std::move(received->second));
    }
    if (SteadySeconds() >= tick_at_) {
      Step(Tick{});
      tick_at_ = INFINITY;
    }
    tick_at_ = std::min(tick_at_, SteadySeconds() + scheduler_.tick_seconds());
  }

  void Take(const Peer& peer, Message message) {
    const std::optional<KeyHolder> holder =
        is_embedded() ? KeyHolder{"", Role::kAdmin} : keyring_->Find(peer.public_key);
    if (!holder) return listener_.Refuse(peer, "this key is no longer valid");
    if (const auto* request = std::get_if<Request>(&message)) return desk_.Take({peer, request->id, *holder}, *request);
    auto* report = std::get_if<Report>(&message);
    if (report == nullptr) return listener_.Refuse(peer, "a master takes only reports and requests");
    if (!is_embedded() && holder->role != Role::kWorker) {
      return listener_.Refuse(peer, Format("the key of '{}' cannot run a worker; use worker.key", holder->name));
    }
    workers_[report->worker] = peer;
    Step(std::move(*report));
  }

  void Step(Event event) override {
    Effects more = scheduler_.Step(std::move(event), SteadySeconds());
    Append(effects_.records, more.records);
    effects_.sync |= more.sync;
    Append(effects_.orders, more.orders);
    Append(effects_.actions, more.actions);
    Append(effects_.ended, more.ended);
    Append(effects_.departed, more.departed);
    for (const auto& [level, line] : more.log) LogFormatted(level, "{}", fmt::make_format_args(line));
  }

  // Workers must hear of a run's new files no later than of its end, or they would remove them.
  void FollowCache() override {
    if (auto files = cache_.TakeChangedFiles()) Step(CacheChanged{std::move(*files)});
  }

  void Flush() {
    store_.Write(effects_.records,
                 effects_.sync ? Store::Durability::kSurvivesPowerLoss : Store::Durability::kSurvivesKill);
    Effects effects = std::exchange(effects_, {});
    for (auto& [worker, orders] : effects.orders) {
      if (const auto peer = workers_.find(worker); peer != workers_.end())
        listener_.Send(peer->second, std::move(orders));
    }
    for (const WorkerId worker : effects.departed) workers_.erase(worker);
    for (Action& action : effects.actions) Start(std::move(action));
    for (JobStatus& status : effects.ended) {
      if (auto claim = claims_.extract(status.id)) claim.mapped()->given_up = true;
      desk_.AnswerWaiters(status);
      if (on_job_ended_) on_job_ended_(status);
      history_.Add(std::move(status));
    }
    desk_.ReportProgress();
    SendReplies();
  }

  void SendReplies() {
    for (auto& [peer, reply] : desk_.TakeReplies()) listener_.Send(peer, std::move(reply));
  }

  void Start(Action action) {
    ActionContext context{store_, cache_, least_cluster_};
    if (action.kind == Action::Kind::kPlan) context.rights = desk_.RightsOfOwner(action.job);
    if (is_embedded()) {
      std::shared_ptr<TargetClaim>& claim = claims_[action.job];
      if (!claim) claim = std::make_shared<TargetClaim>(neighbours_.lock_path());
      context.neighbours = &neighbours_;
      context.claim = claim;
    }
    RunAside([this, action = std::move(action), context] {
      return [this, done = Perform(action, context)]() mutable {
        FollowCache();
        Step(std::move(done));
      };
    });
  }

  void AnswerAllWith(const Error& problem, const Bell& stop) {
    desk_.FailAll(problem);
    SendReplies();
    while (!stop.Take()) {
      listener_.Wait(1, {&stop});
      const auto received = listener_.Receive();
      const auto* request = received ? std::get_if<Request>(&received->second) : nullptr;
      if (request != nullptr) listener_.Send(received->first, Reply{request->id, problem.kind(), problem.what()});
    }
  }

  Store store_;
  Neighbours neighbours_;
  History history_{store_};
  const std::unique_ptr<Keyring> keyring_;  // Null, like the network, in an embedded master.
  const std::unique_ptr<Network> network_;
  cache::Cache cache_;
  Listener listener_;
  const CompileContext least_cluster_;
  Scheduler scheduler_;
  Desk desk_;
  std::function<void(const JobStatus&)> on_job_ended_;

  double tick_at_ = 0;
  Effects effects_;
  std::map<WorkerId, Peer> workers_;
  std::map<JobId, std::shared_ptr<TargetClaim>> claims_;
  Mailbox mailbox_;
  ThreadPool pool_;  // Last, so that its work ends before anything that it uses.
};

MasterService::MasterService(const std::string& state_folder, Network& network, const CompileContext& cluster)
    : loop_(std::make_unique<Loop>(state_folder, network, cluster)) {}

MasterService::MasterService(const std::string& state_folder, const Address& listen, const Tuning& tuning)
    : loop_(std::make_unique<Loop>(state_folder, listen, tuning)) {}

MasterService::~MasterService() = default;

const Address& MasterService::address() const { return loop_->address(); }

void MasterService::Run(const Bell& stop) { loop_->Run(stop); }

void MasterService::AnnouncePage(PageLocation page) { loop_->AnnouncePage(std::move(page)); }

void MasterService::OnJobEnded(std::function<void(const JobStatus&)> observer) {
  loop_->OnJobEnded(std::move(observer));
}

std::vector<JobStatus> MasterService::EndedJobs() const { return loop_->EndedJobs(); }

std::optional<std::string> MasterService::SignedIn(const std::string& token) const { return loop_->SignedIn(token); }

Reply MasterService::AskAs(const std::string& public_key, Request request) {
  return loop_->AskAs(public_key, std::move(request));
}

ClusterStatus MasterService::Look() { return loop_->Look(); }

}  // namespace sluice
