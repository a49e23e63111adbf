// The workers that a master knows: who is free, how fast they are, and who has not been heard for too long.
// No call takes longer than the logarithm of their number.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "common/wire/messages.h"

namespace sluice::scheduler {

struct Worker {
  WorkerId id = 0;
  WorkerProfile profile;
  double joined_at = 0;
  uint64_t last_report = 0;
  Stamp seen;  // The last orders that it is known to have followed; at first, the last that were sent before it came.

  // The roster's indexes depend on these, so they change only inside Roster::Update.
  double heard_at = 0;   // When it last showed that it hears the master too.
  bool greeted = false;  // It has done so at least once.
  bool silent = false;
  bool draining = false;
  double speed = 1;
  std::set<AttemptId> attempts;

  double transfer_bytes_per_second = 0;
  double busy_seconds = 0;
  double lag_seconds = 0;                // By how much its reports have lately been overdue.
  std::set<std::string> runs;            // Those that it should hold.
  std::vector<std::string> held_runs;    // Those that it has said it holds.
  std::map<std::string, Stamp> closing;  // Runs that it may still be working on, with the last orders to list them.
  std::map<std::string, std::vector<AttemptId>> discarded;  // By run, for its next orders.
  std::optional<Stamp> cache_told;  // The first orders to list its cached files as they are now.

  bool is_usable() const { return greeted && !silent && !draining; }
  int free_threads() const { return profile.threads - static_cast<int>(attempts.size()); }
};

class Roster {
 public:
  using Rank = std::tuple<double, double, WorkerId>;

  Worker* Find(WorkerId id);
  Worker& at(WorkerId id) { return workers_.at(id); }
  const std::map<WorkerId, Worker>& all() const { return workers_; }

  Worker& Add(Worker worker);
  void Remove(WorkerId id);

  template <typename Change>
  void Update(Worker& worker, Change change) {
    Index(worker, -1);
    change();
    Index(worker, 1);
  }

  // The usable workers: the least loaded first, and then the fastest.
  const std::set<Rank>& ranking() const { return ranking_; }
  // Of the silent workers, or of the others: one that has not been heard since then, or null.
  Worker* UnheardSince(double time, bool silent);
  // Whether a worker of the same name has joined after it.
  bool IsSuperseded(const Worker& worker) const;

  // Threads of usable workers, and the sums of their speeds.
  int slots() const { return slots_; }
  int idle_slots() const { return idle_slots_; }
  double speed() const { return speed_; }
  double idle_speed() const { return idle_speed_; }

 private:
  void Index(const Worker& worker, int sign);

  std::map<WorkerId, Worker> workers_;
  std::set<Rank> ranking_;
  std::set<std::tuple<bool, double, WorkerId>> by_silence_;
  std::set<std::tuple<std::string, double, WorkerId>> by_name_;
  int slots_ = 0;
  int idle_slots_ = 0;
  double speed_ = 0;
  double idle_speed_ = 0;
};

}  // namespace sluice::scheduler
