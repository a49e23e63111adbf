// The stages of a plan while it is being built, and the flows of rows through them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/activity/columns.h"
#include "common/plan/plan.h"

namespace sluice::planner {

using OperationKind = decltype(Operation::op);

// Where some of a flow's rows come out.
struct Tail {
  StageId stage = 0;
  int32_t operation = -1;
};

// What is known of the order in which rows arrive.
struct Arrival {
  Order order;
  bool total = false;           // No two rows tie in it.
  bool across_buckets = false;  // Otherwise it holds only within each bucket.

  // The leading keys of `wanted` that a stable sort of one bucket still needs.
  Order Unsettled(const Order& wanted) const;
  // The same for rows that are brought together from all buckets.
  Order UnsettledOverall(const Order& wanted) const { return across_buckets ? Unsettled(wanted) : wanted; }
};

struct Flow {
  std::vector<Tail> tails;  // Several after a union, in the order of their rows.
  ColumnSet columns;        // All that could be carried. Those that nothing needs are pruned at the end.
  ColumnId position = 0;
  Arrival arrival;
  // Rows that are equal in these columns are in one bucket. If there are none, all rows are.
  std::optional<ColumnSet> partitioned_by;
  bool checked = false;  // A check must see every row that comes here.

  double row_bytes = 0;
  double rows = 0;  // The best estimate, which earlier runs may have corrected.
  // From the sources' sizes alone. What affects the order of rows goes by this, and so is the same in every run.
  double nominal_rows = 0;

  double bytes() const { return rows * row_bytes; }
  double nominal_bytes() const { return nominal_rows * row_bytes; }
  bool GroupsTogether(const std::vector<ColumnId>& keys) const {
    return partitioned_by && Includes(SetOf(keys), *partitioned_by);
  }
};

// Enough to keep each one in a processor's cache.
uint32_t BucketsFor(double bytes);

class StageGraph {
 public:
  Plan plan;
  uint32_t activity = 0;  // Under which new operations count.

  // For each exchange, the columns that its producers have.
  std::vector<ColumnSet> offered;

  Tail AddStage(Stage stage);
  // To each tail.
  void Append(Flow& flow, const OperationKind& op);
  // Ends the flow in an exchange or a target, so that the rows of its tails stay in their order.
  void End(Flow flow, const OperationKind& op, const Layout& output = {});
  ExchangeId Send(const Flow& flow, Exchange exchange);
  // Sends the flow, and goes on in a stage that reads the exchange.
  void Move(Flow& flow, Exchange exchange);
  // Lets the flow's next operations read an exchange. Rows that feed it themselves are kept until it is complete.
  void Await(Flow& flow, ExchangeId exchange);

  // Puts each stage after those that it follows. No flow is valid afterwards.
  void SortStages();

 private:
  // Whether `earlier` is `stage`, or must come before it.
  bool Precedes(StageId earlier, StageId stage) const;
  Tail ReadFrom(ExchangeId exchange, double bytes);
  // Keeps the rows of one tail, and continues them in a new stage.
  Tail Keep(const Flow& flow, Tail tail);

  std::vector<std::vector<StageId>> earlier_stages_;
  std::vector<std::vector<StageId>> producers_;
};

}  // namespace sluice::planner
