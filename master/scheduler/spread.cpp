#include "master/scheduler/spread.h"

#include <algorithm>

namespace sluice::scheduler {
namespace {

constexpr int64_t kHotFactor = 4;

bool TakesRowsOneByOne(const Plan& plan, const Operation& operation) {
  if (const auto* join = std::get_if<JoinOp>(&operation.op)) {
    return join->kind != JoinKind::kRight && join->kind != JoinKind::kFull;
  }
  if (const auto* aggregate = std::get_if<AggregateOp>(&operation.op)) return aggregate->phase == Phase::kPartial;
  if (const auto* first = std::get_if<FirstRowOp>(&operation.op)) return first->partial;
  if (const auto* send = std::get_if<ExchangeOp>(&operation.op)) {
    return plan.exchanges[send->exchange].kind != Exchange::Kind::kKeep;
  }
  return !std::holds_alternative<SortOp>(operation.op) && !std::holds_alternative<WindowOp>(operation.op);
}

}  // namespace

bool CanRunInSlices(const Plan& plan, const Stage& stage) {
  const ExchangeId input = std::get<ExchangeInput>(stage.input).exchange;
  return std::all_of(stage.operations.begin(), stage.operations.end(), [&](const Operation& operation) {
    const auto* join = std::get_if<JoinOp>(&operation.op);
    return TakesRowsOneByOne(plan, operation) && (join == nullptr || join->build != input);
  });
}

std::vector<int64_t> HotBuckets(const std::vector<int64_t>& bucket_bytes, int64_t least_bytes) {
  std::vector<int64_t> sorted = bucket_bytes;
  std::sort(sorted.begin(), sorted.end());
  const int64_t median = sorted[(sorted.size() - 1) / 2];
  std::vector<int64_t> hot;
  for (size_t bucket = 0; bucket < bucket_bytes.size(); ++bucket) {
    if (bucket_bytes[bucket] > std::max(least_bytes, kHotFactor * median)) hot.push_back(static_cast<int64_t>(bucket));
  }
  return hot;
}

int64_t Spread::extra_units() const {
  int64_t extra = 0;
  for (const auto& [bucket, count] : slices) extra += count - 1;
  return extra;
}

Spread::Place Spread::Locate(int64_t unit) const {
  int64_t shift = 0;
  for (const auto& [bucket, count] : slices) {
    const int64_t first = bucket + shift;
    if (unit < first) return {shift, first};
    if (unit < first + count) return {unit - bucket, unit + 1, unit - first, count};
    shift += count - 1;
  }
  return {shift, INT64_MAX};
}

}  // namespace sluice::scheduler
