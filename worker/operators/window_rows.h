// The sorted rows that a window works on, by their number from 0.
#pragma once

#include <deque>
#include <vector>

#include "common/base/range.h"
#include "worker/operators/sorter.h"

namespace sluice::exec {

// Where a row stands.
struct Standing {
  int64_t row = 0;
  Range partition;
  Range peers;  // The rows that tie with it by the window's order.
};

// Holds the pages of the partitions being worked on; those of a partition that does not fit in memory go to disk.
class WindowRows {
 public:
  // Keeps one page at hand, so that reading nearby rows is cheap.
  class Cursor {
   public:
    explicit Cursor(const WindowRows& rows) : rows_(rows) {}

    // Moves to a row of the current partitions, and returns its number within page().
    uint32_t Seek(int64_t row) {
      if (!holds(row)) Load(row);
      return static_cast<uint32_t>(row - first_);
    }
    bool holds(int64_t row) const { return static_cast<uint64_t>(row - first_) < page_.rows; }
    const Batch& page() const { return page_; }
    const Column& column(size_t place) const { return page_.columns[place]; }

   private:
    void Load(int64_t row);

    const WindowRows& rows_;
    Batch page_;
    int64_t first_ = 0;
  };

  // The sorter gives the rows by `partition` and then by `order`.
  WindowRows(Sorter& sorter, Places partition, Places order, Workspace& workspace);

  // Replaces `standings` with those of the next page's rows, and makes their partitions the current ones.
  // Returns false at the end.
  bool NextPage(std::vector<Standing>& standings);

 private:
  // What a row is the first of.
  enum Start : uint8_t { kNothing, kPeers, kPartition };

  struct Page {
    Range rows;
    Batch batch;
    size_t bytes = 0;
    std::optional<Extent> extent;  // In place of the batch.
  };

  bool FetchPage();
  void MarkStarts(const Batch& batch, const Places& places, Start start, std::span<uint8_t> starts) const;
  // The first row after `row` that starts at least that much, or else the end of all rows.
  int64_t NextStart(int64_t row, Start start);
  void DropBefore(int64_t row);
  const Page& PageOf(int64_t row) const;

  Sorter& sorter_;
  Places partition_;
  Places order_;
  Workspace& workspace_;
  Allowance allowance_;
  SpillFile file_;
  std::deque<Page> pages_;
  size_t held_bytes_ = 0;
  Batch last_fetched_;
  std::vector<uint8_t> starts_;  // A Start for each row from starts_first_ on.
  int64_t starts_first_ = 0;
  Standing next_;
};

}  // namespace sluice::exec
