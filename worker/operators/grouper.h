// Groups rows by their keys and runs accumulators over the groups, in bounded memory.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "worker/operators/accumulator.h"
#include "worker/operators/key_table.h"
#include "worker/operators/partitioner.h"

namespace sluice::exec {

struct Tally {
  Places inputs;
  std::function<AccumulatorPtr()> make;
  std::string name;  // For bad rows.
};

struct GroupingSpec {
  Places keys;
  std::vector<Tally> tallies;
  // Gets the keys and then each tally's columns, with groups in the order of their first rows.
  std::function<void(const Batch&)> emit;
  // Gets the keys of groups for which a tally has no result. They are left out.
  std::function<void(const Batch& keys, const RowErrors& errors, const std::string& name)> report;
};

// Groups in memory.
class GroupTable {
 public:
  explicit GroupTable(const GroupingSpec& spec);

  // Returns each row's group.
  Rows Add(const Batch& batch);
  // Adds only the rows whose key it has, and returns the others.
  Batch AddKnown(const Batch& batch);
  // Emits each row as a group of its own, without looking at keys. For a new table, which is then used up.
  void EmitUngrouped(const Batch& batch);
  // The table is then used up.
  void Emit();

  size_t groups() const { return keys_.size(); }
  size_t bytes() const;

 private:
  void Accumulate(const Batch& batch, size_t groups, Rows ids);
  void EmitGroups(const Batch& keys);

  const GroupingSpec& spec_;
  KeyTable keys_;
  std::vector<AccumulatorPtr> accumulators_;
  std::vector<uint32_t> ids_;
};

// Emits each key once; without keys, exactly one row. When memory is full the table takes no new keys, and their rows
// go to disk in partitions, which are grouped in turn at the end.
class Grouper {
 public:
  Grouper(GroupingSpec spec, Workspace& workspace, uint32_t level = 0);

  void Push(const Batch& batch);
  void Finish();

 private:
  void GroupPartitions(const GroupingSpec& spec);

  GroupingSpec spec_;
  Workspace& workspace_;
  uint32_t level_;
  Allowance allowance_;
  std::unique_ptr<GroupTable> table_;
  std::unique_ptr<SpilledPartitions> overflow_;
  size_t input_columns_ = 0;
  int64_t sequence_ = 0;
};

// Shrinks its input where that is cheap, and may emit a key many times. It never spills.
class PartialGrouper {
 public:
  PartialGrouper(GroupingSpec spec, Workspace& workspace);

  void Push(const Batch& batch);
  void Finish();

 private:
  void Flush();

  GroupingSpec spec_;
  Allowance allowance_;
  std::unique_ptr<GroupTable> table_;
  size_t rows_in_table_ = 0;
  size_t groups_at_next_review_ = 0;
  size_t rows_to_pass_ = 0;
};

}  // namespace sluice::exec
