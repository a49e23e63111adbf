// CAST and TRY_CAST.
#include "common/expr/cast.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/base/strings.h"
#include "common/expr/columns.h"
#include "common/expr/kernel.h"
#include "common/text/calendar.h"
#include "common/text/format.h"
#include "common/text/parse.h"
#include "common/text/parse_scalar.h"

namespace sluice::expr {
namespace {

using enum TypeKind;

bool IsNumber(const Type& type) { return type.is_numeric() || type.is(kBool); }
bool IsMoment(const Type& type) {
  return type.is(kDate) || type.is(kTimestamp) || type.is(kTimestampTz) || type.is(kTimestampNs);
}

std::optional<size_t> FieldIndex(const Type& type, std::string_view name) {
  return FindName(NamesOf(type.fields()), name);
}

// Calls `convert(row)`, which writes the row and returns true, or returns false for a value that does not fit.
template <typename Convert>
void ConvertRows(const Column& from, Column& to, RowErrors& errors, Convert convert) {
  const size_t first_error = errors.size();
  for (size_t row = 0, rows = from.size; row < rows; ++row) {
    if (convert(row)) [[likely]] {
      continue;
    }
    std::memset(to.values.data() + row * to.type.width(), 0, to.type.width());
    if (from.IsNull(row)) continue;
    errors.push_back({static_cast<uint32_t>(row),
                      Format("{} does not fit {}", FormatValue(Value::At(from, row)), to.type.ToString())});
  }
  NullOut(to, std::span(errors).subspan(first_error));
}

void ExactToExact(const Column& from, Column& to, RowErrors& errors) {
  const ExactReader in(from);
  const ExactWriter out(to);
  const int added_places = to.type.scale() - from.type.scale();
  const Int128 factor = PowerOfTen(std::abs(added_places));
  ConvertRows(from, to, errors, [=](size_t row) {
    Int128 value = in[row];
    if (added_places < 0) return out.TryWrite(row, DivideRounded(value, factor));
    return !__builtin_mul_overflow(value, factor, &value) && out.TryWrite(row, value);
  });
}

template <typename Real>
void ExactToReal(const Column& from, Column& to) {
  constexpr int64_t kExactLimit = int64_t{1} << std::numeric_limits<Real>::digits;
  const ExactReader in(from);
  const Int128 unit = PowerOfTen(from.type.scale());
  const auto divisor = static_cast<Real>(static_cast<double>(unit));
  Real* out = to.data<Real>();
  for (size_t row = 0; row < from.size; ++row) {
    const Int128 value = in[row];
    if (value >= -kExactLimit && value <= kExactLimit) [[likely]] {
      out[row] = static_cast<Real>(static_cast<int64_t>(value)) / divisor;
    } else {
      const Int128 whole = value / unit;
      out[row] = static_cast<Real>(whole) + static_cast<Real>(value % unit) / divisor;
    }
  }
}

// An integer is the nearest, with ties to even; a decimal rounds ties away from zero.
void RealToExact(const Column& from, Column& to, RowErrors& errors) {
  const double* in = from.data<double>();
  const ExactWriter out(to);
  const bool to_even = to.type.is_integer();
  const auto factor = static_cast<double>(PowerOfTen(to.type.scale()));
  ConvertRows(from, to, errors, [=](size_t row) {
    const double whole = to_even ? std::rint(in[row]) : std::round(in[row] * factor);
    if (std::abs(whole) < 0x1p63) return out.TryWrite(row, static_cast<int64_t>(whole));
    return std::abs(whole) < 0x1p127 && out.TryWrite(row, static_cast<Int128>(whole));
  });
}

void DoubleToFloat(const Column& from, Column& to, RowErrors& errors) {
  ConvertRows(from, to, errors, [in = from.data<double>(), out = to.data<float>()](size_t row) {
    out[row] = static_cast<float>(in[row]);
    return !std::isinf(out[row]) || std::isinf(in[row]);
  });
}

void NumberToBool(const Column& from, Column& to) {
  const ExactReader exact(from);
  const bool real = from.type.is(kDouble);
  for (size_t row = 0; row < from.size; ++row) {
    to.data<uint8_t>()[row] = real ? from.data<double>()[row] != 0 : exact[row] != 0;
  }
}

Column Shaped(const Column& from, const Type& type) {
  Column to = Column::Allocate(type, from.size);
  to.validity = from.validity;
  return to;
}

Column CastNumber(const Column& from, const Type& type, RowErrors& errors) {
  if (from.type.is(kFloat)) {
    const Column wide = Shaped(from, kDouble);
    std::copy_n(from.data<float>(), from.size, wide.data<double>());
    return CastColumn(wide, type, errors);
  }
  Column to = Shaped(from, type);
  if (type.is(kBool)) {
    NumberToBool(from, to);
  } else if (from.type.is(kDouble)) {
    type.is(kFloat) ? DoubleToFloat(from, to, errors) : RealToExact(from, to, errors);
  } else if (type.is_floating()) {
    type.is(kFloat) ? ExactToReal<float>(from, to) : ExactToReal<double>(from, to);
  } else {
    ExactToExact(from, to, errors);
  }
  return to;
}

// Every conversion between moments goes by way of a timestamp.
Column CastMoment(const Column& from, const Type& type, RowErrors& errors) {
  const bool from_timestamp = from.type.is(kTimestamp) || from.type.is(kTimestampTz);
  const bool to_timestamp = type.is(kTimestamp) || type.is(kTimestampTz);
  if (from_timestamp && to_timestamp) return {type, from.size, from.values, from.validity};
  if (!from_timestamp && !to_timestamp) return CastMoment(CastMoment(from, kTimestamp, errors), type, errors);
  Column to = Shaped(from, type);
  const int64_t* in = from.data<int64_t>();
  auto* out = to.data<int64_t>();
  if (from.type.is(kDate)) {
    ConvertRows(from, to, errors, [days = from.data<int32_t>(), out](size_t row) {
      return !__builtin_mul_overflow(days[row], kMicrosecondsPerDay, &out[row]);
    });
  } else if (type.is(kTimestampNs)) {
    ConvertRows(from, to, errors, [=](size_t row) { return !__builtin_mul_overflow(in[row], 1000, &out[row]); });
  } else if (from.type.is(kTimestampNs)) {
    std::transform(in, in + from.size, out, [](int64_t nanoseconds) { return FloorDivide(nanoseconds, 1000); });
  } else if (type.is(kDate)) {
    std::transform(in, in + from.size, to.data<int32_t>(), [](int64_t moment) { return DayOfTimestamp(moment); });
  } else {
    std::transform(in, in + from.size, out, [](int64_t moment) { return TimeOfTimestamp(moment); });
  }
  return to;
}

// Whoever casts the text of a timestamp to a date asks for its day, as it is written.
Column TextToDate(const Column& from, RowErrors& errors) {
  RowErrors refused;
  Column dates = ParseColumn(from, kDate, {}, refused);
  if (!refused.empty()) dates.validity.Reallocate(dates.size, dates.size);
  for (RowError& error : refused) {
    const std::string_view text = Trim(from.data<Text>()[error.row].view());
    const auto day = ParseTimestamp(text) ? ParseDate(text.substr(0, text.find_first_of(" T"))) : std::nullopt;
    if (day) {
      dates.data<int32_t>()[error.row] = *day;
      dates.validity.data<uint8_t>()[error.row] = 1;
    } else {
      errors.push_back(std::move(error));
    }
  }
  return dates;
}

Column ToJson(const Column& from) {
  ColumnBuilder json(kJson);
  std::string text;
  for (size_t row = 0; row < from.size; ++row) {
    text.clear();
    AppendJson(from, row, text);
    from.IsNull(row) ? json.AppendNull() : json.AppendText(text);
  }
  return json.Finish();
}

Column CastList(const Column& from, const Type& type, RowErrors& errors) {
  const FlatList flat(from);
  RowErrors element_errors;
  Column elements = CastColumn(flat.elements, type.element(), element_errors);
  return flat.With(type, std::move(elements), std::move(element_errors), errors);
}

Column CastStruct(const Column& from, const Type& type, RowErrors& errors) {
  Column to{.type = type, .size = from.size, .validity = from.validity};
  for (const Field& field : type.fields()) {
    const std::optional<size_t> index = FieldIndex(from.type, field.name);
    to.children.push_back(index ? CastColumn(from.children[*index], field.type, errors)
                                : Column::Nulls(field.type, from.size));
  }
  return to;
}

// Fields go by name, and at least one must be in both.
bool CanCastStruct(const Type& from, const Type& to) {
  bool shared = false;
  for (const Field& field : to.fields()) {
    const std::optional<size_t> index = FieldIndex(from, field.name);
    if (index && !CanCast(from.fields()[*index].type, field.type)) return false;
    shared |= index.has_value();
  }
  return shared;
}

bool TypeCanFail(const Type& from, const Type& to) {
  if (from == to || from.is(kNull) || to.is(kText)) return false;
  if (from.is(kText) || from.is(kJson)) return true;
  if (from.is(kList) && to.is(kList)) return TypeCanFail(from.element(), to.element());
  if (IsMoment(from) && !to.is(kJson)) return from.is(kDate) || to.is(kTimestampNs);
  if (to.is(kJson) || to.is(kBool) || to.is(kDouble)) return false;
  if (to.is(kFloat)) return from.is(kDouble);
  if (from.is(kBool)) return to.is(kDecimal) && to.precision() == to.scale();
  if (!IsExact(from) || !IsExact(to)) return true;
  if (to.scale() >= from.scale()) return !HoldsAllOf(to, from);
  return DivideRounded(LimitOf(from), PowerOfTen(from.scale() - to.scale())) > LimitOf(to);
}

bool CastMayFail(const Expr& call) { return TypeCanFail(call.arguments[0]->type, call.type) && MayOverflow(call); }

Column Cast(Call& call) { return CastColumn(call[0], call.type(), call.errors()); }

Column TryCast(Call& call) {
  RowErrors ignored;
  return CastColumn(call[0], call.type(), ignored);
}

void RefuseAsFunction(Expr& call) { Throw(ErrorKind::kUsage, "write {}(value as type)", call.name); }

// clang-format off
constexpr Function kFunctions[] = {
    {"cast(any) -> ?", "cast(x as type), or x::type: converts, or fails the row",
     {Cast}, 0, CastMayFail, kStrict, RefuseAsFunction},
    {"try_cast(any) -> ?", "try_cast(x as type): converts, or gives NULL",
     {TryCast}, 0, kNeverFails, kStrict, RefuseAsFunction},
};
// clang-format on

}  // namespace

bool CanCast(const Type& from, const Type& to) {
  if (from == to || from.is(kNull) || to.is(kText) || to.is(kJson)) return true;
  if (from.is(kText) || from.is(kJson)) {
    const auto can_fill = [&](const Field& field) { return CanCast(from, field.type); };
    return !to.is(kNull) && !to.is(kOpaque) && std::ranges::all_of(to.fields(), can_fill);
  }
  if (from.is(kList) && to.is(kList)) return CanCast(from.element(), to.element());
  if (from.is(kStruct) && to.is(kStruct)) return CanCastStruct(from, to);
  if (IsMoment(from)) return IsMoment(to) || (to.is(kTime) && !from.is(kDate));
  return IsNumber(from) && IsNumber(to);
}

bool CastIsInjective(const Type& from, const Type& to) {
  if (IsExact(from) && IsExact(to)) return to.scale() >= from.scale();
  if (to.is(kText)) return IsExact(from) || IsMoment(from) || from.is(kBool);
  if (from.is(kDate)) return true;
  return to.is(kDouble) && (from.is(kInt) || from.is(kFloat));
}

double CastCost(const Type& from, const Type& to) {
  if (from.is(kJson) || to.is(kJson) || from.is_nested() || to.is_nested()) return 50;
  if (from.is(kText)) return IsExact(to) ? 4 : 8;
  return to.is(kText) ? 8 : 0.5;
}

Column CastColumn(const Column& from, const Type& to, RowErrors& errors) {
  if (from.type == to || (from.type.is(kJson) && to.is(kText))) {
    Column same = from;
    same.type = to;
    return same;
  }
  if (from.type.is(kNull)) return Column::Nulls(to, from.size);
  if (to.is(kText)) return FormatColumn(from);
  if (from.type.is(kJson)) return CastFromJson(from, to, errors);
  if (from.type.is(kText)) {
    if (to.is_nested()) return CastFromJson(from, to, errors);
    return to.is(kDate) ? TextToDate(from, errors) : ParseColumn(from, to, {}, errors);
  }
  if (to.is(kJson)) return ToJson(from);
  if (to.is_nested()) return to.is(kList) ? CastList(from, to, errors) : CastStruct(from, to, errors);
  return IsMoment(from.type) ? CastMoment(from, to, errors) : CastNumber(from, to, errors);
}

Family CastFunctions() { return kFunctions; }

}  // namespace sluice::expr
