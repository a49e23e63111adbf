// Where a master's clients are served: who may ask for what, and the answer to each kind of request.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/net/socket.h"
#include "common/wire/requests.h"
#include "master/cache/cache.h"
#include "master/catalog/catalog.h"
#include "master/scheduler/events.h"
#include "master/service/keyring.h"

namespace sluice {

// A request, and who has made it.
struct Call {
  Peer peer;
  uint64_t id = 0;
  KeyHolder caller;
  std::function<void(Reply)> hand_over;  // In place of the socket, for a caller in this process.
};

struct ClusterStatus {
  std::vector<JobStatus> jobs;  // Those under way, in brief.
  std::vector<WorkerStatus> workers;
};

// What requests need of the master's loop.
class JobControl {
 public:
  virtual ~JobControl() = default;

  virtual void Step(Event event) = 0;
  // After the cache has changed.
  virtual void FollowCache() = 0;
  // `slow` runs off the loop, and returns what the loop then calls.
  virtual void RunAside(std::function<std::function<void()>()> slow) = 0;

  virtual std::optional<JobStatus> FindJob(const JobId& job) const = 0;
  // Those under way, in brief.
  virtual ClusterStatus Status() const = 0;
  // Also those that have ended, newest first.
  virtual std::vector<JobStatus> AllJobs() = 0;
};

// For the loop's thread.
class Desk {
 public:
  // An embedded master has no keyring and no state folder; otherwise its path is resolved. The rest outlives this.
  Desk(JobControl& control, Store& store, cache::Cache& cache, Keyring* keyring, std::string state_folder);

  void AnnouncePage(PageLocation page) { page_ = std::move(page); }

  void Take(const Call& call, const Request& request);
  // For those who wait for a job.
  void AnswerWaiters(const JobStatus& status);
  void ReportProgress();
  // They must leave only after the records on which they rest are stored.
  std::vector<std::pair<Peer, Reply>> TakeReplies() { return std::exchange(replies_, {}); }
  // Puts the problem in place of every answer that is owed.
  void FailAll(const Error& problem);

  // A user who has been removed has none.
  Rights RightsOfOwner(const JobId& job) const;

 private:
  struct Waiter {
    Call call;
    JobId job;
    double until = 0;
  };
  struct Handler;

  template <typename Kind>
  static constexpr Handler HandlerOf(Role least_role);
  static const Handler& FindHandler(const std::string& kind);
  template <typename Kind>
  void Serve(const Call& call, Kind&& request);

  void Answer(const Call& call, std::string body, std::optional<ErrorKind> error = std::nullopt);
  // `slow` runs off the loop, and returns what the loop then calls for the answer.
  void AnswerLater(const Call& call, std::function<std::function<std::string()>()> slow);

  bool is_embedded() const { return keyring_ == nullptr; }
  Keyring& keyring();
  Rights RightsOf(const KeyHolder& holder) const;
  JobStatus GetJob(const Call& call, const JobId& job) const;

  JobControl& control_;
  Store& store_;
  cache::Cache& cache_;
  Keyring* keyring_;
  const std::string state_folder_;
  Catalog catalog_{store_, !is_embedded()};
  PageLocation page_;
  std::vector<std::pair<Peer, Reply>> replies_;
  std::vector<Waiter> waiters_;  // Oldest first.
};

}  // namespace sluice
