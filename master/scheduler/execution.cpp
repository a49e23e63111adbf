#include "master/scheduler/execution.h"

#include <algorithm>
#include <numeric>

namespace sluice::scheduler {
namespace {

constexpr size_t kMostNotes = 50;
constexpr int64_t kMostSlices = 256;
constexpr double kNoteworthyBucketShare = 0.2;

using Origin = AttemptSpan::Origin;

int64_t Sum(const std::vector<int64_t>& numbers) { return std::accumulate(numbers.begin(), numbers.end(), int64_t{0}); }

// The dataset that a stage's first step belongs to.
std::string DatasetOf(const Plan& plan, const Stage& stage) {
  if (const ScanInput* scan = stage.SourceScan()) return plan.sources[scan->source].dataset;
  const size_t activity = stage.operations.empty() ? SIZE_MAX : stage.operations.front().activity;
  return activity < plan.activities.size() ? plan.activities[activity].dataset : "";
}

Setback::Kind SetbackOf(const AttemptFailure& failure) {
  if (failure.kind == AttemptFailure::Kind::kCacheLost) return Setback::Kind::kCacheLost;
  return failure.kind == AttemptFailure::Kind::kSchemaOutgrown ? Setback::Kind::kSchemaOutgrown
                                                               : Setback::Kind::kFailure;
}

}  // namespace

void AddNote(JobStatus& status, std::string note) {
  std::vector<std::string>& notes = status.notes;
  if (notes.size() >= kMostNotes || std::find(notes.begin(), notes.end(), note) != notes.end()) return;
  notes.push_back(std::move(note));
}

Execution::Execution(std::shared_ptr<const Plan> plan, SavedWork saved, const Tuning& tuning, JobStatus& status,
                     Effects* journal)
    : plan_(std::move(plan)), tuning_(tuning), status_(status), journal_(journal), exchanges_(plan_->exchanges.size()) {
  for (StageId id = 0; id < plan_->stages.size(); ++id) {
    const Stage& stage = plan_->stages[id];
    StageState& state = stages_.emplace_back(stage.units);
    state.reads = stage.Reads(plan_->exchanges);
    state.writes = stage.Writes();
    state.bytes = stage.bytes;
    for (const ExchangeId exchange : state.writes) {
      exchanges_[exchange].producers.push_back(id);
      const Exchange::Kind kind = plan_->exchanges[exchange].kind;
      state.keeps_ranges |= kind == Exchange::Kind::kKeep || kind == Exchange::Kind::kSample;
    }
  }
  Restore(std::move(saved));
  Reconcile();
}

void Execution::Restore(SavedWork saved) {
  for (auto& [stage, spread] : saved.spreads) ApplySpread(stage, std::move(spread));
  for (auto& [stage, entry] : saved.results) {
    stages_[stage].begun = true;
    CountBytes(entry.result, 1);
    stages_[stage].ledger.Accept(std::move(entry));
  }
  for (StageId stage = 0; stage < stages_.size(); ++stage) Prove(stage);
}

bool Execution::complete() const {
  return std::all_of(stages_.begin(), stages_.end(), [](const StageState& stage) { return stage.ledger.complete(); });
}

std::vector<ExchangeId> Execution::DroppedExchanges() const {
  std::vector<ExchangeId> dropped;
  for (ExchangeId exchange = 0; exchange < exchanges_.size(); ++exchange) {
    if (exchanges_[exchange].dropped) dropped.push_back(exchange);
  }
  return dropped;
}

Portion Execution::Take(StageId stage, int64_t most_units) {
  StageState& state = stages_[stage];
  const int64_t begin = state.ledger.Next()->range.begin;
  return state.ledger.Take(std::min(most_units, state.spread.Locate(begin).end - begin));
}

void Execution::Strike(StageId stage, Portion portion, const std::string& cause) {
  portion.origin = Origin::kRetry;
  if (++portion.strikes >= tuning_.most_tries) {
    const std::string message =
        Format("{}; gave up on {} after {} tries", cause, Describe(stage, portion.range), portion.strikes);
    SetBack({Setback::Kind::kFailure, stage, {.message = message}});
  }
  Return(stage, portion);
}

Assignment Execution::Assign(StageId stage, Range range) const {
  const StageState& state = stages_[stage];
  const Spread::Place place = state.spread.Locate(range.begin);
  Assignment assignment{"",
                        stage,
                        {range.begin - place.shift, range.end - place.shift},
                        state.ledger.KnownSeam(range.begin),
                        state.inputs};
  if (place.slices == 1) return assignment;

  const ExchangeId input = std::get<ExchangeInput>(plan_->stages[stage].input).exchange;
  const auto is_input = [input](const InputPart& part) { return part.exchange == input; };
  const int64_t producers = std::count_if(state.inputs.begin(), state.inputs.end(), is_input);
  assignment.inputs.clear();
  int64_t index = 0;
  for (const InputPart& part : state.inputs) {
    if (!is_input(part) || index++ * place.slices / producers == place.slice) assignment.inputs.push_back(part);
  }
  return assignment;
}

bool Execution::Wants(StageId stage, Range range) const {
  // A scan has built its joins' tables at its start, so it can do without inputs that are lost later.
  const bool has_inputs = stages_[stage].runnable || std::holds_alternative<ScanInput>(plan_->stages[stage].input);
  return has_inputs && stages_[stage].ledger.IsOpen(range);
}

void Execution::Accept(StageId stage, Accepted entry) {
  if (journal_ != nullptr && !entry.result.failure) Journal(ResultRecord(status_.id, stage, entry));
  CountBytes(entry.result, 1);
  StageState& state = stages_[stage];
  state.ledger.Accept(std::move(entry));
  Prove(stage);
  for (const ExchangeId exchange : state.writes) {
    const int64_t most_bytes = plan_->exchanges[exchange].max_bytes;
    if (most_bytes > 0 && exchanges_[exchange].bytes > most_bytes) SetBack({Setback::Kind::kBroadcastOutgrown, stage});
  }
  if (state.ledger.complete()) Reconcile();
}

void Execution::Prove(StageId stage) {
  StageState& state = stages_[stage];
  const Accepted* stop = state.ledger.Prove();
  state.was_complete |= state.ledger.complete();
  if (stop == nullptr) return;
  if (state.ledger.GuessedWrongly(*stop)) {
    Portion portion = Revoke(stage, stop->result.covered.begin);
    portion.origin = Origin::kReread;
    Return(stage, portion);
    return;
  }
  const AttemptFailure& failure = *stop->result.failure;
  SetBack({SetbackOf(failure), stage, failure});
}

void Execution::CountBytes(const AttemptResult& result, int sign) {
  for (const ExchangeOutput& output : result.outputs) {
    if (output.exchange < exchanges_.size()) exchanges_[output.exchange].bytes += sign * Sum(output.bucket_bytes);
  }
}

Portion Execution::Revoke(StageId stage, int64_t begin) {
  StageState& state = stages_[stage];
  const Accepted entry = state.ledger.Revoke(begin);
  CountBytes(entry.result, -1);
  discarded_.emplace_back(entry.worker, entry.attempt);
  const bool may_have_been_read = state.was_complete && !state.writes.empty();
  if (may_have_been_read && !plan_->stages[stage].deterministic) SetBack({Setback::Kind::kInconsistent, stage});
  // The record of a range that must keep its bounds stays until it is replaced, so that a restart keeps them too.
  const bool whole = may_have_been_read && state.keeps_ranges;
  if (!whole) Journal(ResultErasure(status_.id, stage, begin));
  return {entry.result.covered, Origin::kRetry, entry.strikes, whole};
}

int64_t Execution::LoseWorker(WorkerId worker) {
  bool held_any = false;
  for (StageState& stage : stages_) {
    if (stage.writes.empty()) continue;
    for (auto& [begin, entry] : stage.ledger.accepted()) {
      if (entry.worker == worker) held_any = stage.has_lost_output = entry.output_lost = true;
    }
  }
  return held_any ? Reconcile() : 0;
}

std::optional<WorkerId> Execution::LoseOutput(AttemptId attempt, const std::string& cause) {
  for (StageId stage = 0; stage < stages_.size(); ++stage) {
    for (const auto& [begin, entry] : stages_[stage].ledger.accepted()) {
      if (entry.attempt != attempt) continue;
      const WorkerId worker = entry.worker;
      Strike(stage, Revoke(stage, begin), cause);
      // Its other outputs are likely to be out of reach too, and finding that out one by one would take long.
      LoseWorker(worker);
      Reconcile();
      return worker;
    }
  }
  return std::nullopt;
}

void Execution::LoseStagedOutputs(std::span<const size_t> indexes, const std::string& cause) {
  std::vector<std::pair<StageId, int64_t>> places;
  for (StageId stage = 0; stage < stages_.size(); ++stage) {
    for (const auto& [begin, entry] : stages_[stage].ledger.accepted()) places.emplace_back(stage, begin);
  }
  for (const size_t index : indexes) {
    const auto [stage, begin] = places.at(index);
    if (stages_[stage].ledger.accepted().contains(begin)) Strike(stage, Revoke(stage, begin), cause);
  }
  Reconcile();
}

int64_t Execution::Reconcile() {
  changed_ = true;
  int64_t remade = 0;
  std::vector<bool> needed(exchanges_.size());
  for (auto stage = static_cast<StageId>(stages_.size()); stage-- > 0;) {
    remade += RemakeLostOutputs(stage, needed);
    if (stages_[stage].ledger.complete()) continue;
    for (const ExchangeId exchange : stages_[stage].reads) needed[exchange] = true;
  }
  for (ExchangeId exchange = 0; exchange < exchanges_.size(); ++exchange) {
    exchanges_[exchange].dropped = !needed[exchange] && (exchanges_[exchange].dropped || IsProduced(exchange));
  }
  for (StageId id = 0; id < stages_.size(); ++id) {
    StageState& stage = stages_[id];
    const bool has_inputs =
        std::all_of(stage.reads.begin(), stage.reads.end(), [&](ExchangeId exchange) { return IsProduced(exchange); });
    const bool was_runnable = std::exchange(stage.runnable, has_inputs && !stage.ledger.complete());
    if (stage.runnable && !was_runnable) GatherInputs(id);
  }
  return remade;
}

int64_t Execution::RemakeLostOutputs(StageId stage, const std::vector<bool>& needed) {
  StageState& state = stages_[stage];
  bool lacks_some = false;
  bool lacks_all = false;
  for (const ExchangeId exchange : state.writes) {
    lacks_some |= needed[exchange] && state.has_lost_output;
    lacks_all |= needed[exchange] && exchanges_[exchange].dropped;
  }
  if (!lacks_some && !lacks_all) return 0;
  std::vector<int64_t> begins;
  for (const auto& [begin, entry] : state.ledger.accepted()) {
    if (lacks_all || entry.output_lost) begins.push_back(begin);
  }
  for (const int64_t begin : begins) Return(stage, Revoke(stage, begin));
  state.has_lost_output = false;
  return static_cast<int64_t>(begins.size());
}

bool Execution::IsProduced(ExchangeId exchange) const {
  const std::vector<StageId>& producers = exchanges_[exchange].producers;
  return std::all_of(producers.begin(), producers.end(), [&](StageId stage) { return ledger(stage).complete(); });
}

void Execution::GatherInputs(StageId stage) {
  StageState& state = stages_[stage];
  const auto* input = std::get_if<ExchangeInput>(&plan_->stages[stage].input);
  std::vector<int64_t> bucket_bytes(input == nullptr ? 0 : plan_->exchanges[input->exchange].buckets);
  state.inputs.clear();
  for (const ExchangeId exchange : state.reads) {
    for (const StageId producer : exchanges_[exchange].producers) {
      for (const auto& [begin, entry] : ledger(producer).accepted()) {
        state.inputs.push_back({exchange, entry.attempt, entry.address});
        for (const ExchangeOutput& output : entry.result.outputs) {
          if (input == nullptr || exchange != input->exchange || output.exchange != exchange) continue;
          const size_t count = std::min(bucket_bytes.size(), output.bucket_bytes.size());
          for (size_t bucket = 0; bucket < count; ++bucket) bucket_bytes[bucket] += output.bucket_bytes[bucket];
        }
      }
    }
  }
  if (input == nullptr) return;
  state.bytes = 0;
  for (const ExchangeId exchange : state.reads) state.bytes += static_cast<double>(exchanges_[exchange].bytes);
  const bool is_keyed = plan_->exchanges[input->exchange].kind == Exchange::Kind::kHash;
  if (!std::exchange(state.begun, true) && is_keyed) SpreadHotBuckets(stage, bucket_bytes);
}

void Execution::SpreadHotBuckets(StageId stage, const std::vector<int64_t>& bucket_bytes) {
  const Stage& planned = plan_->stages[stage];
  int64_t producers = 0;
  for (const StageId producer : exchanges_[std::get<ExchangeInput>(planned.input).exchange].producers) {
    producers += static_cast<int64_t>(ledger(producer).accepted().size());
  }
  const bool can_spread = producers > 1 && CanRunInSlices(*plan_, planned);
  const int64_t total_bytes = Sum(bucket_bytes);
  Spread spread;
  for (const int64_t bucket : HotBuckets(bucket_bytes, tuning_.least_hot_bucket_bytes)) {
    const int64_t bytes = bucket_bytes[bucket];
    const int64_t slices = std::min({producers, kMostSlices, 1 + bytes / tuning_.least_hot_bucket_bytes});
    if (can_spread) spread.slices[bucket] = slices;
    const double share = static_cast<double>(bytes) / static_cast<double>(total_bytes);
    if (share < kNoteworthyBucketShare) continue;
    AddNote(status_, Format("a hot key holds about {:.0f}% of the data that dataset '{}' shuffles; {}", 100 * share,
                            DatasetOf(*plan_, planned),
                            can_spread ? Format("it is spread over {} tasks", slices) : "one thread must take it all"));
  }
  if (spread.slices.empty()) return;
  ApplySpread(stage, spread);
  Journal(SpreadRecord(status_.id, stage, spread));
}

void Execution::ApplySpread(StageId stage, Spread spread) {
  StageState& state = stages_[stage];
  state.begun = true;
  state.ledger = Ledger(plan_->stages[stage].units + spread.extra_units());
  state.spread = std::move(spread);
  for (const StageId producer : exchanges_[std::get<ExchangeInput>(plan_->stages[stage].input).exchange].producers) {
    stages_[producer].keeps_ranges = true;
  }
}

std::vector<AttemptResult> Execution::Results() const {
  std::vector<AttemptResult> results;
  for (const StageState& stage : stages_) {
    for (const auto& [begin, entry] : stage.ledger.accepted()) results.push_back(entry.result);
  }
  return results;
}

std::string Execution::Describe(StageId stage, Range range) const {
  const Stage& planned = plan_->stages[stage];
  return Format("{} {} to {} (of {}) of dataset '{}'",
                std::holds_alternative<ScanInput>(planned.input) ? "input range" : "buckets", range.begin, range.end,
                ledger(stage).units(), DatasetOf(*plan_, planned));
}

void Execution::Journal(Record record) {
  if (journal_ == nullptr) return;
  journal_->records.push_back(std::move(record));
  // Work whose record is lost is merely done again, unless its readers, still at work, could then see other rows.
  for (StageId stage = 0; stage < stages_.size(); ++stage) {
    journal_->sync |= stages_[stage].keeps_ranges || !plan_->stages[stage].deterministic;
  }
}

void Execution::SetBack(Setback setback) {
  if (!setback_) setback_ = std::move(setback);
}

}  // namespace sluice::scheduler
