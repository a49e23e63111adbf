// The functions that run over a window.
#pragma once

#include <memory>

#include "worker/operators/window_frames.h"

namespace sluice::exec {

// All that it refers to outlives the function.
struct WindowContext {
  const WindowCall& call;
  const Layout& layout;  // Of the pages.
  const Ordering& order;
  const WindowRows& rows;
  Workspace& workspace;
};

class WindowFunction {
 public:
  virtual ~WindowFunction() = default;
  // Gives the results for one page after another.
  virtual Column Evaluate(const Batch& page, std::span<const Standing> standings, RowErrors& errors) = 0;
};

std::unique_ptr<WindowFunction> MakeWindowFunction(const WindowContext& context);
// The part of MakeWindowFunction that handles aggregates.
std::unique_ptr<WindowFunction> MakeWindowAggregate(const WindowContext& context);

// Copies one column's values from rows of the current partitions, a stretch of one page at a time.
class RowCopier {
 public:
  RowCopier(const WindowRows& rows, size_t place, const Type& type) : cursor_(rows), place_(place), results_(type) {}

  // A negative row gives NULL.
  void Copy(int64_t row);
  // For appending other values in between.
  ColumnBuilder& results();

 private:
  WindowRows::Cursor cursor_;
  size_t place_;
  std::vector<uint32_t> pending_;
  ColumnBuilder results_;
};

}  // namespace sluice::exec
