#include "common/plan/partial_layout.h"

#include <algorithm>

namespace sluice {
namespace {

bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

std::vector<Type> SumLayout(const Type& argument) {
  if (argument.is_floating()) return std::vector<Type>(kRealSumColumns, TypeKind::kBigint);
  // The sum and the count; for the widest values, also how often the sum has wrapped around.
  std::vector<Type> types{Type::Decimal(kMaxDecimalDigits, argument.scale()), TypeKind::kBigint};
  if (argument.storage() == Storage::kInt128) types.emplace_back(TypeKind::kBigint);
  return types;
}

}  // namespace

std::optional<std::vector<Type>> PartialLayout(const AggregateCall& call, const Layout& input) {
  const auto type_of = [&](ColumnId id) { return input[IndexOf(input, id)].type; };
  if (IsOneOf(call.function, {"min", "max", "bool_and", "bool_or"})) return std::vector{type_of(call.arguments[0])};
  if (call.distinct) return std::nullopt;
  if (call.function == "count") return std::vector<Type>{TypeKind::kBigint};
  if (IsOneOf(call.function, {"sum", "avg", "count_if"})) return SumLayout(type_of(call.arguments[0]));
  if (!IsOneOf(call.function, {"first", "last", "any_value", "arg_min", "arg_max"})) return std::nullopt;
  // The row that is ahead so far, and whether there is one.
  std::vector<Type> types;
  for (const ColumnId argument : call.arguments) types.push_back(type_of(argument));
  for (const SortKey& key : call.order) types.push_back(type_of(key.column));
  types.emplace_back(TypeKind::kBool);
  return types;
}

}  // namespace sluice
