#include "common/connector/typed/typed_schema.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/typed/bounds.h"
#include "common/expr/binder.h"
#include "common/expr/coercion.h"
#include "common/expr/evaluator.h"

namespace sluice {
namespace {

Column ConformStruct(const Column& column, const Type& type, RowErrors& errors) {
  Column result{.type = type, .size = column.size, .validity = column.validity};
  const std::vector<std::string> names = NamesOf(column.type.fields());
  for (const Field& field : type.fields()) {
    const std::optional<size_t> index = FindName(names, field.name);
    result.children.push_back(index ? Conform(column.children[*index], field.type, errors)
                                    : Column::Nulls(field.type, column.size));
  }
  return result;
}

Column ConformList(const Column& column, const Type& type, RowErrors& errors) {
  Column result = column;
  result.type = type;
  RowErrors element_errors;
  result.children = {Conform(column.children[0], type.element(), element_errors)};
  std::ranges::stable_sort(element_errors, {}, &RowError::row);
  for (uint32_t row = 0; !element_errors.empty() && row < column.size; ++row) {
    const ListEntry entry = column.data<ListEntry>()[row];
    const auto first = std::ranges::lower_bound(element_errors, entry.offset, {}, &RowError::row);
    if (!column.IsNull(row) && first != element_errors.end() && first->row < entry.offset + entry.size) {
      errors.push_back({row, first->reason});
    }
  }
  return result;
}

}  // namespace

bool SameWithOrigins(const Type& left, const Type& right) {
  return left == right && left.origin() == right.origin() &&
         std::ranges::equal(left.fields(), right.fields(), SameWithOrigins, &Field::type, &Field::type);
}

std::optional<Type> UniteTypes(const Type& left, const Type& right) {
  if (SameWithOrigins(left, right) || right.is(TypeKind::kNull)) return left;
  if (left.is(TypeKind::kNull)) return right;
  if (left.is(TypeKind::kOpaque) || right.is(TypeKind::kOpaque)) return std::nullopt;
  if (left.is(TypeKind::kStruct) && right.is(TypeKind::kStruct)) return expr::UniteStructs(left, right, UniteTypes);
  if (left.is(TypeKind::kList) && right.is(TypeKind::kList)) {
    const std::optional<Type> element = UniteTypes(left.element(), right.element());
    return element ? std::optional(Type::List(*element)) : std::nullopt;
  }
  const std::optional<Type> common = CommonType(left, right);
  if (!common || !WidensExactly(left, *common) || !WidensExactly(right, *common)) return std::nullopt;
  return common->WithOrigin("");
}

Column Conform(const Column& column, const Type& type, RowErrors& errors) {
  if (column.type.is(TypeKind::kNull)) return Column::Nulls(type, column.size);
  if (column.type.kind() == type.kind() && type.is(TypeKind::kStruct)) return ConformStruct(column, type, errors);
  if (column.type.kind() == type.kind() && type.is(TypeKind::kList)) return ConformList(column, type, errors);
  const ColumnRef stored{1, "stored", column.type};
  Column result =
      column.type == type
          ? column
          : Evaluator(MakeCast(MakeColumn(stored), type), {stored}).Evaluate({column.size, {column}}, errors);
  result.type = type;
  return result;
}

}  // namespace sluice
