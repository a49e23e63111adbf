#include "common/connector/database/fit.h"

#include <simdutf.h>

#include <cmath>
#include <utility>

#include "common/base/strings.h"
#include "common/data/compare.h"
#include "common/expr/binder.h"
#include "common/text/format.h"

namespace sluice::database {
namespace {

// A cast from text or to it never rounds, and whoever chose a floating column expects the nearest value.
bool MayRound(const Type& from, const Type& to) {
  if (from.storage() == Storage::kText || to.storage() == Storage::kText || from.is(TypeKind::kNull)) return false;
  return !to.is_floating() || from.is_integer();
}

std::optional<std::string> TextProblem(const Text& text, const Limits& limits) {
  if (text.size() > limits.bytes) return Format("is longer than {} bytes", limits.bytes);
  if (text.size() > limits.characters &&
      std::cmp_greater(simdutf::count_utf8(text.data(), text.size()), limits.characters)) {
    return Format("is longer than {} characters", limits.characters);
  }
  if (const size_t point = limits.places < INT32_MAX ? text.view().find('.') : std::string_view::npos;
      point != std::string_view::npos && std::cmp_greater(text.view().find_last_not_of('0') - point, limits.places)) {
    return "would be rounded";
  }
  if (limits.no_nul_byte && text.view().find('\0') != std::string_view::npos) return "holds a NUL character";
  if (limits.no_trailing_space && text.view().ends_with(' ')) return "ends in a space, which would be lost";
  return std::nullopt;
}

std::optional<std::string> IntegerProblem(Int128 value, const Limits& limits) {
  if (limits.range && (value < limits.range->first || value > limits.range->second)) return "is out of range";
  if (limits.second_digits < 6 && value % PowerOfTen(6 - limits.second_digits) != 0) {
    return Format("has more than {} digits after the second", limits.second_digits);
  }
  if (limits.significant_digits >= kMaxDecimalDigits) return std::nullopt;
  const Int128 bound = PowerOfTen(limits.significant_digits);
  while ((value >= bound || value <= -bound) && value % 10 == 0) value /= 10;
  if (value >= bound || value <= -bound)
    return Format("has more than {} significant digits", limits.significant_digits);
  return std::nullopt;
}

void CheckLimits(const Column& column, const ServerColumn& target, RowErrors& errors) {
  const Limits& limits = target.limits;
  VisitStorage(column.type.storage(), [&]<typename T>(T) {
    const bool has_integer_limits =
        limits.range || limits.second_digits < 6 || limits.significant_digits < kMaxDecimalDigits;
    if (column.type.storage() <= Storage::kInt128 && !has_integer_limits) return;
    for (uint32_t row = 0; row < column.size; ++row) {
      std::optional<std::string> problem;
      if constexpr (std::is_same_v<T, Text>) {
        problem = TextProblem(column.data<T>()[row], limits);
      } else if constexpr (std::is_floating_point_v<T>) {
        if (limits.only_finite && !std::isfinite(column.data<T>()[row])) problem = "is not a finite number";
      } else if constexpr (!std::is_same_v<T, ListEntry>) {
        problem = IntegerProblem(column.data<T>()[row], limits);
      }
      if (problem && !column.IsNull(row)) {
        errors.push_back({row, Format("{} {}", Quoted(FormatValue(Value::At(column, row))), *problem)});
      }
    }
  });
  for (uint32_t row = 0; !target.nullable && column.validity && row < column.size; ++row) {
    if (column.IsNull(row)) errors.push_back({row, "it cannot be NULL"});
  }
}

}  // namespace

Fitter::Fitter(std::span<const WrittenColumn> columns) : columns_(columns) {
  for (const WrittenColumn& written : columns) {
    Conversion& conversion = conversions_.emplace_back();
    const ColumnRef from{1, written.column.name, written.input_type};
    const ColumnRef to{1, written.column.name, written.column.type};
    if (from.type == to.type) continue;
    try {
      // Nested values are stored as JSON, in a text column too.
      const ExprPtr value = from.type.is_nested() ? MakeCast(MakeColumn(from), TypeKind::kJson) : MakeColumn(from);
      conversion.forth.emplace(MakeCast(value, to.type), Layout{from});
      if (MayRound(from.type, to.type)) conversion.back.emplace(MakeTryCast(MakeColumn(to), from.type), Layout{to});
    } catch (const Error& error) {
      Throw(ErrorKind::kUsage, "the column {} is {} in the table: {}", Quoted(to.name), written.column.declaration,
            error.what());
    }
  }
}

Column Fitter::Convert(size_t place, const Column& input, RowErrors& errors) {
  Conversion& conversion = conversions_[place];
  if (!conversion.forth) return input;
  Column converted = conversion.forth->Evaluate({input.size, {input}}, errors);
  if (!conversion.back) return converted;
  const Column again = conversion.back->Evaluate({input.size, {converted}}, errors);
  for (uint32_t row = 0; row < input.size; ++row) {
    if (SameValue(input, row, again, row)) continue;
    errors.push_back({row, Format("{} would be rounded", FormatValue(Value::At(input, row)))});
  }
  return converted;
}

Batch Fitter::Fit(const Batch& batch, RowErrors& errors) {
  Batch fitted{.rows = batch.rows};
  std::vector<bool> unfit(batch.rows);
  for (size_t place = 0; place < columns_.size(); ++place) {
    const ServerColumn& target = columns_[place].column;
    RowErrors own;
    CheckLimits(fitted.columns.emplace_back(Convert(place, batch.columns[columns_[place].input], own)), target, own);
    for (const RowError& error : own) {
      if (unfit[error.row]) continue;
      unfit[error.row] = true;
      errors.push_back({error.row, Format("does not fit {} {}: {}", target.name, target.declaration, error.reason)});
    }
  }
  if (errors.empty()) return fitted;
  std::vector<uint32_t> kept;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if (!unfit[row]) kept.push_back(row);
  }
  return fitted.Take(kept);
}

}  // namespace sluice::database
