#include "worker/operators/join.h"

#include <algorithm>

#include "worker/operators/partitioner.h"
#include "worker/operators/prober.h"
#include "worker/operators/sorter.h"

namespace sluice::exec {

struct BuildSide {
  BuildSide(const Workspace& workspace, size_t most_bytes) : allowance(workspace, most_bytes) {}

  Allowance allowance;
  Layout columns;
  Layout payload;
  std::optional<JoinTable> table;
  std::optional<SpilledPartitions> spilled;  // Each row ends with its sequence number.
};

namespace {

Layout WithColumn(Layout layout, ColumnId id) {
  layout.push_back({.id = id, .type = TypeKind::kBigint});
  return layout;
}

Layout PayloadOf(const JoinOp& op, const Layout& build, const OperatorContext& context) {
  const std::vector<ColumnId> read = op.residual ? ColumnsOf(*op.residual) : std::vector<ColumnId>();
  Layout payload;
  for (const ColumnRef& column : build) {
    const bool used = HasColumn(context.output, column.id) || std::binary_search(read.begin(), read.end(), column.id);
    if (used && !HasColumn(context.input, column.id)) payload.push_back(column);
  }
  return payload;
}

// Leaves room for the moment when a part of the table grows, and its old and new memory both exist.
bool TryHold(Allowance& allowance, const JoinTable& table) { return allowance.TryHold(table.bytes() / 2 * 3); }

class MemoryJoin final : public Operator {
 public:
  MemoryJoin(const JoinOp& op, std::shared_ptr<const BuildSide> build, const OperatorContext& context)
      : build_(std::move(build)), prober_(op, *build_->table, build_->payload, context) {}

  void Push(const Batch& batch) override { prober_.Probe(batch); }
  void Finish() override { prober_.EmitUnmatchedBuild(); }

 private:
  std::shared_ptr<const BuildSide> build_;
  Prober prober_;
};

// Parts the probe rows as the build rows are parted, joins the pairs of partitions, and sorts the result back into the
// order that a join in memory gives. A partition that is still too large, as with a hot key, is joined piece by piece.
class SpillingJoin final : public Operator, private Downstream {
 public:
  SpillingJoin(const JoinOp& op, std::shared_ptr<const BuildSide> build, const OperatorContext& context)
      : op_(op),
        build_(std::move(build)),
        context_(context),
        probe_layout_(WithColumn(context.input, kProbeSequenceId)),
        joined_layout_(WithColumn(context.output, kProbeSequenceId)),
        payload_(build_->payload),
        probe_(PlacesOf(context.input, op.probe_keys), 0, context.workspace) {
    Ordering ordering;
    ordering.Add(context.output.size());
    if (KeepsUnmatchedBuild(op.kind)) {
      // Their probe sequence is NULL, which puts them last.
      joined_layout_ = WithColumn(joined_layout_, kBuildSequenceId);
      payload_ = WithColumn(payload_, kBuildSequenceId);
      ordering.Add(context.output.size() + 1);
    }
    joined_.emplace(std::move(ordering), context.workspace);
  }

  void Push(const Batch& batch) override { probe_.Add(WithSequence(batch, sequence_)); }

  void Finish() override {
    probe_.Flush();
    for (uint32_t partition = 0; partition < SpilledPartitions::kCount; ++partition) JoinPartition(partition);
    const Places kept = ConsecutivePlaces(0, context_.output.size());
    while (context_.downstream.wants_rows()) {
      const std::optional<Batch> batch = joined_->Next();
      if (!batch) return;
      context_.downstream.Emit(Project(*batch, kept));
    }
  }

 private:
  void JoinPartition(uint32_t partition) {
    std::span<const Extent> left = build_->spilled->extents(partition);
    std::vector<Prober::Fate> fates;
    do {
      Allowance allowance(context_.workspace);
      JoinTable table(op_, build_->columns, payload_);
      for (bool fits = true; fits && !left.empty(); left = left.subspan(1)) {
        context_.workspace.Tick();
        table.Add(build_->spilled->Read(left.front()));
        fits = TryHold(allowance, table);
      }
      table.Seal();
      if (op_.kind == JoinKind::kLookup) {
        for (const Extent& extent : left) table.RequireAbsent(build_->spilled->Read(extent));
      }
      Prober prober(op_, table, payload_, {probe_layout_, joined_layout_, *this, context_.workspace});
      size_t first_row = 0;
      for (const Extent& extent : probe_.extents(partition)) {
        context_.workspace.Tick();
        const Batch batch = probe_.Read(extent);
        fates.resize(std::max(fates.size(), first_row + batch.rows));
        prober.ProbePart(batch, fates.data() + first_row, left.empty());
        first_row += batch.rows;
      }
      prober.EmitUnmatchedBuild();
    } while (!left.empty());
  }

  void Emit(const Batch& batch) override { joined_->Add(batch); }
  bool wants_rows() const override { return true; }
  void Report(const Batch& batch, const Layout& layout, const RowErrors& errors, const std::string& column,
              OnFail on_fail) override {
    context_.downstream.Report(batch, layout, errors, column, on_fail);
  }

  const JoinOp& op_;
  std::shared_ptr<const BuildSide> build_;
  OperatorContext context_;
  Layout probe_layout_;
  Layout joined_layout_;
  Layout payload_;
  SpilledPartitions probe_;
  int64_t sequence_ = 0;
  std::optional<Sorter> joined_;
};

}  // namespace

std::shared_ptr<const BuildSide> BuildJoin(const JoinOp& op, const BuildRequest& request,
                                           const OperatorContext& context) {
  Workspace& workspace = context.workspace;
  const auto side =
      std::make_shared<BuildSide>(workspace, workspace.share_bytes() * (request.shared ? workspace.threads : 1));
  side->columns = request.columns;
  side->payload = PayloadOf(op, request.columns, context);
  JoinTable& table = side->table.emplace(op, side->columns, side->payload);
  bool fits = true;
  request.read([&](const Batch& batch) {
    workspace.Tick();
    table.Add(batch);
    fits = TryHold(side->allowance, table) || !request.may_spill;
    return fits;
  });
  if (fits) {
    table.Seal();
    side->allowance.Hold(table.bytes());
    return side;
  }

  side->table.reset();
  side->allowance.Hold(0);
  side->columns = WithColumn(side->columns, kBuildSequenceId);
  side->spilled.emplace(PlacesOf(side->columns, op.build_keys), 0, workspace);
  int64_t sequence = 0;
  request.read([&](const Batch& batch) {
    side->spilled->Add(WithSequence(batch, sequence));
    return true;
  });
  side->spilled->Flush();
  return side;
}

std::optional<std::pair<int64_t, int64_t>> KeySpanOf(const BuildSide& build) {
  return build.table ? build.table->keys().IntegerSpan() : std::nullopt;
}

std::unique_ptr<Operator> MakeJoin(const JoinOp& op, std::shared_ptr<const BuildSide> build,
                                   const OperatorContext& context) {
  if (build->table) return std::make_unique<MemoryJoin>(op, std::move(build), context);
  return std::make_unique<SpillingJoin>(op, std::move(build), context);
}

}  // namespace sluice::exec
