#include "worker/agent/agent.h"

#include <algorithm>
#include <utility>

namespace sluice {
namespace {

void GiveUp(RangeTracker& range, const SplitRequest& request) {
  const double share = std::clamp(request.share, 0.0, 1.0);
  const auto unclaimed = static_cast<double>(range.range().end - range.claimed());
  if (unclaimed * share >= static_cast<double>(request.least_units)) range.TrySplit(share);
}

}  // namespace

Agent::Effects Agent::Step(Event event, double now) {
  if (has_left_) return {};
  now_ = now;
  std::visit([this](auto& held) { Handle(held); }, event);
  CloseUnwantedRuns();
  has_left_ = MayLeave();
  if (has_left_ || now >= report_at_) effects_.report = MakeReport();
  if (has_left_) ForgetAttemptsExcept({});
  return std::exchange(effects_, {});
}

void Agent::Handle(const Orders& orders) {
  if (orders.stamp <= pace_.stamp) return;
  // A master gives work only to workers that have shown they hear it.
  if (orders.stamp.epoch != pace_.stamp.epoch) report_at_ = now_;
  pace_ = {orders.stamp, orders.idle_report_seconds, orders.busy_report_seconds, orders.lease_seconds};
  effects_.cached_files = orders.cached_files;
  FollowRuns(orders.runs);
  ForgetAttemptsExcept(orders.tasks);
  for (const Task& task : orders.tasks) FollowTask(task);
}

void Agent::Handle(Ended& ended) {
  report_at_ = now_;
  Attempt& attempt = attempts_.at(ended.attempt);
  if (!attempt.is_wanted) {
    effects_.dropped_attempts.emplace_back(attempt.run, ended.attempt);
    attempts_.erase(ended.attempt);
    return;
  }
  for (const ExchangeOutput& output : ended.result.outputs) runs_.at(attempt.run).outputs.insert(output.exchange);
  attempt.result = std::make_shared<const AttemptResult>(std::move(ended.result));
  attempt.ended_at = now_;
}

void Agent::Handle(Drain drain) {
  leave_at_ = now_ + drain.seconds;
  report_at_ = now_;
}

void Agent::Handle(Tick /*tick*/) {}

void Agent::FollowRuns(const std::vector<RunOrder>& orders) {
  for (auto& [name, run] : runs_) run.is_wanted = false;
  for (const RunOrder& order : orders) {
    if (!runs_.contains(order.run)) {
      if (!order.plan) continue;
      effects_.opened_runs.emplace_back(order.run, order.plan);
    }
    Run& run = runs_[order.run];
    run.is_wanted = true;
    for (const AttemptId attempt : order.discarded) effects_.dropped_attempts.emplace_back(order.run, attempt);
    for (const ExchangeId exchange : order.dropped) {
      if (run.outputs.erase(exchange) > 0) effects_.dropped_exchanges.emplace_back(order.run, exchange);
    }
  }
}

void Agent::FollowTask(const Task& task) {
  if (!attempts_.contains(task.attempt)) {
    if (!task.assignment || !runs_.contains(task.assignment->run)) return;
    const auto control = std::make_shared<AttemptControl>(task.assignment->range);
    attempts_[task.attempt] = {task.assignment->run, task.assignment->stage, control, now_};

    effects_.starts.push_back({task.attempt, task.assignment, control});
    report_at_ = std::min(report_at_, now_ + pace_.busy_report_seconds);
  }
  Attempt& attempt = attempts_.at(task.attempt);
  if (task.split.serial <= attempt.split_answered) return;
  attempt.split_answered = task.split.serial;
  if (!attempt.result) GiveUp(attempt.control->range, task.split);
  report_at_ = now_;
}

void Agent::ForgetAttemptsExcept(const std::vector<Task>& tasks) {
  std::set<AttemptId> listed;
  for (const Task& task : tasks) listed.insert(task.attempt);
  std::erase_if(attempts_, [&](const auto& entry) { return entry.second.result && !listed.contains(entry.first); });
  for (auto& [id, attempt] : attempts_) {
    if (listed.contains(id)) continue;
    attempt.is_wanted = false;
    attempt.control->cancelled = true;
  }
}

// A run is reported until its last attempt has stopped, so that the master knows when its staging is left alone.
void Agent::CloseUnwantedRuns() {
  std::erase_if(runs_, [&](const auto& run) {
    const auto belongs = [&](const auto& attempt) { return attempt.second.run == run.first; };
    if (run.second.is_wanted || std::any_of(attempts_.begin(), attempts_.end(), belongs)) return false;
    effects_.closed_runs.push_back(run.first);
    report_at_ = now_;
    return true;
  });
}

bool Agent::MayLeave() const {
  if (!leave_at_) return false;
  const auto holds_outputs = [](const auto& run) { return !run.second.outputs.empty(); };
  return now_ >= *leave_at_ || (attempts_.empty() && std::none_of(runs_.begin(), runs_.end(), holds_outputs));
}

Report Agent::MakeReport() {
  Report report{id_, ++reports_, pace_.stamp, profile_, leave_at_.has_value(), has_left_};
  for (const auto& [name, run] : runs_) report.runs.push_back(name);
  for (const auto& [id, attempt] : attempts_) {
    if (!attempt.is_wanted) continue;
    const AttemptControl& control = *attempt.control;
    report.attempts.push_back({id, attempt.run, attempt.stage, control.range.range(), control.range.claimed(),
                               control.batches, control.rows_read,
                               (attempt.result ? attempt.ended_at : now_) - attempt.started_at, attempt.split_answered,
                               attempt.result, control.rows_out.Ask()});
  }
  report_at_ = now_ + (report.attempts.empty() ? pace_.idle_report_seconds : pace_.busy_report_seconds);
  return report;
}

}  // namespace sluice
