// The simulated workers' surroundings: threads that read, shuffle and stage the model's rows.
#include <algorithm>

#include "tests/unit/simulator/world.h"

namespace sluice::simulator {
namespace {

constexpr double kStartSeconds = 2e-4;
constexpr double kBatchSeconds = 0.2;
constexpr int64_t kRowBytes = 100'000;

using Kind = AttemptFailure::Kind;

}  // namespace

struct World::Task {
  Process& worker;
  Agent::Start start;
  std::shared_ptr<const Plan> plan;
  const Workload& workload;
  bool hangs = false;
  double seconds_left = 0;  // Of the block that it has claimed.

  AttemptResult result;
  Rows written;
  std::map<ExchangeId, std::vector<Rows>> sent;

  const Assignment& assignment() const { return *start.assignment; }
  const Stage& stage() const { return plan->stages[assignment().stage]; }
  void Fail(Kind kind, std::string message) { result.failure = {kind, std::move(message)}; }
};

void World::Tell(Process& worker, Agent::Event event) {
  if (!worker.is_alive) return;
  if (now < worker.frozen_until)
    return After(worker.frozen_until - now, [this, &worker, event] { Tell(worker, event); });
  Agent::Effects effects = worker.agent.Step(std::move(event), now);
  for (const auto& [run, plan] : effects.opened_runs)
    worker.plans[run] = std::make_shared<const Plan>(DecodePlan(*plan));
  for (const Agent::Start& start : effects.starts) Start(worker, start);
  if (effects.report) SendReport(std::move(*effects.report));
  for (const std::string& run : effects.closed_runs) worker.plans.erase(run);
  const auto holds = [](const auto& list, const auto& item) {
    return std::find(list.begin(), list.end(), item) != list.end();
  };
  std::erase_if(worker.outputs, [&](const auto& output) {
    const auto& [run, exchange, attempt] = output.first;
    return holds(effects.closed_runs, run) || holds(effects.dropped_attempts, std::pair(run, attempt)) ||
           holds(effects.dropped_exchanges, std::pair(run, exchange));
  });
  worker.is_alive = !worker.agent.has_left();

  const double wake_at = worker.agent.wake_at();
  if (worker.wake_at > now && worker.wake_at <= wake_at) return;
  worker.wake_at = wake_at;
  After(wake_at - now + 1e-9, [this, &worker, wake_at] {
    if (worker.wake_at == wake_at) Tell(worker, Agent::Tick{});
  });
}

void World::Start(Process& worker, const Agent::Start& start) {
  ++seen["attempts"];
  const Assignment& assignment = *start.assignment;
  if (!started_.emplace(assignment.run, start.attempt).second) violations.push_back("an attempt started twice");
  const auto task = std::make_shared<Task>(worker, start, worker.plans.at(assignment.run),
                                           JobOfRun(assignment.run).workload, Chance(faults.hung_attempt));
  for (const ExchangeId exchange : task->stage().Writes())
    task->sent[exchange].resize(task->plan->exchanges[exchange].buckets);
  if (std::holds_alternative<ScanInput>(task->stage().input)) {
    const bool errs = !assignment.known_seam && assignment.range.begin > 0 && Chance(task->workload.wrong_guess_share);
    task->result.seams = {assignment.known_seam.value_or(task->workload.SeamAt(assignment.range.begin) + errs)};
    for (const ExchangeId build : task->stage().Reads(task->plan->exchanges)) {
      const std::optional<Rows> rows = Fetch(*task, build, 0);
      if (rows && *rows != task->workload.AllRows()) task->written.push_back(kGarbage);
    }
  }
  if (Chance(faults.failed_attempt)) task->Fail(Kind::kTransient, "the disk is full");
  After(kStartSeconds, [this, task] { Work(task); });
}

void World::Work(const std::shared_ptr<Task>& task) {
  Process& worker = task->worker;
  if (!worker.is_alive) return;
  const auto go_on = [&](double seconds) { After(seconds, [this, task] { Work(task); }); };
  if (now < worker.frozen_until) return go_on(worker.frozen_until - now);
  AttemptControl& control = *task->start.control;
  if (control.cancelled) task->Fail(Kind::kTransient, "cancelled");
  if (task->hangs && !control.cancelled) return go_on(0.1);
  ++control.batches;
  if (const double seconds = std::min(task->seconds_left, kBatchSeconds); seconds > 0 && !control.cancelled) {
    task->seconds_left -= seconds;
    return go_on(seconds);
  }
  const bool is_done = control.range.claimed() == control.range.range().end || task->result.ended_early;
  if (task->result.failure || is_done) return End(*task);
  const double share = std::holds_alternative<ScanInput>(task->stage().input) ? ReadBlock(*task) : ReadBucket(*task);
  task->seconds_left = share * task->workload.seconds / worker.speed;
  Work(task);
}

// These two return the share of the stage's work that they have done.
double World::ReadBlock(Task& task) {
  const Workload& workload = task.workload;
  RangeTracker& range = task.start.control->range;
  const int64_t begin = range.claimed();
  const int64_t end = range.Claim(begin + workload.block_units);
  seen["units read"] += end - begin;
  const auto holds = [&](int64_t unit) { return begin <= unit && unit < end; };
  const bool is_astray = task.result.seams->begin != workload.SeamAt(task.assignment().range.begin);
  for (int64_t row = workload.SeamAt(begin); row < end; row += workload.record_units) {
    Emit(task, is_astray ? kGarbage : row, begin);
  }
  task.result.ended_early = workload.shape == Shape::kLimit && std::ssize(task.written) >= workload.limit();
  task.result.seams->end = workload.SeamAt(end) + (is_astray || task.result.ended_early ? 1 : 0);

  if (holds(workload.crashing_unit)) task.worker.is_alive = false;
  for (const int64_t unit : {workload.later_bad_unit, workload.bad_unit}) {
    if (holds(unit)) task.Fail(Kind::kBadRow, Format("bad row at {}", unit));
  }
  if (holds(workload.outgrowing_unit) && task.plan->sources[0].spec.state == "narrow")
    task.Fail(Kind::kSchemaOutgrown, "wider");
  if (is_astray && Chance(0.05))
    task.Fail(Chance(0.5) ? Kind::kBadRow : Kind::kSchemaOutgrown, "read from a wrong seam");
  return static_cast<double>(end - begin) / static_cast<double>(workload.units);
}

double World::ReadBucket(Task& task) {
  RangeTracker& range = task.start.control->range;
  const int64_t bucket = range.Claim(range.claimed() + 1) - 1;
  const Rows rows = Fetch(task, std::get<ExchangeInput>(task.stage().input).exchange, bucket).value_or(Rows());
  for (const int64_t row : rows) Emit(task, row, bucket);
  return static_cast<double>(rows.size() * task.workload.record_units) / static_cast<double>(task.workload.units);
}

std::optional<Rows> World::Fetch(Task& task, ExchangeId exchange, uint32_t bucket) {
  Rows rows;
  for (const InputPart& part : task.assignment().inputs) {
    if (part.exchange != exchange) continue;
    Process& holder = *workers.at(std::stoul(part.address) - 1);
    const auto key = std::tuple(task.assignment().run, exchange, part.attempt);
    if (Chance(faults.damaged_output)) holder.outputs.erase(key);
    const auto output = holder.outputs.find(key);
    if (!holder.is_alive || (holder.is_unreachable && &holder != &task.worker) || output == holder.outputs.end()) {
      ++seen["input lost"];
      task.Fail(Kind::kInputLost, "cannot fetch from " + holder.name);
      task.result.failure->lost_attempt = part.attempt;
      return std::nullopt;
    }
    rows.insert(rows.end(), output->second[bucket].begin(), output->second[bucket].end());
  }
  return rows;
}

void World::Emit(Task& task, int64_t row, int64_t progress) {
  if (task.sent.empty()) task.written.push_back(row);
  for (auto& [exchange, buckets] : task.sent) {
    buckets[task.workload.BucketOf(*task.plan, exchange, row, progress, task.start.attempt)].push_back(row);
  }
}

void World::End(Task& task) {
  const std::string& run = task.assignment().run;
  AttemptResult& result = task.result;
  result.covered = task.start.control->range.range();
  if (!result.failure && task.sent.empty()) {
    result.receipts.push_back({0, std::ssize(task.written), std::to_string(task.start.attempt)});
    if (staging_.contains(run)) staging_[run][result.receipts.back().receipt] = std::move(task.written);
  }
  if (result.failure) task.sent.clear();
  for (auto& [exchange, buckets] : task.sent) {
    ExchangeOutput& output = result.outputs.emplace_back(exchange);
    for (const Rows& rows : buckets) output.bucket_bytes.push_back(std::ssize(rows) * kRowBytes);
    task.worker.outputs[{run, exchange, task.start.attempt}] = std::move(buckets);
  }
  Tell(task.worker, Agent::Ended{task.start.attempt, std::move(result)});
}

}  // namespace sluice::simulator
