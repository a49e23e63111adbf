// How fast each worker gets through one stage, as measured.
#pragma once

#include <map>

#include "master/scheduler/roster.h"

namespace sluice::scheduler {

// Shorter stretches say more about starting up than about speed.
inline constexpr double kMeasurableSeconds = 0.015;

// Rates are units a second, on one thread.
class StageSpeeds {
 public:
  // Counts some work, and returns what the worker's speed relative to others should now be.
  double Add(const Worker& worker, double units, double seconds);

  // Of a worker of speed 1. `guess` serves until there is a measurement.
  double StandardRate(double guess) const;
  // Its own if it has worked here, and otherwise by its speed on other stages.
  double Rate(const Worker& worker, double guess) const;
  bool HasMeasured(const Worker& worker) const;

 private:
  struct Work {
    double units = 0;
    double seconds = 0;

    bool is_measurable() const { return seconds >= kMeasurableSeconds; }
    double rate() const;
  };

  std::map<WorkerId, Work> by_worker_;
  Work standard_;  // With each worker's seconds scaled by its speed.
};

}  // namespace sluice::scheduler
