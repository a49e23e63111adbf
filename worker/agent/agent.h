// A worker's side of the protocol, as a state machine that does no I/O and reads no clock: it follows the master's
// orders, chooses where its attempts are cut, and reports.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "common/wire/messages.h"
#include "worker/exec/executor.h"

namespace sluice {

// For one thread.
class Agent {
 public:
  struct Ended {
    AttemptId attempt = 0;
    AttemptResult result;
  };
  // Take no more work, and leave once no attempt is left and no output is needed, or when the time is up.
  struct Drain {
    double seconds = 0;
  };
  struct Tick {};
  using Event = std::variant<Orders, Ended, Drain, Tick>;

  // To be run on a thread of its own, and answered with Ended.
  struct Start {
    AttemptId attempt = 0;
    std::shared_ptr<const Assignment> assignment;
    std::shared_ptr<AttemptControl> control;
  };

  // To be carried out in this order.
  struct Effects {
    std::vector<std::pair<std::string, std::shared_ptr<const std::string>>> opened_runs;  // With their plans.
    std::vector<Start> starts;
    std::optional<Report> report;
    std::vector<std::pair<std::string, AttemptId>> dropped_attempts;
    std::vector<std::pair<std::string, ExchangeId>> dropped_exchanges;
    std::vector<std::string> closed_runs;
    std::optional<std::vector<std::string>> cached_files;  // As in Orders.
  };

  Agent(WorkerId id, WorkerProfile profile) : id_(id), profile_(std::move(profile)) {}

  // `now` is in seconds, and never goes back.
  Effects Step(Event event, double now);
  WorkerId id() const { return id_; }
  // When it needs a Tick.
  double wake_at() const { return report_at_; }
  // It has sent its last report, and cancelled its attempts.
  bool has_left() const { return has_left_; }
  double lease_seconds() const { return pace_.lease_seconds; }

 private:
  struct Attempt {
    std::string run;
    StageId stage = 0;
    std::shared_ptr<AttemptControl> control;
    double started_at = 0;
    double ended_at = 0;
    uint32_t split_answered = 0;
    std::shared_ptr<const AttemptResult> result;
    bool is_wanted = true;  // Otherwise it has been cancelled, and has yet to stop.
  };

  struct Run {
    std::set<ExchangeId> outputs;  // The exchanges for which this worker holds rows.
    bool is_wanted = true;
  };

  void Handle(const Orders& orders);
  void Handle(Ended& ended);
  void Handle(Drain drain);
  void Handle(Tick tick);

  void FollowRuns(const std::vector<RunOrder>& orders);
  void FollowTask(const Task& task);
  void ForgetAttemptsExcept(const std::vector<Task>& tasks);
  void CloseUnwantedRuns();
  bool MayLeave() const;
  Report MakeReport();

  const WorkerId id_;
  const WorkerProfile profile_;
  Orders pace_{.idle_report_seconds = 0.1, .busy_report_seconds = 0.1};  // The last orders, without their lists.
  std::map<std::string, Run> runs_;
  std::map<AttemptId, Attempt> attempts_;
  uint64_t reports_ = 0;
  double report_at_ = 0;
  std::optional<double> leave_at_;
  bool has_left_ = false;

  // Of the step being taken.
  double now_ = 0;
  Effects effects_;
};

}  // namespace sluice
