// One situation at a time. Times are simulated, so they are the same on any machine.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>

#include "tests/unit/simulator/world.h"

namespace sluice::simulator {
namespace {

class Scenario : public testing::Test {
 protected:
  void Join(std::initializer_list<double> speeds) {
    for (const double speed : speeds) world.AddWorker(Format("worker-{}", world.workers.size()), 1, speed);
    world.RunFor(0.01);
  }

  JobStatus Succeed(const ClientJob& job) {
    EXPECT_TRUE(world.RunUntilJobsEnd(1000));
    EXPECT_TRUE(job.workload.IsRight(job.published)) << job.outcome.value().message;
    EXPECT_EQ(world.violations, std::vector<std::string>());
    return job.outcome.value();
  }

  static bool Mentions(const JobStatus& status, std::string_view words) {
    return std::any_of(status.notes.begin(), status.notes.end(),
                       [&](const std::string& note) { return note.find(words) != std::string::npos; });
  }

  static constexpr Workload kTenSeconds{.units = 10'000, .seconds = 10};
  World world{1, Tuning{.stall_seconds = 5}};
};

TEST_F(Scenario, EqualWorkersMakeOneAttemptEach) {
  Join({1, 1, 1, 1});
  const JobStatus status = Succeed(world.Submit(kTenSeconds));
  EXPECT_EQ(status.timeline.size(), 4);
  EXPECT_LT(status.seconds, 2.5 * 1.02);
}

TEST_F(Scenario, UnequalWorkersFinishTogether) {
  Join({1, 0.5, 0.1});
  const JobStatus status = Succeed(world.Submit(kTenSeconds));
  EXPECT_LT(status.seconds, 10 / 1.6 * 1.03);
  EXPECT_LT(status.splits, 12);
}

TEST_F(Scenario, WithoutRebalancingTheSlowestSetsThePace) {
  Join({1, 0.5, 0.1});
  const JobStatus status = Succeed(world.Submit({.units = 9000, .seconds = 9, .rebalance = false}));
  EXPECT_NEAR(status.seconds, 30, 0.1);
  EXPECT_EQ(status.splits, 0);
}

TEST_F(Scenario, AWorkerThatJoinsHalfwayTakesItsShare) {
  Join({1});
  world.After(5, [&] { world.AddWorker("late"); });
  EXPECT_LT(Succeed(world.Submit(kTenSeconds)).seconds, 7.5 * 1.03);
}

TEST_F(Scenario, AHotJoinKeyIsSpread) {
  Join({1, 1, 1, 1});
  const JobStatus status =
      Succeed(world.Submit({.shape = Shape::kHotJoin, .units = 4000, .buckets = 64, .seconds = 10}));
  EXPECT_TRUE(Mentions(status, "it is spread over"));
  EXPECT_LT(status.seconds, 5 * 1.3);  // On one thread, the hot bucket alone would take 7.5.
}

TEST_F(Scenario, AFrozenWorkersRangeRunsElsewhereLongBeforeItsLeaseEnds) {
  Join({1, 1});
  world.After(0.1, [&] { world.workers[1]->frozen_until = 1000; });
  const JobStatus status = Succeed(world.Submit({.seconds = 1}));
  EXPECT_LT(status.seconds, 2.5);
  EXPECT_TRUE(Mentions(status, "worker-1 did not answer"));
}

TEST_F(Scenario, AHungAttemptIsShownAndRunAgain) {
  Join({1});
  world.faults.hung_attempt = 1;
  world.After(1, [&] { world.faults = {}; });
  const JobStatus status = Succeed(world.Submit({}));
  EXPECT_TRUE(Mentions(status, "stalled on worker worker-0"));
  EXPECT_GT(status.retries, 0);
}

TEST_F(Scenario, InputThatCrashesWorkersFailsOnlyItsOwnJob) {
  for (int count = 0; count < 6; ++count) world.AddWorker(Format("worker-{}", count), 2);
  const ClientJob& poisoned = world.Submit({.crashing_unit = 500});
  Succeed(world.Submit({.units = 10'000, .seconds = 100, .target = "other"}));
  EXPECT_EQ(poisoned.outcome->state, JobState::kFailed);
  EXPECT_NE(poisoned.outcome->message.find("gave up on input range"), std::string::npos) << poisoned.outcome->message;
  EXPECT_FALSE(poisoned.published_run);
  EXPECT_EQ(std::count_if(world.workers.begin(), world.workers.end(), [](auto& one) { return !one->is_alive; }), 4);
}

TEST_F(Scenario, OneWayPartitionsLeaveTheJobToTheOthers) {
  Join({1, 1, 1});
  world.workers[0]->is_deaf = true;
  world.workers[1]->is_unreachable = true;
  Succeed(world.Submit({.shape = Shape::kChain}));
  EXPECT_GT(world.seen["input lost"], 0);
}

TEST_F(Scenario, APausedMasterGivesUpNoWorker) {
  Join({1, 1});
  world.After(1, [&] { world.PauseMaster(60); });
  EXPECT_EQ(Succeed(world.Submit(kTenSeconds)).retries, 0);
  EXPECT_EQ(world.seen["workers given up"], 0);
}

TEST_F(Scenario, ARestartedMasterKeepsFinishedAndRunningWork) {
  Join({1, 1});
  world.After(3, [&] { world.CrashMaster(false); });
  world.After(7, [&] { world.CrashMaster(false); });
  Succeed(world.Submit({.shape = Shape::kShuffle, .units = 10'000, .seconds = 10}));
  EXPECT_EQ(world.seen["master killed"], 2);
  EXPECT_EQ(world.seen["units read"], 10'000);
}

TEST_F(Scenario, ADrainedWorkerCostsNoWork) {
  Join({1, 1});
  world.After(1, [&] { world.Tell(*world.workers[0], Agent::Drain{60}); });
  EXPECT_EQ(Succeed(world.Submit({.shape = Shape::kShuffle, .units = 10'000, .seconds = 10})).retries, 0);
  EXPECT_EQ(world.seen["units read"], 10'000);
  EXPECT_FALSE(world.workers[0]->is_alive);
}

TEST_F(Scenario, WrongGuessesCostLinearWork) {
  Join({1, 1, 1, 1});
  Succeed(world.Submit({.units = 2000, .record_units = 7, .wrong_guess_share = 1, .split_units = 1}));
  EXPECT_LE(world.seen["attempts"], 2 * 2000);
  world.seen.clear();
  Succeed(world.Submit({.units = 10'000, .record_units = 7, .seconds = 10, .wrong_guess_share = 1}));
  EXPECT_LE(world.seen["units read"], 4 * 10'000);
}

TEST_F(Scenario, ASmallJobDoesNotWaitForALargeOne) {
  Join({1});
  world.Submit({.units = 1, .seconds = 100});  // Which cannot be split.
  world.RunFor(1);
  EXPECT_LT(Succeed(world.Submit({.seconds = 0.1, .target = "other"})).seconds, 0.2);
}

TEST_F(Scenario, LargeJobsShareTheThreads) {
  Join({1, 1, 1, 1});
  world.Submit({.units = 100'000, .seconds = 200});
  world.RunFor(1);
  const double seconds = Succeed(world.Submit({.units = 10'000, .seconds = 20, .target = "other"})).seconds;
  EXPECT_GT(seconds, 20 / 3.0);
  EXPECT_LT(seconds, 10 * 1.15);
}

// Returns the orders that the master sent for each event.
double RunLargeCluster(int workers, Workload workload) {
  World world(7, {});
  double speed = 0;
  for (int count = 0; count < workers; ++count)
    speed += world.AddWorker(std::to_string(count), 1, world.Uniform(0.1, 1)).speed;
  world.RunFor(0.01);
  const double ideal_seconds = 20;
  workload.seconds = ideal_seconds * speed;
  const ClientJob& job = world.Submit(workload);
  EXPECT_TRUE(world.RunUntilJobsEnd(10 * ideal_seconds));
  EXPECT_TRUE(workload.IsRight(job.published));
  EXPECT_LT(job.outcome.value().seconds, 1.05 * ideal_seconds);
  const auto events = static_cast<double>(world.seen["master events"]);
  std::printf("%d workers: %.3f of the ideal time, %ld attempts, %.1f microseconds an event\n", workers,
              job.outcome->seconds / ideal_seconds, world.seen["attempts"], world.master_cpu_seconds * 1e6 / events);
  return static_cast<double>(world.seen["orders"]) / events;
}

TEST(LargeCluster, EndsNearTheIdealWhenRangesAreCutAsNeeded) {
  EXPECT_LT(RunLargeCluster(30, {.units = 3000, .block_units = 1}), 1.5);
  EXPECT_LT(RunLargeCluster(1000, {.units = 100'000, .block_units = 1}), 1.5);
}

TEST(LargeCluster, EndsNearTheIdealWithAHundredThousandFixedRanges) {
  EXPECT_LT(RunLargeCluster(1000, {.units = 100'000, .split_units = 1}), 1.5);
}

}  // namespace
}  // namespace sluice::simulator
