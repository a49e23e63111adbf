// Arrow's types as ours, and back. Where ours is wider, its origin holds Arrow's, so that nothing is lost.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>

#include "common/connector/typed/fixed_width.h"
#include "common/data/type.h"

namespace sluice {

// Throws an Error for a failed status.
void Require(const arrow::Status& status);

template <typename T>
T Require(arrow::Result<T> result) {
  Require(result.status());
  return result.MoveValueUnsafe();
}

Type FromArrowType(const std::shared_ptr<arrow::DataType>& type);
Schema FromArrowSchema(const arrow::Schema& schema);

// Whether a dictionary stays one, or becomes the type of its values.
enum class Dictionaries : uint8_t { kKeep, kDecode };

std::shared_ptr<arrow::Schema> ToArrowSchema(const Schema& schema, Dictionaries dictionaries);

// Without the extension around it, if any.
const std::shared_ptr<arrow::DataType>& StorageOf(const std::shared_ptr<arrow::DataType>& type);

// For a type of fixed width, other than bool, which is read as `ours`.
FixedLayout LayoutOf(const std::shared_ptr<arrow::DataType>& type, const Type& ours);

}  // namespace sluice
