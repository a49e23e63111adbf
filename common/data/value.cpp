#include "common/data/value.h"

#include <type_traits>

#include "common/data/column_builder.h"

namespace sluice {

Value Value::At(const Column& column, size_t row) {
  Value value{column.type, column.IsNull(row)};
  if (value.is_null) return value;
  if (column.type.is(TypeKind::kStruct)) {
    for (const Column& child : column.children) value.items.push_back(At(child, row));
    return value;
  }
  VisitStorage(column.type.storage(), [&]<typename T>(T) {
    const T& element = column.data<T>()[row];
    if constexpr (std::is_same_v<T, Text>) {
      value.text = element.view();
    } else if constexpr (std::is_same_v<T, ListEntry>) {
      for (uint32_t i = 0; i < element.size; ++i) value.items.push_back(At(column.children[0], element.offset + i));
    } else if constexpr (std::is_floating_point_v<T>) {
      value.real = element;
    } else {
      value.integer = element;
    }
  });
  return value;
}

void Value::AppendTo(ColumnBuilder& builder) const {
  if (is_null) {
    builder.AppendNull();
  } else if (type.is_nested()) {
    for (size_t i = 0; i < items.size(); ++i) items[i].AppendTo(builder.child(type.is(TypeKind::kList) ? 0 : i));
    builder.CloseNested();
  } else {
    VisitStorage(type.storage(), [&]<typename T>(T) {
      if constexpr (std::is_same_v<T, Text>) {
        builder.AppendText(text);
      } else if constexpr (std::is_floating_point_v<T>) {
        builder.Append(static_cast<T>(real));
      } else if constexpr (!std::is_same_v<T, ListEntry>) {
        builder.Append(static_cast<T>(integer));
      }
    });
  }
}

Column Value::Repeat(size_t rows) const {
  ColumnBuilder builder(type);
  AppendTo(builder);
  return builder.Finish().Take(std::vector<uint32_t>(rows, 0));
}

}  // namespace sluice
