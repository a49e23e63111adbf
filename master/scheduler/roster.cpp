#include "master/scheduler/roster.h"

#include <algorithm>
#include <limits>

namespace sluice::scheduler {
namespace {

template <typename Key>
void Toggle(std::set<Key>& index, Key key, int sign) {
  if (sign > 0) {
    index.insert(std::move(key));
  } else {
    index.erase(key);
  }
}

}  // namespace

Worker* Roster::Find(WorkerId id) {
  const auto found = workers_.find(id);
  return found == workers_.end() ? nullptr : &found->second;
}

Worker& Roster::Add(Worker worker) {
  const WorkerId id = worker.id;
  Worker& added = workers_.emplace(id, std::move(worker)).first->second;
  Index(added, 1);
  return added;
}

void Roster::Remove(WorkerId id) {
  Index(at(id), -1);
  workers_.erase(id);
}

Worker* Roster::UnheardSince(double time, bool silent) {
  const auto oldest = by_silence_.lower_bound({silent, std::numeric_limits<double>::lowest(), 0});
  if (oldest == by_silence_.end()) return nullptr;
  const auto [is_silent, heard_at, id] = *oldest;
  return is_silent == silent && heard_at < time ? &at(id) : nullptr;
}

bool Roster::IsSuperseded(const Worker& worker) const {
  const auto next = by_name_.upper_bound({worker.profile.name, worker.joined_at, worker.id});
  return next != by_name_.end() && std::get<std::string>(*next) == worker.profile.name;
}

void Roster::Index(const Worker& worker, int sign) {
  Toggle(by_silence_, {worker.silent, worker.heard_at, worker.id}, sign);
  if (worker.greeted) Toggle(by_name_, {worker.profile.name, worker.joined_at, worker.id}, sign);
  if (!worker.is_usable()) return;
  const double load = static_cast<double>(worker.attempts.size()) / worker.profile.threads;
  Toggle(ranking_, {load, -worker.speed, worker.id}, sign);
  const int threads = sign * worker.profile.threads;
  const int idle = sign * std::max(0, worker.free_threads());
  slots_ += threads;
  idle_slots_ += idle;
  // Set to zero when they should be, so that rounding errors do not add up for ever.
  speed_ = slots_ == 0 ? 0 : speed_ + threads * worker.speed;
  idle_speed_ = idle_slots_ == 0 ? 0 : idle_speed_ + idle * worker.speed;
}

}  // namespace sluice::scheduler
