#include "tests/unit/simulator/world.h"

#include "common/wire/requests.h"

namespace sluice::simulator {

World::World(uint64_t seed, const Tuning& tuning) : random_(seed), tuning_(tuning) { StartMaster(); }

Process& World::AddWorker(const std::string& name, int threads, double speed) {
  const WorkerId id = workers.size() + 1;
  const std::string address = std::to_string(id);
  workers.push_back(std::make_unique<Process>(id, name, address, threads, speed, Agent(id, {name, address, threads})));
  Tell(*workers.back(), Agent::Tick{});
  return *workers.back();
}

ClientJob& World::Submit(const Workload& workload) {
  jobs.push_back(std::make_unique<ClientJob>(Format("{:0{}}", jobs.size(), kJobIdLength), workload));
  ++unended_jobs_;
  Offer(*jobs.back());
  return *jobs.back();
}

ClientJob& World::JobOfRun(const std::string& run) { return *jobs.at(std::stoul(run.substr(0, kJobIdLength))); }

void World::After(double seconds, std::function<void()> happening) {
  agenda_.emplace(now + seconds, std::move(happening));
}

void World::RunNext() {
  auto next = agenda_.extract(agenda_.begin());
  now = std::max(now, next.key());
  next.mapped()();
}

bool World::RunUntilJobsEnd(double deadline) {
  while (unended_jobs_ > 0 && now < deadline) RunNext();
  return unended_jobs_ == 0;
}

void World::RunFor(double seconds) {
  for (const double end = now + seconds; now < end;) RunNext();
}

template <typename Body>
void World::Transmit(Body body, std::function<void(Body)> deliver) {
  if (Chance(faults.lost_message)) return;
  if (encodes_messages) body = std::get<Body>(DecodeMessage(EncodeMessage(body)));
  const auto delay = [&] {
    return Chance(faults.late_message) ? Uniform(0, 1.5 * tuning_.lease_seconds) : Uniform(1e-4, 3e-4);
  };
  if (Chance(faults.doubled_message)) After(delay(), [=] { deliver(body); });
  After(delay(), [deliver, body = std::move(body)]() mutable { deliver(std::move(body)); });
}

void World::SendReport(Report report) {
  Transmit<Report>(std::move(report), [this](Report arrived) { TellMaster(std::move(arrived)); });
}

void World::SendOrders(WorkerId worker, Orders orders) {
  ++seen["orders"];
  Process& process = *workers.at(worker - 1);
  if (process.is_deaf) return;
  Transmit<Orders>(std::move(orders), [this, &process](Orders arrived) { Tell(process, std::move(arrived)); });
}

}  // namespace sluice::simulator
