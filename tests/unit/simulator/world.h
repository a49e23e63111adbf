// A simulated cluster around the real Scheduler and Agent: a clock, a network, a disk, and threads that take time.
// Everything follows from the seed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "master/scheduler/scheduler.h"
#include "tests/unit/simulator/model.h"
#include "worker/agent/agent.h"

namespace sluice::simulator {

// Chances, for each occasion.
struct Faults {
  double lost_message = 0;
  double doubled_message = 0;
  double late_message = 0;
  double failed_attempt = 0;
  double hung_attempt = 0;
  double damaged_output = 0;
  double lost_staging = 0;
  double crash_at_write = 0;  // Of the master: just before a write to its store, or just after.
};

struct Process {
  WorkerId id = 0;
  std::string name;
  std::string address;
  int threads = 1;
  double speed = 1;
  Agent agent;

  bool is_alive = true;
  bool is_deaf = false;         // The master's messages never reach it.
  bool is_unreachable = false;  // Nor do other workers'.
  double frozen_until = 0;
  double wake_at = -1;
  std::map<std::string, std::shared_ptr<const Plan>> plans;
  // By run, exchange and attempt: the rows of each bucket.
  std::map<std::tuple<std::string, ExchangeId, AttemptId>, std::vector<Rows>> outputs;
};

struct ClientJob {
  JobId id;
  Workload workload;
  std::optional<JobStatus> outcome;
  double ended_at = 0;
  std::optional<std::string> published_run;
  Rows published;
};

class World {
 public:
  World(uint64_t seed, const Tuning& tuning);

  Process& AddWorker(const std::string& name, int threads = 1, double speed = 1);
  void Tell(Process& worker, Agent::Event event);
  // Repeats the submission until it has been acknowledged.
  ClientJob& Submit(const Workload& workload);
  void TellMaster(Event event);
  // It starts again after a while. A power loss also drops the writes that were not synced.
  void CrashMaster(bool loses_power);
  void PauseMaster(double seconds) { master_paused_until_ = now + seconds; }

  void After(double seconds, std::function<void()> happening);
  // Returns whether all jobs have ended by then.
  bool RunUntilJobsEnd(double deadline);
  void RunFor(double seconds);

  bool Chance(double chance) { return chance > 0 && Uniform(0, 1) < chance; }
  double Uniform(double least, double most) {
    return least + (most - least) * static_cast<double>(random_() >> 11) * 0x1p-53;
  }
  int64_t Below(int64_t end) { return static_cast<int64_t>(random_() % static_cast<uint64_t>(end)); }

  const Scheduler& scheduler() const { return *scheduler_; }
  // What jobs have left behind on the master's disk, in the staging, and on workers.
  size_t CountLeftovers() const;

  double now = 0;
  Faults faults;
  bool encodes_messages = false;
  std::vector<std::unique_ptr<Process>> workers;
  std::vector<std::unique_ptr<ClientJob>> jobs;
  std::vector<std::string> violations;
  std::map<std::string, int64_t> seen;  // How often things have happened, by name.
  double master_cpu_seconds = 0;

 private:
  struct Task;

  // In master.cpp.
  void StartMaster();
  void TickMaster(uint64_t life);
  void Store(const Effects& effects);
  void Offer(ClientJob& job);
  void StartAction(Action action);
  ActionDone Perform(const Action& action);
  void Assemble(const Action& action, ActionDone& done);
  void Publish(const Action& action, ClientJob& job);
  void NoteEnd(const JobStatus& status);

  // In worker.cpp.
  void Start(Process& worker, const Agent::Start& start);
  void Work(const std::shared_ptr<Task>& task);
  double ReadBlock(Task& task);
  double ReadBucket(Task& task);
  std::optional<Rows> Fetch(Task& task, ExchangeId exchange, uint32_t bucket);
  void Emit(Task& task, int64_t row, int64_t progress);
  void End(Task& task);

  // In world.cpp.
  template <typename Body>
  void Transmit(Body body, std::function<void(Body)> deliver);
  void SendReport(Report report);
  void SendOrders(WorkerId worker, Orders orders);
  ClientJob& JobOfRun(const std::string& run);
  void RunNext();

  std::mt19937_64 random_;
  const Tuning tuning_;
  std::multimap<double, std::function<void()>> agenda_;
  size_t unended_jobs_ = 0;

  std::unique_ptr<Scheduler> scheduler_;  // Null while the master is down.
  uint64_t master_life_ = 0;
  double master_paused_until_ = 0;
  std::map<std::string, std::string> disk_;
  std::vector<Record> unsynced_;

  std::map<std::string, std::map<std::string, Rows>> staging_;  // By run and receipt, from Prepare until Clean.
  std::set<std::pair<std::string, AttemptId>> started_;
};

}  // namespace sluice::simulator
