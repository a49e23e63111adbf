// A source that plans its own scan, once it knows what the plan wants of it.
#pragma once

#include <memory>
#include <vector>

#include "common/connector/source.h"

namespace sluice {

// An aggregation over the columns of a scan, of just the rows that meet its filters.
struct ScanAggregate {
  std::vector<ColumnId> keys;
  std::vector<AggregateCall> calls;
};

class NarrowingSource {
 public:
  struct Narrowed {
    // For this request alone. It has the same Describe() and position_limit(), but perhaps other units.
    std::shared_ptr<const Source> source;
    // Whether it gives partial aggregates in place of rows. Its fields are the keys, then each call's PartialLayout().
    bool aggregates = false;
  };

  virtual ~NarrowingSource() = default;
  // `aggregate` is null unless that is all that becomes of the rows. `slots` tasks can run at once.
  virtual Narrowed Narrow(const ScanRequest& request, const ScanAggregate* aggregate, int slots) const = 0;
};

}  // namespace sluice
