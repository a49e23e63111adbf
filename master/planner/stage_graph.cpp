#include "master/planner/stage_graph.h"

#include <algorithm>
#include <functional>

namespace sluice::planner {
namespace {

constexpr double kOneBucketBytes = 1 << 20;
constexpr double kBucketBytes = 4 << 20;
constexpr double kHugeBytes = 16.0 * (1 << 30);
constexpr double kFewestBuckets = 8;
constexpr double kMostBuckets = 256;
constexpr uint32_t kHugeBuckets = 1024;

}  // namespace

uint32_t BucketsFor(double bytes) {
  if (bytes <= kOneBucketBytes) return 1;
  if (bytes > kHugeBytes) return kHugeBuckets;
  return static_cast<uint32_t>(std::clamp(bytes / kBucketBytes, kFewestBuckets, kMostBuckets));
}

Order Arrival::Unsettled(const Order& wanted) const {
  for (auto rest = wanted.begin(); rest != wanted.end(); ++rest) {
    const auto [wanted_end, own_end] = std::mismatch(rest, wanted.end(), order.begin(), order.end());
    if (wanted_end == wanted.end() || (total && own_end == order.end())) return {wanted.begin(), rest};
  }
  return wanted;
}

Tail StageGraph::AddStage(Stage stage) {
  plan.stages.push_back(std::move(stage));
  earlier_stages_.emplace_back();
  return {.stage = static_cast<StageId>(plan.stages.size() - 1)};
}

void StageGraph::Append(Flow& flow, const OperationKind& op) {
  for (Tail& tail : flow.tails) {
    std::vector<Operation>& operations = plan.stages[tail.stage].operations;
    operations.push_back({.op = op, .input = tail.operation, .activity = activity, .position = flow.position});
    tail.operation = static_cast<int32_t>(operations.size() - 1);
  }
}

void StageGraph::End(Flow flow, const OperationKind& op, const Layout& output) {
  for (size_t next = 1; next < flow.tails.size(); ++next) {
    const StageId previous = flow.tails[next - 1].stage;
    Tail& tail = flow.tails[next];
    if (Precedes(tail.stage, previous)) tail = Keep(flow, tail);
    earlier_stages_[tail.stage].push_back(previous);
  }
  Append(flow, op);
  for (const Tail& tail : flow.tails) {
    plan.stages[tail.stage].operations.back().output = output;
    if (const auto* send = std::get_if<ExchangeOp>(&op)) producers_[send->exchange].push_back(tail.stage);
  }
}

ExchangeId StageGraph::Send(const Flow& flow, Exchange exchange) {
  const auto id = static_cast<ExchangeId>(plan.exchanges.size());
  plan.exchanges.push_back(std::move(exchange));
  offered.push_back(flow.columns);
  producers_.emplace_back();
  End(flow, ExchangeOp{id});
  return id;
}

void StageGraph::Move(Flow& flow, Exchange exchange) {
  const bool single = exchange.buckets == 1;
  flow.partitioned_by.reset();
  if (single || exchange.kind == Exchange::Kind::kHash) {
    flow.partitioned_by = single ? ColumnSet{} : SetOf(IdsOf(exchange.keys));
  }
  flow.tails = {ReadFrom(Send(flow, std::move(exchange)), flow.bytes())};
  if (!flow.arrival.across_buckets) flow.arrival = {};
  flow.arrival.across_buckets = single;
}

void StageGraph::Await(Flow& flow, ExchangeId exchange) {
  const std::vector<StageId> producers = producers_[exchange];
  for (Tail& tail : flow.tails) {
    if (std::ranges::any_of(producers, [&](StageId producer) { return Precedes(tail.stage, producer); })) {
      tail = Keep(flow, tail);
      // The new buckets are cut by progress, so an order that held within the old ones is lost.
      flow.partitioned_by.reset();
      if (!flow.arrival.across_buckets) flow.arrival = {};
    }
    std::vector<StageId>& earlier = earlier_stages_[tail.stage];
    earlier.insert(earlier.end(), producers.begin(), producers.end());
  }
}

void StageGraph::SortStages() {
  std::vector<Stage> sorted;
  std::vector<bool> placed(plan.stages.size());
  const std::function<void(StageId)> place = [&](StageId stage) {
    if (placed[stage]) return;
    placed[stage] = true;
    for (const StageId earlier : earlier_stages_[stage]) place(earlier);
    sorted.push_back(std::move(plan.stages[stage]));
  };
  for (StageId stage = 0; stage < plan.stages.size(); ++stage) place(stage);
  plan.stages = std::move(sorted);
}

bool StageGraph::Precedes(StageId earlier, StageId stage) const {
  std::vector<bool> seen(plan.stages.size());
  std::vector<StageId> pending{stage};
  while (!pending.empty()) {
    const StageId next = pending.back();
    pending.pop_back();
    if (next == earlier) return true;
    if (seen[next]) continue;
    seen[next] = true;
    pending.insert(pending.end(), earlier_stages_[next].begin(), earlier_stages_[next].end());
  }
  return false;
}

Tail StageGraph::ReadFrom(ExchangeId exchange, double bytes) {
  const Tail tail =
      AddStage({.input = ExchangeInput{exchange}, .units = plan.exchanges[exchange].buckets, .bytes = bytes});
  earlier_stages_[tail.stage] = producers_[exchange];
  return tail;
}

Tail StageGraph::Keep(const Flow& flow, Tail tail) {
  const double bytes = flow.bytes() / static_cast<double>(flow.tails.size());
  const Flow part{.tails = {tail}, .columns = flow.columns};
  return ReadFrom(Send(part, {.kind = Exchange::Kind::kKeep, .buckets = BucketsFor(bytes)}), bytes);
}

}  // namespace sluice::planner
