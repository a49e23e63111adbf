#include "master/service/service.h"

#include <algorithm>
#include <array>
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
#include "master/catalog/catalog.h"
#include "master/catalog/hiding.h"
#include "master/compile/describe_view.h"
#include "master/scheduler/journal.h"
#include "master/scheduler/scheduler.h"
#include "master/service/actions.h"
#include "master/service/history.h"
#include "master/service/keyring.h"
#include "master/service/tokens.h"
#include "master/service/users.h"
#include "master/store/cursors.h"

namespace sluice {
namespace {

constexpr double kProgressSeconds = 0.2;
constexpr int kMostMessagesPerTurn = 256;  // Which share one write to the store.
constexpr std::chrono::seconds kLoopPatience{5};
constexpr double kMostTokenSeconds = 30 * 24 * 3600;

// Workers come and go, so a job is planned for a small cluster even when there is none yet.
CompileContext SmallCluster() { return {.workers = 2, .slots = 4, .memory_bytes = 1'000'000'000}; }

// Threads of one process are never lost.
Tuning EmbeddedTuning(const CompileContext& cluster) {
  return {.lease_seconds = 1e9, .resumable = false, .awaited_slots = cluster.slots};
}

bool IsJobId(const JobId& job) {
  const auto is_sign = [](char sign) { return (sign >= '0' && sign <= '9') || (sign >= 'a' && sign <= 'z'); };
  return job.size() == kJobIdLength && std::all_of(job.begin(), job.end(), is_sign);
}

template <typename Item>
void Append(std::vector<Item>& items, std::vector<Item>& more) {
  items.insert(items.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

// A request, and who has made it.
struct Call {
  Peer peer;
  uint64_t id = 0;
  KeyHolder caller;
  std::function<void(Reply)> hand_over;  // In place of the socket, for a caller in this process.
};

bool Owns(const KeyHolder& holder, const JobStatus& job) {
  return job.owner == holder.name && job.submitted_microseconds >= holder.since_microseconds;
}

bool MaySee(const Call& call, const JobStatus& job) {
  return call.caller.role == Role::kAdmin || Owns(call.caller, job);
}

JobStatus ShownTo(const Call& call, JobStatus job) {
  return call.caller.role == Role::kAdmin ? job : AsOwnerSees(std::move(job));
}

}  // namespace

class MasterService::Loop {
 public:
  Loop(const std::string& state_folder, Network& network, const CompileContext& cluster)
      : store_(state_folder, Store::Sharing::kInTurns),
        neighbours_(store_, state_folder),
        cache_(store_, cache::EmbeddedCacheFolder(state_folder)),
        listener_(network),
        least_cluster_(cluster),
        scheduler_(EmbeddedTuning(cluster)) {
    Step(Started{.process = neighbours_.process()});
  }

  Loop(const std::string& state_folder, const Address& listen, const Tuning& tuning)
      : store_(state_folder, Store::Sharing::kExclusive),
        state_folder_(ResolvePath(std::filesystem::absolute(state_folder))),
        neighbours_(store_, state_folder),
        keyring_(std::make_unique<Keyring>(store_, state_folder)),
        network_(std::make_unique<Network>(keyring_->master_key(),
                                           [this](const std::string& key) { return keyring_->Find(key).has_value(); })),
        cache_(store_, ""),
        listener_(*network_, listen),
        least_cluster_(SmallCluster()),
        scheduler_(tuning) {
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

  void AnnouncePage(PageLocation page) { page_ = std::move(page); }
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
      TakeRequest({{"", public_key, "the status page"}, 0, *holder, hand_over}, request);
    });
  }

  ClusterStatus Look() {
    return Await<ClusterStatus>(
        [this](const auto& hand_over) { hand_over(ClusterStatus{scheduler_.Jobs(), scheduler_.Workers()}); });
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

  struct Waiter {
    Call call;
    JobId job;
    double until = 0;
  };

  struct Handler {
    std::string_view kind;
    Role least_role;
    void (*serve)(Loop& loop, const Call& call, std::string_view body);
  };

  template <typename Kind>
  static constexpr Handler HandlerOf(Role least_role) {
    return {Kind::kKind, least_role,
            [](Loop& loop, const Call& call, std::string_view body) { loop.Serve(call, Decode<Kind>(body)); }};
  }

  // Every kind of request, with who may make it. Each has a Serve below.
  static const Handler& FindHandler(const std::string& kind) {
    static constexpr std::array kHandlers{
        HandlerOf<SubmitRequest>(Role::kUser),         HandlerOf<StatusRequest>(Role::kUser),
        HandlerOf<CancelRequest>(Role::kUser),         HandlerOf<JobsRequest>(Role::kUser),
        HandlerOf<WorkersRequest>(Role::kUser),        HandlerOf<CursorsRequest>(Role::kAdmin),
        HandlerOf<SetCursorRequest>(Role::kAdmin),     HandlerOf<SignInRequest>(Role::kUser),
        HandlerOf<AddViewRequest>(Role::kAdmin),       HandlerOf<RemoveViewRequest>(Role::kAdmin),
        HandlerOf<ListViewsRequest>(Role::kUser),      HandlerOf<ShowViewRequest>(Role::kUser),
        HandlerOf<FindViewsRequest>(Role::kUser),      HandlerOf<ListConnectionsRequest>(Role::kUser),
        HandlerOf<AddConnectionRequest>(Role::kAdmin), HandlerOf<RemoveConnectionRequest>(Role::kAdmin),
        HandlerOf<AddUserRequest>(Role::kAdmin),       HandlerOf<ChangeUserRequest>(Role::kAdmin),
        HandlerOf<ListUsersRequest>(Role::kAdmin),     HandlerOf<RemoveUserRequest>(Role::kAdmin),
        HandlerOf<CacheListRequest>(Role::kAdmin),     HandlerOf<CacheClearRequest>(Role::kAdmin),
    };
    for (const Handler& handler : kHandlers) {
      if (handler.kind == kind) return handler;
    }
    Throw(ErrorKind::kFailed, "this master does not know the request {}; it may be an older sluice", Quoted(kind));
  }

  void Serve(const Call& call, SubmitRequest request) {
    if (!IsJobId(request.job)) Throw(ErrorKind::kUsage, "{} is not a job id", Quoted(request.job));
    // The store of an embedded run is still opening, and its client never repeats itself.
    if (is_embedded() || !FindJob(request.job)) {
      Step(Submitted{request.job, call.caller.name, std::make_shared<const Submission>(std::move(request.submission)),
                     WallMicroseconds()});
    }
    Answer(call, Encode(request.job));
  }

  void Serve(const Call& call, const StatusRequest& request) {
    const JobStatus status = GetJob(call, request.job);
    if (request.wait && !IsFinal(status.state)) {
      waiters_.push_back({call, request.job, SteadySeconds() + kProgressSeconds});
    } else {
      Answer(call, scheduler::EncodeStatus(ShownTo(call, status)));
    }
  }

  void Serve(const Call& call, const CancelRequest& request) {
    Step(CancelAsked{GetJob(call, request.job).id});
    Answer(call, Encode(request.job));
  }

  void Serve(const Call& call, JobsRequest /*request*/) {
    Flush();
    JobsRequest::Answer jobs = scheduler_.Jobs();
    std::reverse(jobs.begin(), jobs.end());
    std::vector<JobStatus> ended = history_.All();
    Append(jobs, ended);
    std::erase_if(jobs, [&](const JobStatus& job) { return !MaySee(call, job); });
    for (JobStatus& job : jobs) job = ShownTo(call, std::move(job));
    Answer(call, Encode(jobs));
  }

  void Serve(const Call& call, WorkersRequest /*request*/) { Answer(call, Encode(scheduler_.Workers())); }

  void Serve(const Call& call, CacheListRequest /*request*/) {
    AnswerLater(call, [this] { return [body = Encode(cache_.List(WallMicroseconds()))] { return body; }; });
  }

  void Serve(const Call& call, CacheClearRequest /*request*/) {
    Answer(call, Encode(cache_.Clear()));
    FollowCache();
  }

  void Serve(const Call& call, SignInRequest request) {
    if (page_.scheme.empty()) Throw(ErrorKind::kFailed, "this master has no status page; start it with --http PORT");
    if (!(request.valid_seconds >= 0 && request.valid_seconds <= kMostTokenSeconds)) {
      Throw(ErrorKind::kUsage, "a link can be valid for at most {:.0f} seconds", kMostTokenSeconds);
    }
    const int64_t expiry = WallMicroseconds() + std::llround(request.valid_seconds * 1e6);
    Answer(call, Encode(SignInRequest::Answer{MakeToken(keyring_->master_key(), call.peer.public_key, expiry), page_}));
  }

  void Serve(const Call& call, CursorsRequest /*request*/) { Answer(call, Encode(ListCursors(store_))); }

  void Serve(const Call& call, const SetCursorRequest& request) {
    Answer(call, Encode(SetCursor(store_, request.cursor, request.value, WallMicroseconds())));
  }

  void Serve(const Call& call, const AddViewRequest& request) {
    const auto describe = [this, request] {
      const auto read_record = [this](const std::string& key) { return store_.Get(key); };
      return DescribeView(request, {.now_microseconds = WallMicroseconds(), .read_record = read_record});
    };
    AnswerLater(call, [this, request, describe] {
      return [this, request, view = describe()] {
        catalog_.AddView(view, request.definition, request.replace);
        return Encode(view);
      };
    });
  }

  void Serve(const Call& call, const RemoveViewRequest& request) {
    catalog_.RemoveView(request.name);
    Answer(call, Encode(request.name));
  }

  void Serve(const Call& call, ListViewsRequest /*request*/) {
    AnswerLater(call, [this, rights = RightsOf(call.caller)] {
      return [body = Encode(catalog_.ListViews(rights))] { return body; };
    });
  }

  void Serve(const Call& call, const ShowViewRequest& request) {
    Answer(call, Encode(catalog_.ShowView(request.name, RightsOf(call.caller))));
  }

  void Serve(const Call& call, const FindViewsRequest& request) {
    AnswerLater(call, [this, request, rights = RightsOf(call.caller)] {
      return [body = Encode(catalog_.FindViews(request, rights))] { return body; };
    });
  }

  void Serve(const Call& call, const AddConnectionRequest& request) {
    catalog_.AddConnection(request);
    // Another account may see other rows.
    if (request.replace) cache_.Clear();
    FollowCache();
    Answer(call, Encode(request.name));
  }

  void Serve(const Call& call, const RemoveConnectionRequest& request) {
    catalog_.RemoveConnection(request.name);
    Answer(call, Encode(request.name));
  }

  void Serve(const Call& call, ListConnectionsRequest /*request*/) {
    Answer(call, Encode(catalog_.ListConnections(RightsOf(call.caller))));
  }

  void Serve(const Call& call, const AddUserRequest& request) {
    Answer(call, Encode(AddUser(keyring(), request, WallMicroseconds())));
  }

  void Serve(const Call& call, const ChangeUserRequest& request) {
    Answer(call, Encode(ChangeUser(keyring(), request)));
  }

  void Serve(const Call& call, ListUsersRequest /*request*/) { Answer(call, Encode(ListUsers(keyring()))); }

  void Serve(const Call& call, const RemoveUserRequest& request) {
    RemoveUser(keyring(), request.name);
    for (const JobStatus& job : scheduler_.Jobs()) {
      if (job.owner == request.name) Step(CancelAsked{job.id});
    }
    Answer(call, Encode(request.name));
  }

  Keyring& keyring() {
    if (is_embedded()) Throw(ErrorKind::kUsage, "only a master has users");
    return *keyring_;
  }

  Rights RightsOf(const KeyHolder& holder) const { return {holder.role == Role::kAdmin, holder.grants, state_folder_}; }

  // A user who has been removed has none.
  Rights RightsOfOwner(const JobId& job) const {
    if (is_embedded()) return Rights::Admin();
    const std::optional<JobStatus> status = FindJob(job);
    const auto owner = status ? keyring_->FindNamed(status->owner) : std::nullopt;
    return owner && Owns(owner->second, *status) ? RightsOf(owner->second) : RightsOf({.grants = {.level = -1}});
  }

  // `slow` runs off the loop, and returns what the loop then calls for the answer.
  void AnswerLater(const Call& call, std::function<std::function<std::string()>()> slow) {
    pool_.Run([this, call, slow = std::move(slow)] {
      std::function<std::string()> finish;
      try {
        finish = slow();
      } catch (const Error& problem) {
        finish = [problem]() -> std::string { throw Error(problem); };
      } catch (const std::exception& problem) {
        finish = [text = std::string(problem.what())]() -> std::string { throw Error(ErrorKind::kFailed, text); };
      }
      mailbox_.Post([this, call, finish] {
        try {
          Answer(call, finish());
        } catch (const Error& problem) {
          Answer(call, problem.what(), problem.kind());
        }
      });
    });
  }

  std::optional<JobStatus> FindJob(const JobId& job) const {
    if (std::optional<JobStatus> status = scheduler_.Status(job)) return status;
    for (const JobStatus& status : effects_.ended) {
      if (status.id == job) return status;
    }
    return history_.Find(job);
  }

  JobStatus GetJob(const Call& call, const JobId& job) const {
    std::optional<JobStatus> status = FindJob(job);
    if (!status || !MaySee(call, *status))
      Throw(ErrorKind::kUsage, "there is no job {}; `sluice jobs` lists them", Quoted(job));
    return std::move(*status);
  }

  // Leaves with the next flush, after the records on which it rests.
  void Answer(const Call& call, std::string body, std::optional<ErrorKind> error = std::nullopt) {
    Reply reply{call.id, error, std::move(body)};
    if (call.hand_over) return call.hand_over(std::move(reply));
    replies_.emplace_back(call.peer, std::move(reply));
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
    if (const auto* request = std::get_if<Request>(&message))
      return TakeRequest({peer, request->id, *holder}, *request);
    auto* report = std::get_if<Report>(&message);
    if (report == nullptr) return listener_.Refuse(peer, "a master takes only reports and requests");
    if (!is_embedded() && holder->role != Role::kWorker) {
      return listener_.Refuse(peer, Format("the key of '{}' cannot run a worker; use worker.key", holder->name));
    }
    workers_[report->worker] = peer;
    Step(std::move(*report));
  }

  void TakeRequest(const Call& call, const Request& request) {
    try {
      const Handler& handler = FindHandler(request.kind);
      if (call.caller.role < handler.least_role) {
        LogWarning("refused '{}' to the key of '{}', from {}", handler.kind, call.caller.name, call.peer.host);
        Throw(ErrorKind::kFailed, "a {}'s key is not allowed to ask for '{}'; use admin.key",
              RoleName(call.caller.role), handler.kind);
      }
      handler.serve(*this, call, request.body);
    } catch (const Error& problem) {
      Answer(call, problem.what(), problem.kind());
    }
  }

  void Step(Event event) {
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
  void FollowCache() {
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
      AnswerWaiters(status);
      if (on_job_ended_) on_job_ended_(status);
      history_.Add(std::move(status));
    }
    ReportProgress();
    for (auto& [peer, reply] : std::exchange(replies_, {})) listener_.Send(peer, std::move(reply));
  }

  void AnswerWaiters(const JobStatus& status) {
    std::erase_if(waiters_, [&](const Waiter& waiter) {
      if (waiter.job == status.id) Answer(waiter.call, scheduler::EncodeStatus(ShownTo(waiter.call, status)));
      return waiter.job == status.id;
    });
  }

  void ReportProgress() {
    while (!waiters_.empty() && waiters_.front().until <= SteadySeconds()) {
      AnswerWaiters(scheduler::Brief(GetJob(waiters_.front().call, waiters_.front().job)));
    }
  }

  void Start(Action action) {
    ActionContext context{store_, cache_, least_cluster_};
    if (action.kind == Action::Kind::kPlan) context.rights = RightsOfOwner(action.job);
    if (is_embedded()) {
      std::shared_ptr<TargetClaim>& claim = claims_[action.job];
      if (!claim) claim = std::make_shared<TargetClaim>(neighbours_.lock_path());
      context.neighbours = &neighbours_;
      context.claim = claim;
    }
    pool_.Run([this, action = std::move(action), context] {
      mailbox_.Post([this, done = Perform(action, context)]() mutable {
        FollowCache();
        Step(std::move(done));
      });
    });
  }

  void AnswerAllWith(const Error& problem, const Bell& stop) {
    const auto fail = [&](const Peer& peer, uint64_t id) {
      listener_.Send(peer, Reply{id, problem.kind(), problem.what()});
    };
    for (const Waiter& waiter : waiters_) fail(waiter.call.peer, waiter.call.id);
    for (const auto& [peer, reply] : replies_) fail(peer, reply.id);
    while (!stop.Take()) {
      listener_.Wait(1, {&stop});
      const auto received = listener_.Receive();
      const auto* request = received ? std::get_if<Request>(&received->second) : nullptr;
      if (request != nullptr) fail(received->first, request->id);
    }
  }

  Store store_;
  const std::string state_folder_;  // Resolved; empty in an embedded master.
  Neighbours neighbours_;
  History history_{store_};
  const std::unique_ptr<Keyring> keyring_;  // Null, like the network, in an embedded master.
  const std::unique_ptr<Network> network_;
  Catalog catalog_{store_, !is_embedded()};
  cache::Cache cache_;
  Listener listener_;
  const CompileContext least_cluster_;
  Scheduler scheduler_;
  PageLocation page_;
  std::function<void(const JobStatus&)> on_job_ended_;

  double tick_at_ = 0;
  Effects effects_;
  std::vector<std::pair<Peer, Reply>> replies_;
  std::vector<Waiter> waiters_;  // Oldest first.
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
