#include "master/service/desk.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/log/log.h"
#include "common/net/system.h"
#include "master/catalog/hiding.h"
#include "master/compile/describe_view.h"
#include "master/scheduler/journal.h"
#include "master/service/tokens.h"
#include "master/service/users.h"
#include "master/store/cursors.h"

namespace sluice {
namespace {

constexpr double kProgressSeconds = 0.2;
constexpr double kMostTokenSeconds = 30 * 24 * 3600;

bool IsJobId(const JobId& job) {
  const auto is_sign = [](char sign) { return (sign >= '0' && sign <= '9') || (sign >= 'a' && sign <= 'z'); };
  return job.size() == kJobIdLength && std::all_of(job.begin(), job.end(), is_sign);
}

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

Desk::Desk(JobControl& control, Store& store, cache::Cache& cache, Keyring* keyring, std::string state_folder)
    : control_(control), store_(store), cache_(cache), keyring_(keyring), state_folder_(std::move(state_folder)) {}

template <>
void Desk::Serve(const Call& call, SubmitRequest&& request) {
  if (!IsJobId(request.job)) Throw(ErrorKind::kUsage, "{} is not a job id", Quoted(request.job));
  // The store of an embedded run is still opening, and its client never repeats itself.
  if (is_embedded() || !control_.FindJob(request.job)) {
    control_.Step(Submitted{request.job, call.caller.name,
                            std::make_shared<const Submission>(std::move(request.submission)), WallMicroseconds()});
  }
  Answer(call, Encode(request.job));
}

template <>
void Desk::Serve(const Call& call, StatusRequest&& request) {
  const JobStatus status = GetJob(call, request.job);
  if (request.wait && !IsFinal(status.state)) {
    waiters_.push_back({call, request.job, SteadySeconds() + kProgressSeconds});
  } else {
    Answer(call, scheduler::EncodeStatus(ShownTo(call, status)));
  }
}

template <>
void Desk::Serve(const Call& call, CancelRequest&& request) {
  control_.Step(CancelAsked{GetJob(call, request.job).id});
  Answer(call, Encode(request.job));
}

template <>
void Desk::Serve(const Call& call, JobsRequest&& /*request*/) {
  JobsRequest::Answer jobs = control_.AllJobs();
  std::erase_if(jobs, [&](const JobStatus& job) { return !MaySee(call, job); });
  for (JobStatus& job : jobs) job = ShownTo(call, std::move(job));
  Answer(call, Encode(jobs));
}

template <>
void Desk::Serve(const Call& call, WorkersRequest&& /*request*/) {
  Answer(call, Encode(control_.Status().workers));
}

template <>
void Desk::Serve(const Call& call, CacheListRequest&& /*request*/) {
  AnswerLater(call, [this] { return [body = Encode(cache_.List(WallMicroseconds()))] { return body; }; });
}

template <>
void Desk::Serve(const Call& call, CacheClearRequest&& /*request*/) {
  Answer(call, Encode(cache_.Clear()));
  control_.FollowCache();
}

template <>
void Desk::Serve(const Call& call, SignInRequest&& request) {
  if (page_.scheme.empty()) Throw(ErrorKind::kFailed, "this master has no status page; start it with --http PORT");
  if (!(request.valid_seconds >= 0 && request.valid_seconds <= kMostTokenSeconds)) {
    Throw(ErrorKind::kUsage, "a link can be valid for at most {:.0f} seconds", kMostTokenSeconds);
  }
  const int64_t expiry = WallMicroseconds() + std::llround(request.valid_seconds * 1e6);
  Answer(call, Encode(SignInRequest::Answer{MakeToken(keyring_->master_key(), call.peer.public_key, expiry), page_}));
}

template <>
void Desk::Serve(const Call& call, CursorsRequest&& /*request*/) {
  Answer(call, Encode(ListCursors(store_)));
}

template <>
void Desk::Serve(const Call& call, SetCursorRequest&& request) {
  Answer(call, Encode(SetCursor(store_, request.cursor, request.value, WallMicroseconds())));
}

template <>
void Desk::Serve(const Call& call, AddViewRequest&& request) {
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

template <>
void Desk::Serve(const Call& call, RemoveViewRequest&& request) {
  catalog_.RemoveView(request.name);
  Answer(call, Encode(request.name));
}

template <>
void Desk::Serve(const Call& call, ListViewsRequest&& /*request*/) {
  AnswerLater(call, [this, rights = RightsOf(call.caller)] {
    return [body = Encode(catalog_.ListViews(rights))] { return body; };
  });
}

template <>
void Desk::Serve(const Call& call, ShowViewRequest&& request) {
  Answer(call, Encode(catalog_.ShowView(request.name, RightsOf(call.caller))));
}

template <>
void Desk::Serve(const Call& call, FindViewsRequest&& request) {
  AnswerLater(call, [this, request, rights = RightsOf(call.caller)] {
    return [body = Encode(catalog_.FindViews(request, rights))] { return body; };
  });
}

template <>
void Desk::Serve(const Call& call, AddConnectionRequest&& request) {
  catalog_.AddConnection(request);
  // Another account may see other rows.
  if (request.replace) cache_.Clear();
  control_.FollowCache();
  Answer(call, Encode(request.name));
}

template <>
void Desk::Serve(const Call& call, RemoveConnectionRequest&& request) {
  catalog_.RemoveConnection(request.name);
  Answer(call, Encode(request.name));
}

template <>
void Desk::Serve(const Call& call, ListConnectionsRequest&& /*request*/) {
  Answer(call, Encode(catalog_.ListConnections(RightsOf(call.caller))));
}

template <>
void Desk::Serve(const Call& call, AddUserRequest&& request) {
  Answer(call, Encode(AddUser(keyring(), request, WallMicroseconds())));
}

template <>
void Desk::Serve(const Call& call, ChangeUserRequest&& request) {
  Answer(call, Encode(ChangeUser(keyring(), request)));
}

template <>
void Desk::Serve(const Call& call, ListUsersRequest&& /*request*/) {
  Answer(call, Encode(ListUsers(keyring())));
}

template <>
void Desk::Serve(const Call& call, RemoveUserRequest&& request) {
  RemoveUser(keyring(), request.name);
  for (const JobStatus& job : control_.Status().jobs) {
    if (job.owner == request.name) control_.Step(CancelAsked{job.id});
  }
  Answer(call, Encode(request.name));
}

struct Desk::Handler {
  std::string_view kind;
  Role least_role;
  void (*serve)(Desk& desk, const Call& call, std::string_view body);
};

template <typename Kind>
constexpr Desk::Handler Desk::HandlerOf(Role least_role) {
  return {Kind::kKind, least_role,
          [](Desk& desk, const Call& call, std::string_view body) { desk.Serve(call, Decode<Kind>(body)); }};
}

// Every kind of request, with who may make it. Each has a Serve above.
const Desk::Handler& Desk::FindHandler(const std::string& kind) {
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

Keyring& Desk::keyring() {
  if (is_embedded()) Throw(ErrorKind::kUsage, "only a master has users");
  return *keyring_;
}

Rights Desk::RightsOf(const KeyHolder& holder) const {
  return {holder.role == Role::kAdmin, holder.grants, state_folder_};
}

Rights Desk::RightsOfOwner(const JobId& job) const {
  if (is_embedded()) return Rights::Admin();
  const std::optional<JobStatus> status = control_.FindJob(job);
  const auto owner = status ? keyring_->FindNamed(status->owner) : std::nullopt;
  return owner && Owns(owner->second, *status) ? RightsOf(owner->second) : RightsOf({.grants = {.level = -1}});
}

void Desk::AnswerLater(const Call& call, std::function<std::function<std::string()>()> slow) {
  control_.RunAside([this, call, slow = std::move(slow)] {
    std::function<std::string()> finish;
    try {
      finish = slow();
    } catch (const Error& problem) {
      finish = [problem]() -> std::string { throw Error(problem); };
    } catch (const std::exception& problem) {
      finish = [text = std::string(problem.what())]() -> std::string { throw Error(ErrorKind::kFailed, text); };
    }
    return [this, call, finish] {
      try {
        Answer(call, finish());
      } catch (const Error& problem) {
        Answer(call, problem.what(), problem.kind());
      }
    };
  });
}

JobStatus Desk::GetJob(const Call& call, const JobId& job) const {
  std::optional<JobStatus> status = control_.FindJob(job);
  if (!status || !MaySee(call, *status))
    Throw(ErrorKind::kUsage, "there is no job {}; `sluice jobs` lists them", Quoted(job));
  return std::move(*status);
}

void Desk::Answer(const Call& call, std::string body, std::optional<ErrorKind> error) {
  Reply reply{call.id, error, std::move(body)};
  if (call.hand_over) return call.hand_over(std::move(reply));
  replies_.emplace_back(call.peer, std::move(reply));
}

void Desk::Take(const Call& call, const Request& request) {
  try {
    const Handler& handler = FindHandler(request.kind);
    if (call.caller.role < handler.least_role) {
      LogWarning("refused '{}' to the key of '{}', from {}", handler.kind, call.caller.name, call.peer.host);
      Throw(ErrorKind::kFailed, "a {}'s key is not allowed to ask for '{}'; use admin.key", RoleName(call.caller.role),
            handler.kind);
    }
    handler.serve(*this, call, request.body);
  } catch (const Error& problem) {
    Answer(call, problem.what(), problem.kind());
  }
}

void Desk::AnswerWaiters(const JobStatus& status) {
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    if (waiter.job == status.id) Answer(waiter.call, scheduler::EncodeStatus(ShownTo(waiter.call, status)));
    return waiter.job == status.id;
  });
}

void Desk::ReportProgress() {
  while (!waiters_.empty() && waiters_.front().until <= SteadySeconds()) {
    AnswerWaiters(scheduler::Brief(GetJob(waiters_.front().call, waiters_.front().job)));
  }
}

void Desk::FailAll(const Error& problem) {
  for (const Waiter& waiter : std::exchange(waiters_, {})) Answer(waiter.call, "");
  for (auto& [peer, reply] : replies_) reply = {reply.id, problem.kind(), problem.what()};
}

}  // namespace sluice
