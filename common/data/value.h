// One value outside a column: a literal, a bound, a partition's key.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "common/data/column.h"

namespace sluice {

class ColumnBuilder;

struct Value {
  Type type;
  bool is_null = true;
  Int128 integer = 0;        // For the storages kByte to kInt128.
  double real = 0;           // For kFloat and kDouble.
  std::string text;          // For kText.
  std::vector<Value> items;  // A list's elements or a struct's fields.

  static Value Null(Type type) { return {.type = std::move(type)}; }
  static Value Integer(Type type, Int128 integer) { return {std::move(type), false, integer}; }
  static Value Bool(bool value) { return Integer(TypeKind::kBool, value ? 1 : 0); }
  static Value Real(Type type, double real) { return {std::move(type), false, 0, real}; }
  static Value OfText(std::string text, Type type = TypeKind::kText) {
    return {std::move(type), false, 0, 0, std::move(text)};
  }
  static Value At(const Column& column, size_t row);

  void AppendTo(ColumnBuilder& builder) const;
  Column Repeat(size_t rows) const;

  bool operator==(const Value&) const = default;
  static auto Fields(auto& self) {
    return std::tie(self.type, self.is_null, self.integer, self.real, self.text, self.items);
  }
};

}  // namespace sluice
