#include "worker/operators/window_rows.h"

#include <algorithm>

namespace sluice::exec {

void WindowRows::Cursor::Load(int64_t row) {
  rows_.workspace_.Tick();
  const Page& page = rows_.PageOf(row);
  page_ = page.extent ? rows_.file_.Read(*page.extent) : page.batch;
  first_ = page.rows.begin;
}

WindowRows::WindowRows(Sorter& sorter, Places partition, Places order, Workspace& workspace)
    : sorter_(sorter),
      partition_(std::move(partition)),
      order_(std::move(order)),
      workspace_(workspace),
      allowance_(workspace, workspace.share_bytes() / 2) {}

const WindowRows::Page& WindowRows::PageOf(int64_t row) const {
  return *std::partition_point(pages_.begin(), pages_.end(), [row](const Page& page) { return page.rows.end <= row; });
}

void WindowRows::MarkStarts(const Batch& batch, const Places& places, Start start, std::span<uint8_t> starts) const {
  const Rows rows = AllRows(batch.rows);
  std::vector<uint8_t> same(batch.rows, 1);
  same[0] = last_fetched_.rows > 0 ? 1 : 0;
  for (const size_t place : places) {
    const Column& column = batch.columns[place];
    same[0] = same[0] != 0 && SameValue(column, 0, last_fetched_.columns[place], last_fetched_.rows - 1) ? 1 : 0;
    ClearUnlessSame(column, rows.subspan(1), column, rows.first(batch.rows - 1), same.data() + 1);
  }
  for (size_t row = 0; row < batch.rows; ++row) starts[row] = same[row] != 0 ? starts[row] : uint8_t{start};
}

bool WindowRows::FetchPage() {
  std::optional<Batch> batch = sorter_.Next();
  if (!batch) return false;
  const int64_t first = starts_first_ + std::ssize(starts_);
  starts_.resize(starts_.size() + batch->rows);
  MarkStarts(*batch, order_, kPeers, std::span(starts_).last(batch->rows));
  MarkStarts(*batch, partition_, kPartition, std::span(starts_).last(batch->rows));

  Page& page = pages_.emplace_back(Page{{first, first + static_cast<int64_t>(batch->rows)}});
  // The texts of a sort in memory stay where they are, and are on its account.
  size_t bytes = 0;
  for (const Column& column : batch->columns) bytes += sorter_.spilled() ? column.bytes() : column.values.size();
  if (allowance_.TryHold(held_bytes_ + bytes + starts_.capacity()) || pages_.size() <= 2) {
    page.batch = *batch;
    page.bytes = bytes;
    held_bytes_ += bytes;
  } else {
    page.extent = file_.Write(*batch, workspace_);
  }
  last_fetched_ = std::move(*batch);
  return true;
}

int64_t WindowRows::NextStart(int64_t row, Start start) {
  auto place = static_cast<size_t>(row + 1 - starts_first_);
  while ((place < starts_.size() || FetchPage()) && starts_[place] < start) ++place;
  return starts_first_ + static_cast<int64_t>(place);
}

void WindowRows::DropBefore(int64_t row) {
  for (; !pages_.empty() && pages_.front().rows.end <= row; pages_.pop_front()) held_bytes_ -= pages_.front().bytes;
  if ((row - starts_first_) * 2 < std::ssize(starts_)) return;
  starts_.erase(starts_.begin(), starts_.begin() + (row - starts_first_));
  starts_first_ = row;
}

bool WindowRows::NextPage(std::vector<Standing>& standings) {
  DropBefore(next_.row == next_.partition.end ? next_.row : next_.partition.begin);
  if (next_.row == starts_first_ + std::ssize(starts_) && !FetchPage()) return false;
  standings.resize(static_cast<size_t>(PageOf(next_.row).rows.size()));
  for (Standing& standing : standings) {
    const int64_t row = next_.row;
    if (row == next_.partition.end) next_.partition = {row, NextStart(row, kPartition)};
    if (row == next_.peers.end) next_.peers = {row, NextStart(row, kPeers)};
    standing = next_;
    ++next_.row;
  }
  return true;
}

}  // namespace sluice::exec
