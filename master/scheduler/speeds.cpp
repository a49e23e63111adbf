#include "master/scheduler/speeds.h"

#include <algorithm>

namespace sluice::scheduler {
namespace {

// A worker's speed follows its last half second or so of work.
constexpr double kMemorySeconds = 0.5;
constexpr double kLeastSpeed = 0.01;
constexpr double kMostSpeed = 100;

}  // namespace

// Work that has no unit to show yet counts as being halfway through its first.
double StageSpeeds::Work::rate() const { return std::max(units, 0.5) / seconds; }

double StageSpeeds::Add(const Worker& worker, double units, double seconds) {
  Work& own = by_worker_[worker.id];
  own.units += units;
  own.seconds += seconds;
  standard_.units += units;
  standard_.seconds += seconds * worker.speed;
  if (by_worker_.size() < 2 || !own.is_measurable() || !standard_.is_measurable()) return worker.speed;
  const double weight = seconds / (seconds + kMemorySeconds);
  return std::clamp(worker.speed + weight * (own.rate() / standard_.rate() - worker.speed), kLeastSpeed, kMostSpeed);
}

double StageSpeeds::StandardRate(double guess) const { return standard_.is_measurable() ? standard_.rate() : guess; }

double StageSpeeds::Rate(const Worker& worker, double guess) const {
  return HasMeasured(worker) ? by_worker_.at(worker.id).rate() : StandardRate(guess) * worker.speed;
}

bool StageSpeeds::HasMeasured(const Worker& worker) const {
  const auto found = by_worker_.find(worker.id);
  return found != by_worker_.end() && found->second.is_measurable();
}

}  // namespace sluice::scheduler
