#include "worker/operators/sorter.h"

#include <algorithm>
#include <utility>

namespace sluice::exec {
namespace {

constexpr size_t kBlockBytes = 128 << 10;
constexpr size_t kMostRunsInMerge = 64;

}  // namespace

// Merges many rows at a time. It holds one block of each run; the rows up to the earliest of their ends can all leave,
// and are put in order by the same radix sort that made the runs.
class Sorter::Merger {
 public:
  Merger(std::span<const Run> runs, const SpillFile& file, const Ordering& ordering)
      : file_(file), ordering_(ordering) {
    for (const Run& run : runs) heads_.push_back({.blocks = run});
  }

  std::optional<Batch> Next() {
    std::erase_if(heads_, [](const Head& head) { return head.taken == head.block.rows && head.blocks.empty(); });
    if (heads_.empty()) return std::nullopt;
    const Head* earliest = &heads_[0];
    for (Head& head : heads_) {
      if (head.taken == head.block.rows) LoadBlock(head);
      if (!Precedes(*earliest, earliest->block.rows - 1, head)) earliest = &head;
    }
    for (Head& head : heads_) {
      const Rows left = AllRows(head.block.rows).subspan(head.taken);
      const auto end =
          std::partition_point(left.begin(), left.end(), [&](uint32_t row) { return Precedes(head, row, *earliest); });
      merged_.Append(head.block, {left.begin(), end});
      head.taken += static_cast<size_t>(end - left.begin());
    }
    const Batch batch = merged_.Finish();
    return batch.Take(SortedRows(batch, ordering_));
  }

 private:
  struct Head {
    std::span<const Extent> blocks;
    Batch block;
    Batch keys;
    size_t taken = 0;
  };

  void LoadBlock(Head& head) const {
    head.block = file_.Read(head.blocks.front());
    head.blocks = head.blocks.subspan(1);
    head.keys = Project(head.block, ordering_.places);
    head.taken = 0;
  }

  // Whether a row comes no later than the last of `other`'s block. Ties go to the earlier run.
  bool Precedes(const Head& head, size_t row, const Head& other) const {
    const int order =
        CompareRows(head.keys.columns, row, other.keys.columns, other.block.rows - 1, ordering_.directions);
    return order != 0 ? order < 0 : &head <= &other;
  }

  const SpillFile& file_;
  const Ordering& ordering_;
  std::vector<Head> heads_;
  BatchBuilder merged_;
};

Sorter::Sorter(Ordering ordering, Workspace& workspace, size_t wanted_rows)
    : ordering_(std::move(ordering)), workspace_(workspace), wanted_rows_(wanted_rows), allowance_(workspace) {}

Sorter::~Sorter() = default;

void Sorter::Add(const Batch& batch) {
  if (last_wanted_prefix_) {
    std::vector<uint64_t> prefixes;
    OrderPrefixes(batch.columns[ordering_.places[0]], ordering_.directions[0], prefixes);
    buffer_.Append(batch, RowsWhere(batch.rows, [&](uint32_t row) { return prefixes[row] <= *last_wanted_prefix_; }));
  } else {
    buffer_.Append(batch);
  }
  if (buffer_.rows() / 2 > std::max(wanted_rows_, kBatchRows) && wanted_rows_ > 0) KeepWanted();
  const size_t bytes = buffer_.bytes() + buffer_.rows() * kSortBytesPerRow;
  if (!allowance_.TryHold(bytes)) SpillRun();
}

void Sorter::SortBuffer() {
  sorted_ = buffer_.Finish();
  sorted_rows_ = sorted_.rows == 0 ? std::vector<uint32_t>() : SortedRows(sorted_, ordering_);
  sorted_rows_.resize(std::min(sorted_rows_.size(), wanted_rows_));
  taken_ = 0;
}

std::optional<Batch> Sorter::NextSorted(size_t rows) {
  rows = std::min(rows, sorted_rows_.size() - taken_);
  if (rows > 0) return sorted_.Take(Rows(sorted_rows_).subspan(std::exchange(taken_, taken_ + rows), rows));
  sorted_ = {};
  sorted_rows_ = std::vector<uint32_t>();
  taken_ = 0;
  allowance_.Hold(0);
  return std::nullopt;
}

void Sorter::KeepWanted() {
  SortBuffer();
  buffer_.Append(sorted_, sorted_rows_);
  std::vector<uint64_t> prefixes;
  OrderPrefixes(sorted_.columns[ordering_.places[0]].Slice(sorted_rows_.back(), 1), ordering_.directions[0], prefixes);
  last_wanted_prefix_ = prefixes[0];
  sorted_ = {};
}

void Sorter::SpillRun() {
  if (buffer_.rows() == 0) return;
  block_rows_ = std::clamp<size_t>(kBlockBytes * buffer_.rows() / buffer_.bytes(), 1, kBatchRows);
  SortBuffer();
  Run& run = runs_.emplace_back();
  while (const auto block = NextSorted(block_rows_)) run.push_back(file_.Write(*block, workspace_));
}

void Sorter::StartMerging() {
  SpillRun();
  allowance_.Hold(std::min(runs_.size(), kMostRunsInMerge) * kBlockBytes * 3);
  while (runs_.size() > kMostRunsInMerge) {
    std::vector<Run> longer;
    for (size_t first = 0; first < runs_.size(); first += kMostRunsInMerge) {
      Merger merger({&runs_[first], std::min(kMostRunsInMerge, runs_.size() - first)}, file_, ordering_);
      Run& run = longer.emplace_back();
      while (const auto batch = merger.Next()) {
        for (size_t row = 0; row < batch->rows; row += block_rows_) {
          run.push_back(file_.Write(batch->Slice(row, std::min(block_rows_, batch->rows - row)), workspace_));
        }
      }
    }
    runs_ = std::move(longer);
  }
  merger_ = std::make_unique<Merger>(runs_, file_, ordering_);
}

std::optional<Batch> Sorter::Next() {
  workspace_.Tick();
  if (!std::exchange(reading_, true)) runs_.empty() ? SortBuffer() : StartMerging();
  return merger_ ? merger_->Next() : NextSorted(kBatchRows);
}

}  // namespace sluice::exec
