// What an activity lowers itself through. The planner behind it chooses stages, exchanges and the columns to carry.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/activity/columns.h"
#include "common/connector/source.h"
#include "common/connector/target.h"
#include "common/plan/plan.h"

namespace sluice {

// Names rows on their way through a plan. It may be used any number of times.
enum class Stream : uint32_t {};

struct ReadSpec {
  std::shared_ptr<const Source> source;
  std::vector<ColumnId> fields;  // One for each of the source's.
  ColumnId position = 0;
};

struct WriteSpec {
  std::shared_ptr<const Target> target;
  std::vector<ColumnId> columns;  // One for each of the target's.
  Order order;                    // That the rows must be in; empty for any.
  bool sorted = false;            // Whether that order comes from a sort, so that reaching it takes one.
};

struct JoinSpec {
  JoinKind kind = JoinKind::kInner;
  std::vector<ColumnId> left_keys;  // Of the same types as the right keys. None means every pair.
  std::vector<ColumnId> right_keys;
  bool nulls_match = false;
  ExprPtr residual;        // A further condition on a pair, or null.
  ColumnSet left_reads;    // The residual's columns that come from the left.
  ColumnId mark = 0;       // For kMark.
  std::string right_name;  // For messages.
};

// One input of a union.
struct Branch {
  Stream stream{};
  ComputeOp columns;  // The union's columns, from the input's.
  Order order;        // The input's own.
};

class Lowering {
 public:
  virtual ~Lowering() = default;

  virtual const ColumnTable& columns() const = 0;

  virtual Stream Read(const ReadSpec& read) = 0;
  virtual void Write(Stream input, const WriteSpec& write) = 0;

  virtual Stream Select(Stream input, SelectOp select) = 0;
  virtual Stream Compute(Stream input, ComputeOp compute) = 0;
  virtual Stream Unnest(Stream input, UnnestOp unnest) = 0;
  // Gives columns other ids, and drops the rest.
  virtual Stream Rename(Stream input, const ColumnMap& map) = 0;

  virtual Stream Aggregate(Stream input, std::vector<ColumnId> keys, std::vector<AggregateCall> calls) = 0;
  virtual Stream FirstRow(Stream input, std::vector<ColumnId> keys, const Order& order) = 0;
  virtual Stream Limit(Stream input, const Order& order, int64_t offset, int64_t limit) = 0;
  virtual Stream Window(Stream input, WindowOp window) = 0;

  virtual Stream JoinWith(Stream left, Stream right, const JoinSpec& join) = 0;
  // `order` is that of the first branch's rows in their order, and then the second's.
  virtual Stream Concatenate(Branch first, Branch second, const Order& order) = 0;
};

}  // namespace sluice
