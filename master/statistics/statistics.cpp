#include "master/statistics/statistics.h"

#include <algorithm>
#include <cmath>

#include "common/activity/relation.h"
#include "common/base/codec.h"
#include "common/base/descriptor.h"
#include "common/expr/binder.h"
#include "common/plan/sifting.h"
#include "master/optimizer/cost.h"
#include "master/statistics/sample.h"

namespace sluice {
namespace {

using optimizer::MixHash;

constexpr double kResidualShare = 0.3;
// With fewer rows going in, a count says less than a sample does.
constexpr double kFewestCountedRows = 100;

// A scan that gives less than this share of the expected rows is taken to have skipped some.
constexpr double kLeastUnskippedShare = 0.75;

// One for each activity. A new version of a source overwrites it, so records do not pile up.
struct Record {
  uint64_t inputs = 0;
  double share = 0;

  static auto Fields(auto& self) { return std::tie(self.inputs, self.share); }
};

std::string RecordKey(uint64_t work) { return Format("{}{:016x}", kStatisticsPrefix, work); }

// How to turn a node's counts into a Record.
struct Measure {
  uint64_t work = 0;
  uint64_t inputs = 0;
  std::vector<NodeId> divide_by;
  double factor = 1;
  double expected_rows = 0;

  static auto Fields(auto& self) {
    return std::tie(self.work, self.inputs, self.divide_by, self.factor, self.expected_rows);
  }
};

// Guesses shares from the first node on.
class Guesser {
 public:
  explicit Guesser(const Workflow& workflow) : workflow_(workflow), samples_(workflow) {}

  double Guess(NodeId id) {
    const Activity& activity = *workflow_.nodes[id].activity;
    if (const ReadSpec* read = AsRead(activity)) return std::max(1.0, read->source->rows());
    if (const JoinSpec* join = AsJoin(activity)) return MatchShare(*join, At(unfiltered_rows_, id));
    if (activity.traits().is_filter()) {
      if (const auto sampled = SampledShare(id)) return *sampled;
    }
    const std::array<double, 2> rows = At(rows_, id);
    const std::function<double(ColumnId)> distinct = [this](ColumnId column) { return samples_.Distinct(column); };
    const double guess = activity.Estimated({rows, *workflow_.columns, {}, distinct}).rows / (rows[0] + rows[1]);
    return activity.traits().repeats_rows ? guess : std::clamp(guess, 1e-9, 1.0);
  }

  void Settle(NodeId id, double share) {
    const Activity& activity = *workflow_.nodes[id].activity;
    rows_.push_back(optimizer::RowsOut(activity, share, At(rows_, id)));
    unfiltered_rows_.push_back(
        optimizer::RowsOut(activity, activity.traits().is_filter() ? 1 : share, At(unfiltered_rows_, id)));
  }

 private:
  std::array<double, 2> At(const std::vector<double>& rows, NodeId id) const {
    std::array<double, 2> inputs{};
    std::ranges::transform(workflow_.nodes[id].inputs(), inputs.begin(), [&](NodeId input) { return rows[input]; });
    return inputs;
  }

  // The two ends of a range are far from independent, so a filter is judged among the rows that the one before it
  // keeps, if that reads the same columns.
  std::optional<double> SampledShare(NodeId id) {
    const Activity& filter = *workflow_.nodes[id].activity;
    const Activity& before = *workflow_.nodes[workflow_.nodes[id].input_slots[0]].activity;
    if (before.traits().is_filter() && before.reads() == filter.reads()) {
      const auto both = samples_.Selectivity(MakeAnd({before.expression(), filter.expression()}));
      const auto first = samples_.Selectivity(before.expression());
      if (both && first) return *both / *first;
    }
    return samples_.Selectivity(filter.expression());
  }

  // Without better knowledge, the smaller side's keys are unique and the other's are among them. Counts from samples
  // are too rough to improve on that, except to show that a key has far fewer values.
  double MatchShare(const JoinSpec& join, std::array<double, 2> rows) {
    double keys = join.left_keys.empty() ? 1 : std::max(1.0, std::min(rows[0], rows[1]));
    double counted = 1;
    for (size_t i = 0; i < join.left_keys.size(); ++i) {
      const double left = samples_.Distinct(join.left_keys[i]);
      const double right = samples_.Distinct(join.right_keys[i]);
      counted *= left > 0 && right > 0 ? std::max(left, right) : keys;
    }
    // The columns of one key often go together, so a large product of their counts shows nothing.
    if (counted < keys / 2 || (counted > keys * 2 && join.left_keys.size() == 1))
      keys = std::min(counted, std::max({1.0, rows[0], rows[1]}));
    return (join.residual ? kResidualShare : 1) / keys;
  }

  const Workflow& workflow_;
  Samples samples_;
  std::vector<double> rows_;
  std::vector<double> unfiltered_rows_;
};

// Whether its share can be told from the rows that went in and came out.
bool IsMeasurable(const Activity& activity) {
  if (const JoinSpec* join = AsJoin(activity)) return join->kind == JoinKind::kInner || join->kind == JoinKind::kSemi;
  return activity.arity() == 0 || activity.traits().is_filter() || activity.traits().repeats_rows ||
         (activity.traits().drops_rows && !activity.traits().keys.empty());
}

// The rows that each activity gave. Rows that a scan skipped for a filter's sake count as read, and so as dropped by
// the filter, which would otherwise look useless and lose its place next to the scan.
std::vector<double> RealRows(const Plan& plan, const std::vector<ActivityCounts>& counts) {
  std::vector<double> rows(plan.activities.size());
  for (size_t id = 0; id < std::min(rows.size(), counts.size()); ++id)
    rows[id] = static_cast<double>(counts[id].rows_out);
  for (const Stage& stage : plan.stages) {
    const auto* scan = std::get_if<ScanInput>(&stage.input);
    if (scan == nullptr || (scan->request.filters.empty() && SiftingJoins(stage).empty())) continue;
    const std::string& key = plan.activities[scan->activity].statistics_key;
    const double expected = key.empty() ? 0 : Decode<Measure>(key).expected_rows;
    if (rows[scan->activity] < expected * kLeastUnskippedShare) rows[scan->activity] = expected;
  }
  return rows;
}

}  // namespace

Statistics::Statistics(const Workflow& written, const ReadRecord& read_record) {
  Guesser guesser(written);
  for (NodeId id = 0; id < written.nodes.size(); ++id) {
    const Node& node = written.nodes[id];
    const ReadSpec* read = AsRead(*node.activity);
    uint64_t work = Checksum(node.activity->Signature() + (read != nullptr ? read->source->Describe() : ""));
    uint64_t inputs = read != nullptr ? Checksum(read->source->Fingerprint()) : 0;
    for (const NodeId input : node.inputs()) {
      work = MixHash(work, work_[input]);
      inputs = MixHash(inputs, inputs_[input]);
    }
    work_.push_back(work);
    inputs_.push_back(inputs);
    const auto stored = read_record && IsMeasurable(*node.activity) ? read_record(RecordKey(work)) : std::nullopt;
    const Record record = stored ? Decode<Record>(*stored) : Record{};
    shares_.push_back(stored && record.inputs == inputs ? record.share : guesser.Guess(id));
    guesser.Settle(id, shares_.back());
  }
}

std::string Statistics::KeyFor(const Optimized& optimized, NodeId id) const {
  const Node& node = optimized.best.workflow.nodes[id];
  const auto [written, factor] = optimized.lineage[id];
  if (written == Lineage::kNone || !IsMeasurable(*node.activity)) return {};
  return Encode(Measure{work_[written],
                        inputs_[written],
                        {node.inputs().begin(), node.inputs().end()},
                        factor,
                        optimized.best.estimates[id].rows});
}

std::map<std::string, std::string> StatisticsRecords(const Plan& plan, const std::vector<ActivityCounts>& counts) {
  struct Total {
    uint64_t inputs = 0;
    double rows_in = 0;
    double rows_out = 0;
    bool is_read = false;
  };
  // The copies of a distributed activity add up.
  std::map<uint64_t, Total> totals;
  const std::vector<double> rows = RealRows(plan, counts);
  for (size_t id = 0; id < rows.size(); ++id) {
    if (plan.activities[id].statistics_key.empty()) continue;
    const auto measure = Decode<Measure>(plan.activities[id].statistics_key);
    double rows_in = 1;
    for (const NodeId input : measure.divide_by) rows_in *= rows.at(input);
    Total& total = totals[measure.work];
    total = {measure.inputs, total.rows_in + rows_in, total.rows_out + rows[id] * measure.factor,
             measure.divide_by.empty()};
  }
  std::map<std::string, std::string> records;
  for (const auto& [work, total] : totals) {
    if (!total.is_read && total.rows_in < kFewestCountedRows) continue;
    const double rows_out = std::max(total.rows_out, total.is_read ? 1 : 0.5);
    records[RecordKey(work)] = Encode(Record{total.inputs, rows_out / total.rows_in});
  }
  return records;
}

}  // namespace sluice
