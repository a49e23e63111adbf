#include "master/cache/trace.h"

#include <algorithm>

#include "common/activity/relation.h"
#include "common/base/codec.h"
#include "master/catalog/hiding.h"

namespace sluice::cache {
namespace {

constexpr double kTextBytes = 14;
constexpr double kListElements = 4;

double StoredBytes(const Type& type) {
  if (type.storage() == Storage::kText) return kTextBytes;
  auto bytes = static_cast<double>(type.width());
  for (const Field& field : type.fields())
    bytes += (type.is(TypeKind::kList) ? kListElements : 1) * StoredBytes(field.type);
  return bytes;
}

bool IsEnd(const Operation& operation) {
  return std::holds_alternative<ExchangeOp>(operation.op) || std::holds_alternative<WriteOp>(operation.op);
}

bool EndsReadingEarly(const Operation& operation) {
  const auto* sort = std::get_if<SortOp>(&operation.op);
  return sort != nullptr && sort->keys.empty() && sort->limit >= 0;
}

// Whether it would give the same rows in a scan of cached ones, which is cut anywhere and has no buckets.
bool CanFollowCache(const Plan& plan, const Stage& stage, const Operation& operation) {
  if (std::holds_alternative<LoadOp>(operation.op)) return false;
  if (stage.SourceScan() != nullptr) return true;
  if (const auto* join = std::get_if<JoinOp>(&operation.op)) {
    return plan.exchanges[join->build].kind == Exchange::Kind::kGather && join->kind != JoinKind::kRight &&
           join->kind != JoinKind::kFull;
  }
  if (const auto* aggregate = std::get_if<AggregateOp>(&operation.op)) return aggregate->phase == Phase::kPartial;
  if (const auto* first = std::get_if<FirstRowOp>(&operation.op)) return first->partial;
  return !std::holds_alternative<SortOp>(operation.op) && !std::holds_alternative<WindowOp>(operation.op);
}

// What comes after an operation in its stage.
struct Sequel {
  int consumers = 0;
  bool leaves = false;  // Its rows go straight out of the stage, or out of a view.
  bool can_be_cut = true;
};

std::vector<Sequel> SequelsOf(const Plan& plan, const Stage& stage) {
  const auto in_view = [&](const Operation& operation) {
    return IsInView(plan.activities[operation.activity].dataset);
  };
  std::vector<Sequel> sequels(stage.operations.size());
  for (size_t place = sequels.size(); place-- > 0;) {
    const Operation& operation = stage.operations[place];
    if (operation.input < 0) continue;
    Sequel& before = sequels[operation.input];
    ++before.consumers;
    before.leaves |= IsEnd(operation) || (in_view(stage.operations[operation.input]) && !in_view(operation));
    before.can_be_cut &= sequels[place].can_be_cut && CanFollowCache(plan, stage, operation);
  }
  // Keeping the rows before a limit would mean reading, and perhaps failing on, rows that the job does not need.
  if (std::ranges::none_of(stage.operations, EndsReadingEarly)) return sequels;
  std::vector<bool> is_limited;
  for (const Operation& operation : stage.operations) {
    is_limited.push_back(EndsReadingEarly(operation) || (operation.input >= 0 && is_limited[operation.input]));
    sequels[is_limited.size() - 1].can_be_cut &= is_limited.back();
  }
  return sequels;
}

class Surveyor {
 public:
  Surveyor(const Workflow& workflow, Plan& plan)
      : workflow_(workflow), plan_(plan), signatures_(SignPlan(workflow, plan)), senders_(plan.exchanges.size()) {}

  Survey Run() {
    for (StageId stage = 0; stage < plan_.stages.size(); ++stage) AddStage(stage);
    Encoder shape;
    for (const Spot& spot : survey_.trace.spots) {
      shape.Put(spot.key);
      shape.Put(spot.inputs);
      for (const auto& column : spot.columns) shape.Put(column.first);
    }
    survey_.trace.shape = DigestOf(shape.Take());
    return std::move(survey_);
  }

 private:
  // The spots that some operations since the last spot depend on, and those operations.
  struct Stretch {
    std::vector<uint32_t> inputs;
    std::vector<size_t> operations;
  };

  uint32_t Add(Spot spot, Site site) {
    survey_.trace.spots.push_back(std::move(spot));
    survey_.sites.push_back(std::move(site));
    return static_cast<uint32_t>(survey_.sites.size() - 1);
  }

  uint32_t AddSource(StageId stage, const ScanInput& scan) {
    const Node& read = workflow_.nodes[scan.activity];
    const Source& source = *AsRead(*read.activity)->source;
    Spot spot{.key = signatures_[stage].source, .is_source = true, .rows = source.rows()};
    Site site{.stage = stage, .activity = scan.activity};
    for (const ScanColumn& column : scan.request.columns) {
      site.columns.push_back(signatures_[stage].operations[0].columns.at(column.column.id));
      spot.columns[site.columns.back()] = {StoredBytes(column.column.type), column};
    }
    if (scan.position != 0) spot.columns[kPositionColumn] = {sizeof(int64_t)};
    if (const std::string fingerprint = source.Fingerprint(); fingerprint.empty()) {
      site.max_age_microseconds = read.origin->max_age_microseconds;
    } else {
      site.versions[DigestOf(source.Describe())] = fingerprint.substr(0, fingerprint.find(' '));
      survey_.trace.versions.insert(site.versions.begin(), site.versions.end());
    }
    return Add(std::move(spot), std::move(site));
  }

  uint32_t AddOutput(StageId id, size_t place, const Sequel& sequel, const Stretch& stretch) {
    Stage& stage = plan_.stages[id];
    const Operation& operation = stage.operations[place];
    const Signature& signature = signatures_[id].operations[place + 1];
    const auto* send = std::get_if<ExchangeOp>(&operation.op);
    Spot spot{.is_root = sequel.consumers == 0 && send == nullptr, .inputs = stretch.inputs};
    Site site{id, static_cast<int32_t>(place), operation.activity};
    if (sequel.consumers > 0 && sequel.can_be_cut && !signature.rows.empty()) {
      spot.key = signature.rows;
      for (const ColumnRef& column : operation.output) {
        site.columns.push_back(signature.columns.at(column.id));
        spot.columns[site.columns.back()] = {StoredBytes(column.type)};
      }
    }
    const uint32_t added = Add(std::move(spot), std::move(site));
    for (const size_t own : stretch.operations) stage.operations[own].spot = static_cast<int32_t>(added);
    if (send != nullptr) senders_[send->exchange].push_back(added);
    return added;
  }

  void AddStage(StageId id) {
    Stage& stage = plan_.stages[id];
    std::vector<Stretch> stretches(1);
    if (const ScanInput* scan = stage.SourceScan()) {
      stretches[0].inputs = {AddSource(id, *scan)};
      stage.spot = static_cast<int32_t>(stretches[0].inputs[0]);
    } else {
      stretches[0].inputs = senders_[std::get<ExchangeInput>(stage.input).exchange];
    }
    const std::vector<Sequel> sequels = SequelsOf(plan_, stage);
    for (size_t place = 0; place < sequels.size(); ++place) {
      const Operation& operation = stage.operations[place];
      Stretch stretch = stretches[operation.input + 1];
      stretch.operations.push_back(place);
      if (const std::optional<ExchangeId> awaited = AwaitedBy(operation)) {
        stretch.inputs.insert(stretch.inputs.end(), senders_[*awaited].begin(), senders_[*awaited].end());
      }
      const Sequel& sequel = sequels[place];
      if (sequel.consumers != 1 || sequel.leaves) stretch = {{AddOutput(id, place, sequel, stretch)}};
      stretches.push_back(std::move(stretch));
    }
  }

  std::optional<ExchangeId> AwaitedBy(const Operation& operation) const {
    if (const auto* join = std::get_if<JoinOp>(&operation.op)) return join->build;
    const auto* send = std::get_if<ExchangeOp>(&operation.op);
    if (send == nullptr || plan_.exchanges[send->exchange].kind != Exchange::Kind::kRange) return std::nullopt;
    return plan_.exchanges[send->exchange].sample;
  }

  const Workflow& workflow_;
  Plan& plan_;
  const std::vector<StageSignatures> signatures_;
  std::vector<std::vector<uint32_t>> senders_;  // By exchange.
  Survey survey_;
};

std::vector<std::vector<OperationCounts>> CountsByStage(const Plan& plan, std::span<const AttemptResult> results) {
  std::vector<std::vector<OperationCounts>> totals;
  for (const Stage& stage : plan.stages) totals.emplace_back(stage.operations.size() + 1);
  for (const AttemptResult& result : results) {
    for (size_t place = 0; place < result.operations.size(); ++place) {
      OperationCounts& total = totals.at(result.stage).at(place);
      total.rows_out += result.operations[place].rows_out;
      total.nanoseconds += result.operations[place].nanoseconds;
      total.bad_rows += result.operations[place].bad_rows;
    }
  }
  return totals;
}

}  // namespace

std::vector<bool> Trace::Needed(const std::vector<bool>& served) const {
  std::vector<bool> needed(spots.size());
  for (size_t spot = spots.size(); spot-- > 0;) {
    if (spots[spot].is_root) needed[spot] = true;
    if (!needed[spot] || served[spot]) continue;
    for (const uint32_t input : spots[spot].inputs) needed[input] = true;
  }
  return needed;
}

std::vector<uint32_t> Trace::Lineage(uint32_t spot) const {
  std::vector<bool> is_behind(spot + 1);
  is_behind[spot] = true;
  std::vector<uint32_t> lineage;
  for (uint32_t next = spot + 1; next-- > 0;) {
    if (!is_behind[next]) continue;
    lineage.push_back(next);
    for (const uint32_t input : spots[next].inputs) is_behind[input] = true;
  }
  return lineage;
}

int64_t Entry::rows() const {
  int64_t total = 0;
  for (const CachePart& part : parts) total += part.rows;
  return total;
}

int64_t Entry::bytes() const {
  int64_t total = 0;
  for (const CachePart& part : parts) total += part.index.end();
  return total;
}

bool Entry::Serves(const Spot& spot) const {
  return key == spot.key && std::ranges::all_of(spot.columns, [&](const auto& column) {
           return std::ranges::binary_search(columns, column.first);
         });
}

Survey SurveyPlan(const Workflow& workflow, Plan& plan) { return Surveyor(workflow, plan).Run(); }

void Measure(const Plan& plan, std::span<const AttemptResult> results, Trace& trace) {
  std::map<int32_t, OperationCounts> by_spot;
  const auto totals = CountsByStage(plan, results);
  for (StageId id = 0; id < plan.stages.size(); ++id) {
    const Stage& stage = plan.stages[id];
    if (stage.spot >= 0) by_spot[stage.spot] = totals[id][0];
    for (size_t place = 0; place < stage.operations.size(); ++place) {
      const Operation& operation = stage.operations[place];
      const OperationCounts& counts = totals[id][place + 1];
      by_spot[operation.spot].rows_out = counts.rows_out;
      // An entry of the source would spare the conversions too.
      OperationCounts& charged = by_spot[std::holds_alternative<LoadOp>(operation.op) ? stage.spot : operation.spot];
      charged.nanoseconds += counts.nanoseconds;
      charged.bad_rows += counts.bad_rows;
    }
  }
  by_spot.erase(-1);
  for (const auto& [index, counts] : by_spot) {
    Spot& spot = trace.spots.at(index);
    // A scan may have skipped most of its source.
    spot.rows = std::max(spot.is_source ? spot.rows : 0, static_cast<double>(counts.rows_out));
    spot.nanoseconds = static_cast<double>(counts.nanoseconds);
    spot.has_bad_rows |= counts.bad_rows > 0;
    spot.is_measured = true;
  }
  for (Spot& spot : trace.spots) {
    for (const uint32_t input : spot.inputs) spot.has_bad_rows |= trace.spots[input].has_bad_rows;
  }
}

}  // namespace sluice::cache
