// Finds the rows that a window call sees from each row.
#pragma once

#include <vector>

#include "common/plan/plan.h"
#include "worker/operators/window_rows.h"

namespace sluice::exec {

class FrameFinder {
 public:
  // `order` is the window's. A RANGE with a distance needs exactly one key.
  FrameFinder(const WindowCall& call, const Ordering& order, const WindowRows& rows);

  // For one page after another. A frame lies within its partition, and does not end before it begins.
  const std::vector<Range>& Find(std::span<const Standing> standings);

 private:
  // One end of the frames.
  struct Edge {
    const FrameBound& bound;
    bool is_end;
    WindowRows::Cursor cursor;
    int64_t row = 0;  // Where it stood for the row before.
  };

  int64_t Locate(Edge& edge, const Standing& standing);
  int64_t LocateByValue(Edge& edge, const Standing& standing);

  bool by_rows_;
  const Ordering& order_;
  WindowRows::Cursor current_;
  Edge begin_;
  Edge end_;
  std::vector<Range> frames_;
};

}  // namespace sluice::exec
