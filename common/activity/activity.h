// One operation of the logical model. Immutable, so the states of a search share their activities.
//
// Order is a matter of columns: an activity that depends on order reads the hidden columns that define it. A rewrite
// that keeps every activity's columns in reach therefore cannot change which row is first.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/activity/columns.h"
#include "common/activity/lowering.h"

namespace sluice {

// How a binary activity treats the rows of one input.
struct InputTraits {
  bool takes_filter = false;  // A filter on this input's columns means the same before the activity as after it.
  bool takes_map = false;     // So does a map, but see `drops_rows` and `padded`.
  bool drops_rows = false;    // Some rows go no further, so work that can fail must not move onto this input.
  bool repeats_rows = false;  // Work that is not deterministic must not cross.
  bool padded = false;        // NULLs may stand in for its columns: only a null_in_null_out map may cross.
  bool checked = false;       // Its rows are checked (for repeated keys), so none may be dropped before it.
};

// What a rewrite may assume. Transitions consult these, and never the kind.
struct Traits {
  bool row_wise = false;  // Treats each row by itself. Otherwise it treats rows of equal `keys` together.
  ColumnSet keys;         // A filter on these alone may cross it, unless there are none.
  bool drops_rows = false;
  bool repeats_rows = false;
  bool deterministic = true;
  bool can_fail = false;  // A row can go bad in it. It must not move before an activity that drops rows.
  bool rejects = false;   // A check that rejects or fails rows: it must see exactly the rows that it sees as written.
  bool writes = false;
  bool depends_on_order = false;
  bool injective = false;  // A map of one column, under which different values stay different.
  bool null_in_null_out = false;

  // Its inputs hold the same columns under their own ids (see links), and what moves onto one must move onto both.
  // Its `keys` are then the columns that order the inputs.
  bool parallel_inputs = false;
  std::array<InputTraits, 2> inputs;

  bool is_filter() const { return row_wise && drops_rows && !repeats_rows; }
  bool is_map() const { return row_wise && !drops_rows && !repeats_rows; }
};

// Columns that stand for one another. In a union `output` takes its values from `inputs`, and is NULL where one is 0.
// In a join `inputs` are a pair of equal keys, and `output` is 0.
struct ColumnLink {
  ColumnId output = 0;
  std::array<ColumnId, 2> inputs{};
};

struct EstimateInput {
  std::array<double, 2> rows{};
  const ColumnTable& columns;
  const ColumnSet& wanted;                          // Of its output.
  const std::function<double(ColumnId)>& distinct;  // A column's count of values; 0 where unknown. May be empty.
  std::optional<double> rows_out;                   // Where they are known already.

  // The count of different keys among the rows of an input, guessed where unknown.
  double Groups(std::span<const ColumnId> keys, size_t input = 0) const;
};

struct Estimate {
  double rows = 0;
  double cost = 0;  // About nanoseconds, for all rows.
};

class Activity;
using ActivityPtr = std::shared_ptr<const Activity>;

class Activity {
 public:
  virtual ~Activity() = default;

  // "read", "filter", "map", ...: for display.
  std::string_view kind() const { return kind_; }
  size_t arity() const { return arity_; }
  // The columns that an input must hold.
  const ColumnSet& reads(size_t input = 0) const { return reads_.at(input); }
  const ColumnSet& makes() const { return makes_; }
  const Traits& traits() const { return traits_; }

  // Whether an input's column is in its output too.
  virtual bool Passes(size_t /*input*/, ColumnId /*column*/) const { return true; }
  // The part of reads(input) that it takes to give just the `wanted` columns.
  virtual ColumnSet ReadsFor(size_t input, const ColumnSet& /*wanted*/) const { return reads(input); }

  // A filter's condition or a map's value; otherwise null.
  virtual ExprPtr expression() const { return nullptr; }
  virtual std::span<const ColumnLink> links() const { return {}; }
  // Only with parallel_inputs: the same activity, carrying other columns. The links of order columns must stay.
  virtual ActivityPtr WithLinks(std::vector<ColumnLink> /*links*/) const { return nullptr; }

  virtual Estimate Estimated(const EstimateInput& input) const = 0;
  // A copy that reads and makes other columns.
  virtual ActivityPtr Remapped(const ColumnMap& map) const = 0;
  // Bytes that tell what it does to which columns, apart from the ids of those that it makes.
  virtual std::string Signature() const = 0;
  // If so, the columns that they make from the same rows are equal, in the order of makes().
  bool SameOperation(const Activity& other) const;
  // "x > 0", to follow the step's name.
  virtual std::string Describe(const ColumnTable& columns) const = 0;
  virtual Stream Lower(Lowering& plan, std::span<const Stream> inputs) const = 0;

 protected:
  Activity(std::string_view kind, size_t arity) : kind_(kind), arity_(arity) {}

  // Takes over what an expression reads, and how it behaves.
  void Evaluates(const Expr& expr);

  // Set by constructors alone.
  std::array<ColumnSet, 2> reads_;
  ColumnSet makes_;
  Traits traits_;

 private:
  std::string_view kind_;
  size_t arity_;
};

// Parts of signatures. Names of columns play no part in them.
std::string SignatureOf(const ExprPtr& expr);
std::string SignatureOf(std::span<const ColumnId> ids);
std::string SignatureOf(std::span<const SortKey> keys);
std::string SignatureOf(const Value& value);
std::string SignatureOf(const AggregateCall& call);

// "sum(net)"
std::string DescribeCall(const AggregateCall& call, const ColumnTable& columns);

// About the nanoseconds that it takes to sort rows, and to send them to another stage.
double SortCost(double rows);
double ExchangeCost(double rows, const ColumnTable& columns, const ColumnSet& carried);

}  // namespace sluice
