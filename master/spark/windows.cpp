#include "master/spark/windows.h"

#include "master/spark/expressions.h"
#include "master/spark/spelling.h"

namespace sluice::spark {
namespace {

using enum FrameBound::Kind;

int CountOf(const Value& value, const std::string& what) {
  if (value.is_null || !value.type.is_integer() || value.integer < 0 || value.integer > INT32_MAX) Refuse(what);
  return static_cast<int>(value.integer);
}

int CountArgument(const AggregateCall& call, size_t place, const Constants& constants) {
  if (place >= call.arguments.size()) return 1;
  const auto found = constants.find(call.arguments[place]);
  return CountOf(found == constants.end() ? Value() : found->second, call.function + " with such a count");
}

std::string BoundOf(const FrameBound& bound, bool by_rows) {
  if (bound.kind == kCurrent) return "CURRENT ROW";
  if (bound.kind == kUnboundedPreceding) return "UNBOUNDED PRECEDING";
  if (bound.kind == kUnboundedFollowing) return "UNBOUNDED FOLLOWING";
  if (!by_rows) Refuse("a RANGE frame with a distance");
  return Format("{} {}", CountOf(bound.distance, "such a frame"), bound.kind == kPreceding ? "PRECEDING" : "FOLLOWING");
}

}  // namespace

std::string Over(std::span<const ColumnId> partition, const Order& order, const ColumnTable& columns,
                 std::string_view frame) {
  // Spark wants an order, and under a constant all rows tie.
  return Format(" OVER ({}ORDER BY {}{})", partition.empty() ? "" : "PARTITION BY " + KeyList(partition, columns) + " ",
                order.empty() ? "0" : OrderList(order, columns), frame);
}

std::string TranslateWindowCall(const WindowCall& entry, const WindowOp& window, const ColumnTable& columns,
                                const Constants& constants) {
  const AggregateCall& call = entry.call;
  const std::string& function = call.function;
  if (entry.ignore_nulls) Refuse("IGNORE NULLS");
  const auto over_peers = [&](std::string_view frame) { return Over(window.partition, window.order, columns, frame); };
  const auto over_rows = [&](std::string_view frame) {
    return Over(window.partition, Then(window.order, window.ties), columns, frame);
  };
  const auto argument = [&](size_t place) {
    return place < call.arguments.size() ? ColumnName(columns[call.arguments[place]]) : "NULL";
  };
  if (function == "rank" || function == "dense_rank" || function == "percent_rank" || function == "cume_dist") {
    return Cast(Format("{}(){}", function, over_peers({})), call.result.type);
  }
  if (function == "row_number") return Cast("row_number()" + over_rows({}), call.result.type);
  if (function == "ntile") {
    return Cast(Format("ntile({}){}", CountArgument(call, 0, constants), over_rows({})), call.result.type);
  }
  if (function == "lag" || function == "lead") {
    return Format("{}({}, {}, {}){}", function, argument(0), CountArgument(call, 1, constants), argument(2),
                  over_rows({}));
  }
  const std::string frame = Format(" {} BETWEEN {} AND {}", entry.by_rows ? "ROWS" : "RANGE",
                                   BoundOf(entry.from, entry.by_rows), BoundOf(entry.to, entry.by_rows));
  if (function != "first_value" && function != "last_value") {
    return TranslateAggregate(call, columns, entry.by_rows ? over_rows(frame) : over_peers(frame));
  }
  // Breaking ties moves the ends of a RANGE frame, unless they are the partition's.
  const bool fixed =
      function == "first_value" ? entry.from.kind == kUnboundedPreceding : entry.to.kind == kUnboundedFollowing;
  if (!entry.by_rows && !fixed) Refuse(function + " in this RANGE frame");
  return Format("{}({}){}", function, argument(0), over_rows(frame));
}

}  // namespace sluice::spark
