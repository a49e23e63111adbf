#include "worker/operators/prober.h"

#include <algorithm>

namespace sluice::exec {

Prober::Prober(const JoinOp& op, const JoinTable& table, const Layout& payload, const OperatorContext& context)
    : op_(op),
      table_(table),
      context_(context),
      keys_(PlacesOf(context.input, op.probe_keys)),
      output_origins_(OriginsOf(context.output, payload)),
      build_matched_(KeepsUnmatchedBuild(op.kind) ? table.rows() + 1 : 0) {
  if (!op.residual) return;
  Layout read;
  for (const ColumnId id : ColumnsOf(*op.residual)) {
    const Layout& side = HasColumn(context.input, id) ? context.input : payload;
    read.push_back(side[IndexOf(side, id)]);
  }
  residual_origins_ = OriginsOf(read, payload);
  residual_.emplace(op.residual, read);
}

std::vector<Prober::Origin> Prober::OriginsOf(const Layout& layout, const Layout& payload) const {
  std::vector<Origin> origins;
  for (const ColumnRef& column : layout) {
    if (HasColumn(context_.input, column.id)) {
      origins.push_back({Origin::Side::kProbe, IndexOf(context_.input, column.id)});
    } else if (column.id == op_.mark.id) {
      origins.push_back({Origin::Side::kMark, 0});
    } else {
      origins.push_back({Origin::Side::kBuild, IndexOf(payload, column.id)});
    }
  }
  return origins;
}

Batch Prober::Assemble(const std::vector<Origin>& origins, const Batch& batch, std::optional<Rows> probe_rows,
                       Rows build_rows, const Column& mark) const {
  const bool padded =
      KeepsUnmatchedProbe(op_.kind) && std::count(build_rows.begin(), build_rows.end(), table_.rows()) > 0;
  Batch joined{.rows = probe_rows ? probe_rows->size() : batch.rows};
  joined.columns.reserve(origins.size());
  for (const Origin& origin : origins) {
    if (origin.side == Origin::Side::kBuild) {
      joined.columns.push_back(table_.Gather(origin.place, build_rows, padded));
    } else {
      const Column& column = origin.side == Origin::Side::kMark ? mark : batch.columns[origin.place];
      joined.columns.push_back(probe_rows ? column.Take(*probe_rows) : column);
    }
  }
  return joined;
}

void Prober::Probe(const Batch& batch) {
  if (EmitsPairs(op_.kind) && table_.unique() && !residual_) return EmitSingleMatches(batch);
  std::vector<Fate> fates(batch.rows);
  ProbePart(batch, fates.data(), true);
}

void Prober::EmitSingleMatches(const Batch& batch) {
  table_.Find(Project(batch, keys_), ids_);
  if (KeepsUnmatchedProbe(op_.kind)) {
    const uint32_t none = table_.rows();
    for (uint32_t& id : ids_) id = std::min(id, none);
  } else if (std::count(ids_.begin(), ids_.end(), KeyTable::kAbsent) > 0) {
    const std::vector<uint32_t> rows =
        RowsWhere(batch.rows, [&](uint32_t row) { return ids_[row] != KeyTable::kAbsent; });
    for (size_t i = 0; i < rows.size(); ++i) ids_[i] = ids_[rows[i]];
    return EmitPairs(batch, rows, Rows(ids_).first(rows.size()));
  }
  EmitPairs(batch, std::nullopt, ids_);
}

void Prober::ProbePart(const Batch& batch, Fate* fates, bool last_table) {
  table_.Find(Project(batch, keys_), ids_);
  if (EmitsPairs(op_.kind) || residual_) {
    JoinPairs(batch, fates, last_table && KeepsUnmatchedProbe(op_.kind));
  } else {
    for (size_t row = 0; row < batch.rows; ++row)
      fates[row] = ids_[row] != KeyTable::kAbsent ? Fate::kMatched : fates[row];
  }
  if (last_table && !EmitsPairs(op_.kind)) EmitVerdicts(batch, fates);
}

void Prober::JoinPairs(const Batch& batch, Fate* fates, bool pad) {
  const bool wants_all = EmitsPairs(op_.kind);
  for (uint32_t row = 0; row < batch.rows; ++row) {
    Rows matches;
    if (ids_[row] != KeyTable::kAbsent) matches = table_.unique() ? Rows(&ids_[row], 1) : table_.RowsOf(ids_[row]);
    for (const uint32_t match : matches) {
      if (!wants_all && fates[row] != Fate::kUnmatched) break;
      probe_rows_.push_back(row);
      build_rows_.push_back(match);
      if (probe_rows_.size() < kBatchRows) continue;
      FlushPairs(batch, fates);
      if (!context_.downstream.wants_rows()) return;
    }
    if (pad) {
      probe_rows_.push_back(row);
      build_rows_.push_back(table_.rows());
    }
  }
  FlushPairs(batch, fates);
}

// Gives a flag for each candidate pair. A probe row for which the condition cannot be computed is bad.
std::vector<uint8_t> Prober::TestResidual(const Batch& batch, Fate* fates) {
  const std::vector<uint32_t> pairs =
      RowsWhere(build_rows_.size(), [&](uint32_t i) { return build_rows_[i] != table_.rows(); });
  std::vector<uint8_t> holds(build_rows_.size());
  if (pairs.empty()) return holds;
  std::vector<uint32_t> probe_rows(pairs.size());
  std::vector<uint32_t> build_rows(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    probe_rows[i] = probe_rows_[pairs[i]];
    build_rows[i] = build_rows_[pairs[i]];
  }
  std::vector<uint32_t> selected;
  RowErrors pair_errors;
  residual_->Select(Assemble(residual_origins_, batch, probe_rows, build_rows), selected, pair_errors);
  for (const uint32_t i : selected) holds[pairs[i]] = 1;

  // An error takes effect at its own pair, so that the result does not depend on how the pairs are batched.
  std::stable_sort(pair_errors.begin(), pair_errors.end(),
                   [](const RowError& left, const RowError& right) { return left.row < right.row; });
  RowErrors errors;
  auto error = pair_errors.begin();
  for (uint32_t i = 0; i < pairs.size(); ++i) {
    Fate& fate = fates[probe_rows[i]];
    const bool settled = fate == Fate::kBad || (fate == Fate::kMatched && !EmitsPairs(op_.kind));
    while (error != pair_errors.end() && error->row < i) ++error;
    if (settled) {
      holds[pairs[i]] = 0;
    } else if (error != pair_errors.end() && error->row == i) {
      errors.push_back({probe_rows[i], error->reason});
      fate = Fate::kBad;
    } else if (holds[pairs[i]] != 0) {
      fate = Fate::kMatched;
    }
  }
  if (!errors.empty()) context_.downstream.Report(batch, context_.input, errors, "", OnFail::kReject);
  return holds;
}

void Prober::FlushPairs(const Batch& batch, Fate* fates) {
  context_.workspace.Tick();
  const uint32_t none = table_.rows();
  std::vector<uint8_t> holds;
  if (residual_) holds = TestResidual(batch, fates);
  size_t kept = 0;
  for (size_t i = 0; i < probe_rows_.size(); ++i) {
    const uint32_t row = probe_rows_[i];
    const uint32_t match = build_rows_[i];
    if (match != none && !residual_) fates[row] = Fate::kMatched;
    probe_rows_[kept] = row;
    build_rows_[kept] = match;
    kept += (match == none ? fates[row] == Fate::kUnmatched : !residual_ || holds[i] != 0) ? 1 : 0;
  }
  if (EmitsPairs(op_.kind)) EmitPairs(batch, Rows(probe_rows_).first(kept), Rows(build_rows_).first(kept));
  probe_rows_.clear();
  build_rows_.clear();
}

void Prober::EmitPairs(const Batch& batch, std::optional<Rows> probe_rows, Rows build_rows) {
  if (!build_matched_.empty()) {
    for (const uint32_t row : build_rows) build_matched_[row] = 1;
  }
  context_.downstream.Emit(Assemble(output_origins_, batch, probe_rows, build_rows));
}

void Prober::EmitVerdicts(const Batch& batch, const Fate* fates) {
  const bool marks = op_.kind == JoinKind::kMark;
  const Fate wanted = op_.kind == JoinKind::kSemi ? Fate::kMatched : Fate::kUnmatched;
  const std::vector<uint32_t> rows =
      RowsWhere(batch.rows, [&](uint32_t row) { return marks ? fates[row] != Fate::kBad : fates[row] == wanted; });
  Column mark;
  if (marks) {
    mark = Column::Allocate(TypeKind::kBool, batch.rows);
    for (size_t row = 0; row < batch.rows; ++row) mark.data<uint8_t>()[row] = fates[row] == Fate::kMatched ? 1 : 0;
  }
  const std::optional<Rows> taken = rows.size() < batch.rows ? std::optional<Rows>(rows) : std::nullopt;
  context_.downstream.Emit(Assemble(output_origins_, batch, taken, {}, mark));
}

void Prober::EmitUnmatchedBuild() {
  if (build_matched_.empty()) return;
  const std::vector<uint32_t> rows = RowsWhere(table_.rows(), [&](uint32_t row) { return build_matched_[row] == 0; });
  for (size_t first = 0; first < rows.size(); first += kBatchRows) {
    Batch nulls{.rows = std::min(kBatchRows, rows.size() - first)};
    for (const ColumnRef& column : context_.input) nulls.columns.push_back(Column::Nulls(column.type, nulls.rows));
    context_.downstream.Emit(Assemble(output_origins_, nulls, std::nullopt, Rows(rows).subspan(first, nulls.rows)));
  }
}

}  // namespace sluice::exec
