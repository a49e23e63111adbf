// Expressions and aggregates in Spark SQL, with sluice's meaning and result types. All others are refused.
#pragma once

#include <string>
#include <string_view>

#include "common/activity/columns.h"

namespace sluice::spark {

std::string Translate(const Expr& expr, const ColumnTable& columns);

// `over` is empty, or an OVER clause with a space before it.
std::string TranslateAggregate(const AggregateCall& call, const ColumnTable& columns, std::string_view over = {});

// For GROUP BY, PARTITION BY and ORDER BY. Lists and structs are refused, since Spark compares NULLs in them otherwise.
std::string KeyName(const ColumnRef& column);
std::string KeyList(std::span<const ColumnId> keys, const ColumnTable& columns);
std::string OrderList(const Order& order, const ColumnTable& columns);

}  // namespace sluice::spark
