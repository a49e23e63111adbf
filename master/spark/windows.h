// Window functions in Spark SQL.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/activity/columns.h"
#include "common/plan/plan.h"

namespace sluice::spark {

// The columns that hold one value. A window's arguments are all columns, where Spark wants some as constants.
using Constants = std::map<ColumnId, Value>;

// " OVER (...)"
std::string Over(std::span<const ColumnId> partition, const Order& order, const ColumnTable& columns,
                 std::string_view frame = {});

std::string TranslateWindowCall(const WindowCall& entry, const WindowOp& window, const ColumnTable& columns,
                                const Constants& constants);

}  // namespace sluice::spark
