// The aggregate functions, each over many groups at once.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/plan/plan.h"
#include "worker/operators/order.h"
#include "worker/operators/workspace.h"

namespace sluice::exec {

// Groups are numbered from 0. All adding comes before any emitting.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  // Makes room for this many groups in all.
  virtual void Resize(size_t groups) = 0;
  // `groups` has an entry for each row.
  virtual void Add(const Batch& inputs, Rows groups) = 0;
  // Appends the columns of `count` groups to `output`. Each call starts where the last one ended.
  virtual void Emit(size_t first, size_t count, std::vector<Column>& output, RowErrors& errors) = 0;
  // The memory that it cannot spill by itself.
  virtual size_t bytes() const = 0;
};

using AccumulatorPtr = std::unique_ptr<Accumulator>;

// The columns that a call reads outside kFinal: its arguments, its order's, and then its filter.
std::vector<ColumnId> AccumulatorInputs(const AggregateCall& call);

// For min, max, bool_and and bool_or, whether the call wants the largest value; for others, nothing.
std::optional<bool> SeeksMaximum(const AggregateCall& call);

// `inputs` are the types of AccumulatorInputs(call) or, in kFinal, of its PartialLayout.
AccumulatorPtr MakeAccumulator(const AggregateCall& call, Phase phase, const std::vector<Type>& inputs,
                               Workspace& workspace);

// The kinds that MakeAccumulator chooses from.

// count, count_if, sum, avg and the variances; null for any other function.
AccumulatorPtr MakeFold(const AggregateCall& call, Phase phase, const std::vector<Type>& inputs);

// min or max; null unless the type is stored as an integer of up to 64 bits.
AccumulatorPtr MakeExtreme(const Type& type, bool maximum);

// Keeps the row of each group that comes first.
struct PickSpec {
  std::vector<Type> types;
  Ordering ordering;
  bool last_of_ties = false;
  size_t emitted = 0;       // How many of the leading inputs it emits.
  bool emits_seen = false;  // Then also a bool that is NULL for a group without rows.
};
AccumulatorPtr MakePick(PickSpec spec);

// list, string_agg and the quantiles, which see the first input of each group's rows in the order of `ordering`.
AccumulatorPtr MakeSorted(const AggregateCall& call, Ordering ordering, Workspace& workspace);

}  // namespace sluice::exec
