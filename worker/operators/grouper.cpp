#include "worker/operators/grouper.h"

#include <algorithm>

#include "worker/operators/sorter.h"

namespace sluice::exec {
namespace {

// A partial table of this many groups still fits the cache. It grows further only if old keys keep coming back.
constexpr size_t kCachedGroups = 16384;
constexpr size_t kLargestPartialBytes = 128 << 20;
// After a table that hardly shrank its rows, this many times as many pass ungrouped before the next try.
constexpr size_t kPassFactor = 16;

// Whether at least one row in 25 belongs to the older half of the groups.
bool OldKeysRecur(Rows ids, size_t groups) {
  const auto old = std::count_if(ids.begin(), ids.end(), [groups](uint32_t id) { return id < groups / 2; });
  return static_cast<size_t>(old) * 25 >= ids.size();
}

// Leaves room for the table's next doubling.
bool TryHold(Allowance& allowance, const GroupTable& table) { return allowance.TryHold(table.bytes() * 2); }

}  // namespace

GroupTable::GroupTable(const GroupingSpec& spec) : spec_(spec) {
  for (const Tally& tally : spec.tallies) accumulators_.push_back(tally.make());
}

void GroupTable::Accumulate(const Batch& batch, size_t groups, Rows ids) {
  for (size_t i = 0; i < accumulators_.size(); ++i) {
    accumulators_[i]->Resize(groups);
    accumulators_[i]->Add(Project(batch, spec_.tallies[i].inputs), ids);
  }
}

Rows GroupTable::Add(const Batch& batch) {
  keys_.Insert(Project(batch, spec_.keys), ids_);
  Accumulate(batch, groups(), ids_);
  return ids_;
}

Batch GroupTable::AddKnown(const Batch& batch) {
  keys_.Find(Project(batch, spec_.keys), ids_);
  const std::vector<uint32_t> known =
      RowsWhere(batch.rows, [&](uint32_t row) { return ids_[row] != KeyTable::kAbsent; });
  const std::vector<uint32_t> others =
      RowsWhere(batch.rows, [&](uint32_t row) { return ids_[row] == KeyTable::kAbsent; });
  std::erase(ids_, KeyTable::kAbsent);
  if (!known.empty()) Accumulate(KeepRows(batch, known), groups(), ids_);
  return KeepRows(batch, others);
}

void GroupTable::EmitUngrouped(const Batch& batch) {
  Accumulate(batch, batch.rows, AllRows(batch.rows));
  EmitGroups(Project(batch, spec_.keys));
}

void GroupTable::Emit() { EmitGroups({spec_.keys.empty() ? 1 : groups(), keys_.keys()}); }

void GroupTable::EmitGroups(const Batch& keys) {
  for (const AccumulatorPtr& accumulator : accumulators_) accumulator->Resize(keys.rows);
  for (size_t first = 0; first < keys.rows; first += kBatchRows) {
    const Batch part = keys.Slice(first, std::min(kBatchRows, keys.rows - first));
    Batch output = part;
    RowErrors failed;
    for (size_t i = 0; i < accumulators_.size(); ++i) {
      RowErrors errors;
      accumulators_[i]->Emit(first, part.rows, output.columns, errors);
      DropReported(errors, failed);
      if (!errors.empty()) spec_.report(part, errors, spec_.tallies[i].name);
    }
    spec_.emit(WithoutErrors(std::move(output), failed));
  }
}

size_t GroupTable::bytes() const {
  size_t total = keys_.bytes();
  for (const AccumulatorPtr& accumulator : accumulators_) total += accumulator->bytes();
  return total;
}

Grouper::Grouper(GroupingSpec spec, Workspace& workspace, uint32_t level)
    : spec_(std::move(spec)),
      workspace_(workspace),
      level_(level),
      allowance_(workspace),
      table_(std::make_unique<GroupTable>(spec_)) {}

void Grouper::Push(const Batch& batch) {
  if (overflow_) {
    const Batch others = table_->AddKnown(batch);
    if (others.rows > 0) overflow_->Add(level_ == 0 ? WithSequence(others, sequence_) : others);
    return;
  }
  table_->Add(batch);
  if (TryHold(allowance_, *table_) || spec_.keys.empty()) return;
  allowance_.Hold(table_->bytes());
  input_columns_ = batch.columns.size();
  overflow_ = std::make_unique<SpilledPartitions>(spec_.keys, level_, workspace_);
}

void Grouper::Finish() {
  if (overflow_) overflow_->Flush();
  table_->Emit();
  table_.reset();
  allowance_.Hold(0);
  if (!overflow_) return;
  if (level_ > 0) return GroupPartitions(spec_);

  // Each spilled group also gives the sequence number of its first row, by which they are put back in order.
  std::optional<Sorter> sorter;
  GroupingSpec numbered = spec_;
  numbered.tallies.push_back({{input_columns_}, [] { return MakeExtreme(TypeKind::kBigint, false); }});
  numbered.emit = [&](const Batch& batch) {
    if (!sorter) sorter.emplace(Ordering{{batch.columns.size() - 1}, {{}}}, workspace_);
    sorter->Add(batch);
  };
  GroupPartitions(numbered);
  while (std::optional<Batch> batch = sorter ? sorter->Next() : std::nullopt) {
    batch->columns.pop_back();
    spec_.emit(*batch);
  }
}

void Grouper::GroupPartitions(const GroupingSpec& spec) {
  for (uint32_t partition = 0; partition < SpilledPartitions::kCount; ++partition) {
    Grouper grouper(spec, workspace_, level_ + 1);
    for (const Extent& extent : overflow_->extents(partition)) {
      workspace_.Tick();
      grouper.Push(overflow_->Read(extent));
    }
    grouper.Finish();
  }
  overflow_.reset();
}

PartialGrouper::PartialGrouper(GroupingSpec spec, Workspace& workspace)
    : spec_(std::move(spec)), allowance_(workspace, std::min(workspace.share_bytes() / 2, kLargestPartialBytes)) {}

void PartialGrouper::Push(const Batch& batch) {
  if (rows_to_pass_ > 0) {
    rows_to_pass_ -= std::min(rows_to_pass_, batch.rows);
    return GroupTable(spec_).EmitUngrouped(batch);
  }
  if (!table_) {
    table_ = std::make_unique<GroupTable>(spec_);
    rows_in_table_ = 0;
    groups_at_next_review_ = kCachedGroups;
  }
  const Rows ids = table_->Add(batch);
  rows_in_table_ += batch.rows;
  if (!TryHold(allowance_, *table_)) return Flush();
  if (table_->groups() < groups_at_next_review_) return;
  if (!OldKeysRecur(ids, table_->groups())) return Flush();
  groups_at_next_review_ = table_->groups() * 2;
}

void PartialGrouper::Flush() {
  if (table_->groups() * 5 > rows_in_table_ * 4) rows_to_pass_ = rows_in_table_ * kPassFactor;
  Finish();
}

void PartialGrouper::Finish() {
  if (table_) table_->Emit();
  table_.reset();
  allowance_.Hold(0);
}

}  // namespace sluice::exec
