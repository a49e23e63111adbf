// Random jobs under random faults. SLUICE_SEEDS says how many seeds to try, and SLUICE_FIRST_SEED where to start.
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/unit/simulator/world.h"

namespace sluice::simulator {
namespace {

constexpr double kFaultySeconds = 4;
constexpr double kDeadlineSeconds = 200;

// So many tries that no job gives up: each must come out exact.
constexpr Tuning kTuning{.lease_seconds = 2, .stall_seconds = 0.5, .most_tries = 100, .retry_delay_seconds = 0.01};

uint64_t Setting(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

Workload RandomWorkload(World& world) {
  Workload workload{.shape = static_cast<Shape>(world.Below(static_cast<int64_t>(Shape::kCount))),
                    .units = 1 + world.Below(world.Chance(0.1) ? 5 : 600),
                    .record_units = 1 + world.Below(5),
                    .block_units = 1 + world.Below(20),
                    .buckets = static_cast<uint32_t>(1 + world.Below(16)),
                    .seconds = world.Uniform(0.01, 2),
                    .wrong_guess_share = world.Chance(0.5) ? world.Uniform(0, 1) : 0,
                    .target = world.Chance(0.5) ? "one" : "other",
                    .rebalance = !world.Chance(0.1),
                    .split_units = world.Chance(0.15) ? 5 + world.Below(50) : 0};
  if (workload.shape == Shape::kLimit) return workload;
  if (world.Chance(0.15)) workload.outgrowing_unit = world.Below(workload.units);
  if (world.Chance(0.1) && workload.outgrowing_unit < 0) {
    workload.bad_unit = world.Below(workload.units);
    workload.later_bad_unit = workload.bad_unit + world.Below(workload.units - workload.bad_unit);
  }
  return workload;
}

Faults RandomFaults(World& world) {
  const auto maybe = [&](double most) { return world.Chance(0.5) ? world.Uniform(0, most) : 0; };
  return {maybe(0.4), maybe(0.3), maybe(0.2), maybe(0.1), maybe(0.05), maybe(0.02), maybe(0.1), maybe(0.1)};
}

void AddRandomWorker(World& world, const std::string& name) {
  world.AddWorker(name, static_cast<int>(1 + world.Below(3)), world.Uniform(0.1, 2));
}

void Disturb(World& world) {
  Process& worker = *world.workers[world.Below(std::ssize(world.workers))];
  switch (world.Below(8)) {
    case 0:
      worker.is_alive = false;
      return AddRandomWorker(world, worker.name);
    case 1:
      worker.is_alive = false;
      return;
    case 2:
      worker.frozen_until = world.now + world.Uniform(0, 2 * kTuning.lease_seconds);
      return;
    case 3:
      (world.Chance(0.5) ? worker.is_deaf : worker.is_unreachable) = true;
      return;
    case 4:
      return world.Tell(worker, Agent::Drain{world.Uniform(0, 2)});
    case 5:
      return world.CrashMaster(world.Chance(0.5));
    case 6:
      return world.PauseMaster(world.Uniform(0, 2 * kTuning.lease_seconds));
    default:
      return AddRandomWorker(world, Format("joiner-{}", world.workers.size()));
  }
}

void ExpectRightOutcome(const ClientJob& job, bool was_cancelled) {
  const JobStatus& outcome = *job.outcome;
  EXPECT_EQ(outcome.state == JobState::kSucceeded, job.published_run.has_value());
  if (was_cancelled && outcome.state == JobState::kCancelled) return;
  if (job.workload.bad_unit >= 0) {
    EXPECT_TRUE(outcome.message.starts_with(Format("bad row at {} ", job.workload.bad_unit))) << outcome.message;
    return;
  }
  ASSERT_EQ(outcome.state, JobState::kSucceeded) << outcome.message;
  EXPECT_TRUE(job.workload.IsRight(job.published)) << "shape " << static_cast<int>(job.workload.shape);
}

void CountOutcome(const JobStatus& outcome, std::map<std::string, int64_t>& seen) {
  ++seen[std::string(StateName(outcome.state))];
  for (const AttemptSpan& span : outcome.timeline) ++seen[std::string(OriginName(span.origin))];
  for (const std::string& note : outcome.notes) {
    for (const char* word : {"stalled", "spread", "come out differently", "started over", "resumed"}) {
      seen[word] += note.find(word) != std::string::npos;
    }
  }
}

std::string DescribeJobs(const World& world) {
  std::string text;
  for (const JobStatus& brief : world.scheduler().Jobs()) {
    const JobStatus job = world.scheduler().Status(brief.id).value();
    text += Format("job {} is {} {}\n", job.id, StateName(job.state), job.message);
    for (const std::string& note : job.notes) text += note + "\n";
    for (const AttemptSpan& span : job.timeline) {
      text += Format("{:.3f} to {:.3f}: stage {}, {} to {}, on {}: {}, {}\n", span.start_seconds, span.end_seconds,
                     span.stage, span.range.begin, span.range.end, span.worker, OriginName(span.origin),
                     OutcomeName(span.outcome));
    }
  }
  return text;
}

void TrySeed(uint64_t seed, std::map<std::string, int64_t>& seen) {
  World world(seed, kTuning);
  world.encodes_messages = seed % 8 == 0;
  world.faults = RandomFaults(world);
  for (int64_t left = 1 + world.Below(4); left > 0; --left) AddRandomWorker(world, Format("worker-{}", left));
  for (int64_t left = world.Below(8); left > 0; --left)
    world.After(world.Uniform(0, kFaultySeconds), [&] { Disturb(world); });
  for (int64_t left = 1 + world.Below(3); left > 0; --left)
    world.After(world.Uniform(0, 1), [&] { world.Submit(RandomWorkload(world)); });
  const bool cancels = world.Chance(0.2);
  if (cancels) world.After(world.Uniform(1, 2), [&] { world.TellMaster(CancelAsked{world.jobs[0]->id}); });
  // Partitions never heal, so one sound worker must come.
  world.After(kFaultySeconds, [&] {
    world.faults = {};
    AddRandomWorker(world, "last");
  });

  world.RunFor(kFaultySeconds);
  ASSERT_TRUE(world.RunUntilJobsEnd(kDeadlineSeconds)) << "livelock\n" << DescribeJobs(world);
  for (const auto& job : world.jobs) {
    ExpectRightOutcome(*job, cancels && job == world.jobs[0]);
    CountOutcome(*job->outcome, seen);
  }
  for (int rounds = 0; rounds < 20 && world.CountLeftovers() > 0; ++rounds) world.RunFor(0.5);
  EXPECT_EQ(world.CountLeftovers(), 0);
  EXPECT_EQ(world.violations, std::vector<std::string>());
  for (const auto& [name, count] : world.seen) seen[name] += count;
}

TEST(Chaos, EveryJobIsExactAndPublishedOnce) {
  const uint64_t first = Setting("SLUICE_FIRST_SEED", 1);
  const uint64_t count = Setting("SLUICE_SEEDS", 300);
  std::map<std::string, int64_t> seen;
  for (uint64_t seed = first; seed < first + count && !HasFailure(); ++seed) {
    SCOPED_TRACE(Format("SLUICE_FIRST_SEED={} SLUICE_SEEDS=1", seed));
    TrySeed(seed, seen);
  }
  if (count < 300 || HasFailure()) return;
  for (const char* rare :
       {"succeeded", "failed", "cancelled", "split", "retry", "speculation", "reread", "stalled", "spread",
        "come out differently", "started over", "resumed", "input lost", "staging lost", "commit repeated",
        "submission repeated", "power loss", "master killed", "workers given up"}) {
    EXPECT_GT(seen[rare], 0) << rare << " never happened";
  }
}

}  // namespace
}  // namespace sluice::simulator
