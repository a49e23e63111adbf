// Arrow's arrays as our columns, and back. Types are as arrow_types.h maps them.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "common/data/column.h"

namespace sluice {

// Copies an array that has been validated in full. A value that `type` cannot hold becomes NULL and an error, or
// throws if it is nested.
Column FromArrowArray(const std::shared_ptr<arrow::ArrayData>& array, const Type& type, RowErrors& errors);

// `type` holds no dictionary.
std::shared_ptr<arrow::ArrayData> ToArrowArray(const Column& column, const std::shared_ptr<arrow::DataType>& type);

}  // namespace sluice
