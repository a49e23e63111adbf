#include "common/activity/activity.h"

#include <algorithm>
#include <cmath>

#include "common/base/codec.h"

namespace sluice {
namespace {

constexpr double kGuessedDates = 3000;
constexpr double kGuessedRowsPerValue = 4;
constexpr double kComparisonCost = 3;
constexpr double kExchangeRowCost = 4;
constexpr double kExchangeByteCost = 0.3;

double GuessDistinct(const Type& type, double rows) {
  if (type.is(TypeKind::kBool)) return 2;
  return type.is(TypeKind::kDate) ? kGuessedDates : rows / kGuessedRowsPerValue;
}

}  // namespace

double EstimateInput::Groups(std::span<const ColumnId> keys, size_t input) const {
  double groups = 1;
  for (const ColumnId key : keys) {
    const double known = distinct ? distinct(key) : 0;
    groups *= std::max(1.0, known > 0 ? known : GuessDistinct(columns[key].type, rows.at(input)));
    groups = std::min(groups, std::max(1.0, rows.at(input)));
  }
  return groups;
}

bool Activity::SameOperation(const Activity& other) const {
  return kind_ == other.kind_ && reads_ == other.reads_ && Signature() == other.Signature();
}

void Activity::Evaluates(const Expr& expr) {
  const ExprTraits traits = TraitsOf(expr);
  reads_[0] = Union(reads_[0], ColumnsOf(expr));
  traits_.can_fail |= traits.can_fail;
  traits_.deterministic &= traits.deterministic;
}

std::string SignatureOf(const ExprPtr& expr) {
  if (expr == nullptr) return "-";
  if (expr->kind == Expr::Kind::kColumn) return Format("#{};", expr->column);
  std::string signature = expr->name + ":" + expr->type.ToString() + SignatureOf(expr->literal) + "(";
  for (const ExprPtr& argument : expr->arguments) signature += SignatureOf(argument);
  return signature + ")";
}

std::string SignatureOf(std::span<const ColumnId> ids) { return SignatureOf(Ascending(ids)); }

std::string SignatureOf(std::span<const SortKey> keys) { return Encode(Order(keys.begin(), keys.end())); }

std::string SignatureOf(const Value& value) { return value.is_null ? "-" : "=" + Encode(value); }

std::string SignatureOf(const AggregateCall& call) {
  AggregateCall unnamed = call;
  unnamed.result = {};
  return Encode(unnamed);
}

std::string DescribeCall(const AggregateCall& call, const ColumnTable& columns) {
  const bool counts_rows = call.function == "count" && call.arguments.empty();
  return Format("{}({}{})", call.function, call.distinct ? "distinct " : "",
                counts_rows ? "*" : columns.Names(call.arguments));
}

double SortCost(double rows) { return rows * kComparisonCost * std::log2(rows + 2); }

double ExchangeCost(double rows, const ColumnTable& columns, const ColumnSet& carried) {
  return rows * (kExchangeRowCost + kExchangeByteCost * columns.RowBytes(carried));
}

}  // namespace sluice
