#include "master/planner/planner.h"

#include <algorithm>
#include <deque>

#include "common/plan/partial_layout.h"
#include "master/planner/pruning.h"
#include "master/planner/stage_graph.h"

namespace sluice {
namespace planner {
namespace {

constexpr double kMaxBroadcastBytes = 256 << 20;
constexpr double kBroadcastMemoryShare = 0.25;
constexpr double kBroadcastTolerance = 2;  // How far an estimate may be out before the job is planned again.
constexpr double kSmallBuildBytes = 8 << 20;
constexpr double kLeastSiftedRows = 200'000;
constexpr double kSiftedRowsPerProbeRow = 4;
constexpr double kLargeBuildRows = 1e6;
constexpr double kMovedBytesPerBuildRow = 100;
constexpr double kCachedBuildRows = 250'000;
constexpr double kMovedRowsPerBuildRow = 16;
constexpr double kSampleRowsPerBucket = 100;
constexpr double kNominalRowsPerGroup = 4;
constexpr double kNominalElements = 3;
constexpr size_t kMaxTails = 128;  // Each operation after a union is repeated in every tail.

Exchange Gather() { return {.kind = Exchange::Kind::kGather}; }

Exchange HashBy(const std::vector<ColumnId>& keys, double nominal_bytes) {
  return {
      .kind = Exchange::Kind::kHash, .buckets = keys.empty() ? 1 : BucketsFor(nominal_bytes), .keys = Ascending(keys)};
}

// Whether the calls count the different values of one column, and do nothing else.
bool OnlyCountsDistinct(const std::vector<AggregateCall>& calls) {
  return calls.size() == 1 && calls[0].function == "count" && calls[0].distinct && calls[0].filter == 0;
}

bool IsDeterministic(const Operation& operation) {
  const auto deterministic = [](const ExprPtr& expr) { return expr == nullptr || TraitsOf(*expr).deterministic; };
  if (const auto* select = std::get_if<SelectOp>(&operation.op)) return deterministic(select->condition);
  if (const auto* join = std::get_if<JoinOp>(&operation.op)) return deterministic(join->residual);
  const auto* compute = std::get_if<ComputeOp>(&operation.op);
  return compute == nullptr ||
         std::ranges::all_of(compute->columns, [&](const auto& entry) { return deterministic(entry.second); });
}

class Planner : public Lowering {
 public:
  Planner(const Workflow& workflow, const PlanOptions& options)
      : workflow_(workflow),
        options_(options),
        columns_(*workflow.columns),
        wanted_(WantedColumns(workflow, OutputColumns(workflow))),
        consumers_(Consumers(workflow)) {}

  Plan Run(std::span<const Estimate> estimates) {
    std::vector<Stream> streams;
    for (const Node& node : workflow_.nodes) {
      graph_.activity = static_cast<uint32_t>(streams.size());
      graph_.plan.activities.push_back(
          {node.origin->dataset, node.origin->step, node.activity->Describe(columns_), node.origin->location.line});
      output_rows_ = estimates[graph_.activity].rows;
      std::vector<Stream> inputs;
      for (const NodeId input : node.inputs()) inputs.push_back(streams[input]);
      streams.push_back(node.activity->Lower(*this, inputs));
    }
    graph_.SortStages();
    Prune(graph_, columns_, sources_, options_.lazy_scans);
    for (Stage& stage : graph_.plan.stages)
      stage.deterministic &= std::ranges::all_of(stage.operations, IsDeterministic);
    graph_.plan.rejects = workflow_.rejects;
    return std::move(graph_.plan);
  }

  const ColumnTable& columns() const override { return columns_; }

  Stream Read(const ReadSpec& read) override {
    const Source& source = *read.source;
    ScanInput scan{
        .source = static_cast<uint32_t>(sources_.size()), .position = read.position, .activity = graph_.activity};
    for (uint32_t field = 0; field < read.fields.size(); ++field) {
      scan.request.columns.push_back({.field = field, .column = columns_[read.fields[field]]});
    }
    sources_.push_back(&source);
    graph_.plan.sources.push_back({source.spec(), dataset(), next_position_base_});
    if (__builtin_add_overflow(next_position_base_, source.position_limit(), &next_position_base_)) {
      Throw(ErrorKind::kUsage, "the workflow reads too many files for one job; divide it at {}", dataset());
    }
    const Tail tail = graph_.AddStage({.input = std::move(scan),
                                       .units = source.units(),
                                       .bytes = source.bytes(),
                                       .deterministic = !source.Fingerprint().empty()});
    return Emit({.tails = {tail},
                 .columns = Union(SetOf(read.fields), {read.position}),
                 .position = read.position,
                 .arrival = {{{.column = read.position}}, true, true},
                 .nominal_rows = source.rows()});
  }

  void Write(Stream input, const WriteSpec& write) override {
    Flow flow = SortedOnce(input, write.order);
    // Only a table refuses single rows.
    if (write.target->keeps_order()) flow.position = 0;
    const auto target = static_cast<uint32_t>(graph_.plan.targets.size());
    graph_.plan.targets.push_back({write.target->spec(), dataset()});
    graph_.End(std::move(flow), WriteOp{target}, columns_.LayoutOf(write.columns));
  }

  Stream Select(Stream input, SelectOp select) override {
    Flow flow = FlowOf(input);
    flow.checked |= select.on_fail != OnFail::kDrop;
    graph_.Append(flow, std::move(select));
    return Emit(std::move(flow));
  }

  Stream Compute(Stream input, ComputeOp compute) override {
    Flow flow = FlowOf(input);
    flow.columns = Union(flow.columns, MadeBy(compute));
    graph_.Append(flow, std::move(compute));
    return Emit(std::move(flow));
  }

  Stream Unnest(Stream input, UnnestOp unnest) override {
    Flow flow = FlowOf(input);
    flow.columns = Union(flow.columns, SetOf({unnest.element.id, unnest.ordinal.id}));
    if (flow.arrival.total) flow.arrival.order.push_back({.column = unnest.ordinal.id});
    flow.nominal_rows *= kNominalElements;
    graph_.Append(flow, std::move(unnest));
    return Emit(std::move(flow));
  }

  Stream Rename(Stream input, const ColumnMap& map) override {
    Flow flow = FlowOf(input);
    ComputeOp compute;
    for (const auto& [from, to] : map.ids) compute.columns.emplace_back(columns_[to], MakeColumn(columns_[from]));
    Project(flow, std::move(compute), NewPosition());
    flow.arrival.order = map(flow.arrival.order);
    if (flow.partitioned_by) flow.partitioned_by = SetOf(map(*flow.partitioned_by));
    if (flow.partitioned_by && !Includes(flow.columns, *flow.partitioned_by)) flow.partitioned_by.reset();
    return Emit(std::move(flow));
  }

  Stream Aggregate(Stream input, std::vector<ColumnId> keys, std::vector<AggregateCall> calls) override {
    Flow flow = FlowOf(input);
    std::erase_if(calls, [&](const AggregateCall& call) { return !IsWanted(call.result.id); });
    if (OnlyCountsDistinct(calls) && !flow.GroupsTogether(keys)) {
      KeepFirstRows(flow, Union(SetOf(keys), SetOf(calls[0].arguments)), {});
      calls[0].distinct = false;
    }
    AggregateOp aggregate{.keys = keys, .calls = std::move(calls)};
    if (!flow.GroupsTogether(keys)) {
      TryAggregatePartly(flow, aggregate);
      Group(flow, keys);
    }
    flow.columns = SetOf(keys);
    for (const AggregateCall& call : aggregate.calls) flow.columns = Union(flow.columns, {call.result.id});
    flow.position = 0;
    graph_.Append(flow, std::move(aggregate));
    flow.arrival = {.total = keys.empty(), .across_buckets = keys.empty()};
    if (keys.empty()) flow.nominal_rows = 1;
    return Emit(std::move(flow));
  }

  Stream FirstRow(Stream input, std::vector<ColumnId> keys, const Order& order) override {
    Flow flow = FlowOf(input);
    KeepFirstRows(flow, keys, order);
    return Emit(std::move(flow));
  }

  Stream Limit(Stream input, const Order& order, int64_t offset, int64_t limit) override {
    Flow flow = FlowOf(input);
    const Order keys = flow.arrival.UnsettledOverall(order);
    // Without keys a full limit ends the reading, at a row that depends on the cuts. So would the rows rejected.
    const bool may_end_early = options_.preview || (!flow.checked && !workflow_.rejects);
    const Order& first_keys = keys.empty() && !may_end_early ? order : keys;
    if (flow.GroupsTogether({})) {
      graph_.Append(flow, SortOp{first_keys, offset, limit});
    } else {
      if (limit >= 0 && limit <= INT64_MAX - offset) graph_.Append(flow, SortOp{first_keys, 0, offset + limit});
      graph_.Move(flow, Gather());
      graph_.Append(flow, SortOp{keys, offset, limit});
    }
    flow.arrival = {order, true, true};
    if (limit >= 0) flow.nominal_rows = std::min(flow.nominal_rows, static_cast<double>(limit));
    return Emit(std::move(flow));
  }

  Stream Window(Stream input, WindowOp window) override {
    Flow flow = FlowOf(input);
    std::erase_if(window.calls, [&](const WindowCall& entry) { return !IsWanted(entry.call.result.id); });
    if (window.calls.empty()) return Emit(std::move(flow));
    if (!flow.GroupsTogether(window.partition)) Group(flow, window.partition);
    const Order order = Then(window.order, window.ties);
    window.ties = flow.arrival.Unsettled(window.ties);
    flow.arrival = window.partition.empty() ? Arrival{order, true, true} : Arrival{};
    for (const WindowCall& entry : window.calls) flow.columns = Union(flow.columns, {entry.call.result.id});
    graph_.Append(flow, std::move(window));
    return Emit(std::move(flow));
  }

  Stream JoinWith(Stream left, Stream right, const JoinSpec& spec) override {
    Flow probe = FlowOf(left);
    Flow build = FlowOf(right);
    const ColumnId position = probe.position;
    JoinOp join{spec.kind, 0, spec.left_keys, spec.right_keys, spec.nulls_match, spec.residual, {}, spec.right_name};
    if (spec.mark != 0) join.mark = columns_[spec.mark];
    if (ShouldBuildLeft(spec.kind, probe, build)) {
      std::swap(probe, build);
      std::swap(join.probe_keys, join.build_keys);
      if (join.kind == JoinKind::kRight) join.kind = JoinKind::kLeft;
    }
    if (ShouldSiftBuild(probe, build, join)) SiftBuild(probe, build, join);
    join.build = SendBuildSide(probe, build, join);
    graph_.Await(probe, join.build);
    graph_.Append(probe, join);
    DescribeJoined(probe, build, join);
    probe.position = position;
    return Emit(std::move(probe));
  }

  Stream Concatenate(Branch first, Branch second, const Order& order) override {
    const ColumnRef& position = NewPosition();
    Flow whole{.position = position.id, .arrival = {order, true, true}};
    for (Branch* branch : {&first, &second}) {
      Flow flow = FlowOf(branch->stream);
      if (!flow.arrival.UnsettledOverall(branch->order).empty()) whole.arrival = {};
      Project(flow, std::move(branch->columns), position);
      if (flow.tails.size() > kMaxTails) graph_.Move(flow, Gather());
      whole.tails.insert(whole.tails.end(), flow.tails.begin(), flow.tails.end());
      whole.columns = std::move(flow.columns);
      whole.checked |= flow.checked;
      whole.nominal_rows += flow.nominal_rows;
    }
    return Emit(std::move(whole));
  }

 private:
  const std::string& dataset() const { return workflow_.nodes[graph_.activity].origin->dataset; }
  bool IsWanted(ColumnId column) const { return Contains(wanted_[graph_.activity], column); }
  const Flow& FlowOf(Stream stream) const { return flows_[static_cast<size_t>(stream)]; }
  const ColumnRef& NewPosition() { return columns_.Add("position", TypeKind::kBigint); }

  // As the output of the activity being lowered.
  Stream Emit(Flow flow) {
    flow.rows = output_rows_;
    flow.row_bytes = columns_.RowBytes(wanted_[graph_.activity]);
    flows_.push_back(std::move(flow));
    return static_cast<Stream>(flows_.size() - 1);
  }

  static ColumnSet MadeBy(const ComputeOp& compute) {
    std::vector<ColumnId> ids;
    for (const auto& entry : compute.columns) ids.push_back(entry.first.id);
    return SetOf(std::move(ids));
  }

  // Leaves only the computed columns, and the rows' positions under a new id.
  void Project(Flow& flow, ComputeOp compute, const ColumnRef& position) {
    compute.columns.emplace_back(
        position, flow.position == 0 ? MakeLiteral(Value::Null(position.type)) : MakeColumn(columns_[flow.position]));
    flow.columns = MadeBy(compute);
    graph_.Append(flow, std::move(compute));
    flow.position = position.id;
  }

  // Brings the rows of each key into one bucket.
  void Group(Flow& flow, const std::vector<ColumnId>& keys) {
    graph_.Move(flow, keys.empty() ? Gather() : HashBy(keys, flow.nominal_bytes()));
  }

  // If every call can be split, does the first phase and makes `aggregate` the second.
  void TryAggregatePartly(Flow& flow, AggregateOp& aggregate) {
    std::vector<Layout> partials;
    ColumnSet columns = SetOf(aggregate.keys);
    for (const AggregateCall& call : aggregate.calls) {
      const auto types = PartialLayout(call, columns_.LayoutOf(ColumnsOf(call)));
      if (!types) return;
      Layout& state = partials.emplace_back();
      for (const Type& type : *types) state.push_back(columns_.Add("part of " + call.result.name, type));
      columns = Union(columns, IdsOf(state));
    }
    aggregate.partials = std::move(partials);
    aggregate.phase = Phase::kPartial;
    graph_.Append(flow, aggregate);
    aggregate.phase = Phase::kFinal;
    flow.columns = std::move(columns);
    flow.position = 0;
    flow.nominal_rows /= kNominalRowsPerGroup;
  }

  void KeepFirstRows(Flow& flow, const std::vector<ColumnId>& keys, const Order& order) {
    const bool together = flow.GroupsTogether(keys);
    FirstRowOp first{keys, together ? flow.arrival.Unsettled(order) : flow.arrival.UnsettledOverall(order)};
    if (!together) {
      graph_.Append(flow, FirstRowOp{first.keys, first.order, true});
      Group(flow, keys);
    }
    graph_.Append(flow, std::move(first));
    flow.arrival = {};
  }

  // Several targets of one dataset share the sort.
  Flow SortedOnce(Stream input, const Order& order) {
    for (const Sorted& earlier : sorted_) {
      if (earlier.input == input && earlier.order == order) return earlier.flow;
    }
    Flow flow = FlowOf(input);
    Sort(flow, order);
    return sorted_.emplace_back(input, order, std::move(flow)).flow;
  }

  void Sort(Flow& flow, const Order& order) {
    const Order keys = flow.arrival.UnsettledOverall(order);
    if (keys.empty()) return;
    const uint32_t buckets = BucketsFor(flow.bytes());
    if (buckets > 1 && !flow.GroupsTogether({})) {
      // With the keys that break ties, the sample is even and a frequent value can span buckets.
      const double share = std::min(1.0, kSampleRowsPerBucket * buckets / std::max(1.0, flow.rows));
      const ExchangeId sample =
          graph_.Send(flow, {.kind = Exchange::Kind::kSample, .keys = order, .sample_share = share});
      graph_.Await(flow, sample);
      graph_.Move(flow, {.kind = Exchange::Kind::kRange, .buckets = buckets, .keys = order, .sample = sample});
    } else if (!flow.GroupsTogether({})) {
      graph_.Move(flow, Gather());
    }
    graph_.Append(flow, SortOp{.keys = keys});
  }

  double BroadcastLimitBytes() const {
    const double share = kBroadcastMemoryShare * static_cast<double>(options_.memory_bytes);
    return options_.memory_bytes > 0 ? std::min(kMaxBroadcastBytes, share) : kMaxBroadcastBytes;
  }

  static bool ShouldBuildLeft(JoinKind kind, const Flow& left, const Flow& right) {
    return (kind == JoinKind::kInner || kind == JoinKind::kRight) && right.bytes() > kSmallBuildBytes &&
           left.bytes() * kBroadcastTolerance < right.bytes();
  }

  // These kinds cannot exchange their inputs, though few of the build rows can have a partner.
  bool ShouldSiftBuild(const Flow& probe, const Flow& build, const JoinOp& join) const {
    const JoinKind kind = join.kind;
    const bool may_drop =
        kind == JoinKind::kLeft || kind == JoinKind::kSemi || kind == JoinKind::kAnti || kind == JoinKind::kMark;
    return may_drop && !join.build_keys.empty() && options_.broadcast && build.rows > kLeastSiftedRows &&
           build.rows > kSiftedRowsPerProbeRow * probe.rows && probe.bytes() <= BroadcastLimitBytes();
  }

  void SiftBuild(const Flow& probe, Flow& build, const JoinOp& join) {
    const ExchangeId keys = Broadcast(probe);
    graph_.Await(build, keys);
    graph_.Append(build, JoinOp{.kind = JoinKind::kSemi,
                                .build = keys,
                                .probe_keys = join.build_keys,
                                .build_keys = join.probe_keys,
                                .nulls_match = join.nulls_match,
                                .build_name = "the keys of the other input",
                                .only_prepares = true});
    build.rows = std::min(build.rows, kSiftedRowsPerProbeRow * probe.rows);
  }

  ExchangeId Broadcast(const Flow& flow) {
    const auto max_bytes = static_cast<int64_t>(kBroadcastTolerance * BroadcastLimitBytes());
    return graph_.Send(flow, {.kind = Exchange::Kind::kGather, .max_bytes = max_bytes});
  }

  // One thread builds a broadcast table. Unless it can be an array, a large one is slow to build and to probe, and
  // moving the probe rows as well costs less.
  bool BuildsSlowly(const Flow& probe, const Flow& build, const JoinOp& join) const {
    const bool may_be_array = join.build_keys.size() == 1 && columns_[join.build_keys[0]].type.is_integer();
    return !may_be_array && build.rows > kLargeBuildRows && probe.bytes() < kMovedBytesPerBuildRow * build.rows;
  }

  // Whether the rows of the activity being lowered are next brought together by these keys, and perhaps more.
  bool IsGroupedNextBy(const std::vector<ColumnId>& keys) const {
    for (NodeId node = graph_.activity; consumers_[node].size() == 1;) {
      node = consumers_[node].front();
      const Activity& next = *workflow_.nodes[node].activity;
      if (!next.traits().is_map()) return next.arity() == 1 && Includes(next.traits().keys, SetOf(keys));
    }
    return false;
  }

  // One shuffle can serve both the join and the grouping after it, and keep both their tables in the cache.
  bool SharesShuffle(const Flow& probe, const Flow& build, const JoinOp& join) const {
    return build.rows > kCachedBuildRows && probe.rows < kMovedRowsPerBuildRow * build.rows &&
           output_rows_ > probe.rows / 2 && IsGroupedNextBy(join.probe_keys);
  }

  // Broadcasts the build side, or else cuts both sides into the same buckets.
  ExchangeId SendBuildSide(Flow& probe, const Flow& build, const JoinOp& join) {
    const bool keeps_build_rows = join.kind == JoinKind::kRight || join.kind == JoinKind::kFull;
    if (!keeps_build_rows && join.build_keys.empty()) return graph_.Send(build, Gather());
    if (!keeps_build_rows && options_.broadcast && build.bytes() <= BroadcastLimitBytes() &&
        !BuildsSlowly(probe, build, join) && !SharesShuffle(probe, build, join)) {
      return Broadcast(build);
    }
    const double bytes = std::max(probe.nominal_bytes(), build.nominal_bytes());
    graph_.Move(probe, HashBy(join.probe_keys, bytes));
    return graph_.Send(build, HashBy(join.build_keys, bytes));
  }

  // Brings what is known of the probe side up to date after the join.
  static void DescribeJoined(Flow& flow, const Flow& build, const JoinOp& join) {
    const JoinKind kind = join.kind;
    if (kind == JoinKind::kSemi || kind == JoinKind::kAnti || kind == JoinKind::kMark) {
      flow.columns = Union(flow.columns, SetOf({join.mark.id}));
      return;
    }
    flow.columns = Union(flow.columns, build.columns);
    if (kind == JoinKind::kLookup) return;
    flow.nominal_rows = join.build_keys.empty() ? flow.nominal_rows * build.nominal_rows
                                                : std::max(flow.nominal_rows, build.nominal_rows);
    if (kind == JoinKind::kRight || kind == JoinKind::kFull) {
      flow.arrival = {};
      if (!flow.GroupsTogether({})) flow.partitioned_by.reset();
      return;
    }
    flow.arrival.total &= build.arrival.across_buckets;
    if (flow.arrival.total) flow.arrival.order = Then(flow.arrival.order, build.arrival.order);
    flow.arrival.total &= build.arrival.total;
  }

  struct Sorted {
    Stream input;
    Order order;
    Flow flow;
  };

  const Workflow& workflow_;
  const PlanOptions& options_;
  ColumnTable& columns_;
  const std::vector<ColumnSet> wanted_;
  const std::vector<std::vector<NodeId>> consumers_;
  StageGraph graph_;
  std::deque<Flow> flows_;
  std::vector<Sorted> sorted_;
  std::vector<const Source*> sources_;
  int64_t next_position_base_ = 0;
  double output_rows_ = 0;
};

}  // namespace
}  // namespace planner

Plan PlanWorkflow(const Workflow& workflow, std::span<const Estimate> estimates, const PlanOptions& options) {
  return planner::Planner(workflow, options).Run(estimates);
}

}  // namespace sluice
