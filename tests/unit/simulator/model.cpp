#include "tests/unit/simulator/model.h"

#include <algorithm>

namespace sluice::simulator {
namespace {

// The scheduler's first guess at a stage's speed is off by this and more, as it is in life.
constexpr double kBytesPerSecond = 150e6;

uint64_t Mix(uint64_t number) { return (number * 0x9e3779b97f4a7c15) >> 33; }

}  // namespace

Plan Workload::MakePlan(bool has_hint) const {
  Plan plan{.sources = {{{"model", has_hint ? "wide" : "narrow"}, "input"}}, .targets = {{{"model"}, "result"}}};
  const auto add_stage = [&](std::optional<ExchangeId> from, std::vector<Operation> operations) {
    Stage stage{ScanInput{}, std::move(operations), from ? buckets : units, seconds * kBytesPerSecond};
    if (from) stage.input = ExchangeInput{*from};
    plan.stages.push_back(std::move(stage));
  };
  const auto send = [&](Exchange::Kind kind) {
    plan.exchanges.push_back({.kind = kind, .buckets = kind == Exchange::Kind::kGather ? 1 : buckets});
    return Operation{ExchangeOp{static_cast<ExchangeId>(plan.exchanges.size() - 1)}};
  };
  const Operation write{WriteOp{}};

  if (shape == Shape::kCopy || shape == Shape::kLimit) {
    add_stage({}, {write});
  } else if (shape == Shape::kBroadcast) {
    add_stage({}, {send(Exchange::Kind::kGather)});
    add_stage({}, {{JoinOp{}}, write});
  } else {
    add_stage({}, {send(shape == Shape::kShared ? Exchange::Kind::kKeep : Exchange::Kind::kHash)});
    if (shape == Shape::kChain) add_stage(0, {{AggregateOp{}}, send(Exchange::Kind::kHash)});
    add_stage(plan.exchanges.size() - 1, {write});
  }
  plan.stages.front().deterministic = shape != Shape::kRandom;
  return plan;
}

int64_t Workload::SeamAt(int64_t unit) const { return (unit + record_units - 1) / record_units * record_units; }

uint32_t Workload::BucketOf(const Plan& plan, ExchangeId exchange, int64_t row, int64_t progress, uint64_t salt) const {
  const uint32_t count = plan.exchanges[exchange].buckets;
  if (shape == Shape::kShared) return static_cast<uint32_t>(progress * count / units);
  if (shape == Shape::kHotJoin && Mix(row) % 4 != 0) return count / 2;
  return Mix(Mix(row + exchange * units) + (shape == Shape::kRandom ? salt : 0)) % count;
}

Rows Workload::AllRows() const {
  Rows rows;
  for (int64_t row = 0; row < units; row += record_units) rows.push_back(row);
  return rows;
}

bool Workload::IsRight(Rows published) const {
  Rows expected = AllRows();
  if (shape == Shape::kLimit) {
    expected.resize(limit());
    published.resize(std::min(published.size(), expected.size()));
  }
  if (shape == Shape::kRandom) std::sort(published.begin(), published.end());
  const Plan plan = MakePlan(false);
  if (shape == Shape::kShuffle || shape == Shape::kHotJoin || shape == Shape::kChain) {
    for (ExchangeId exchange = 0; exchange < plan.exchanges.size(); ++exchange) {
      std::stable_sort(expected.begin(), expected.end(), [&](int64_t left, int64_t right) {
        return BucketOf(plan, exchange, left, 0, 0) < BucketOf(plan, exchange, right, 0, 0);
      });
    }
  }
  return published == expected;
}

}  // namespace sluice::simulator
