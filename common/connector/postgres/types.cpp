#include "common/connector/postgres/types.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/text/calendar.h"

namespace sluice::postgres {
namespace {

using database::ServerColumn;

constexpr int kTypeModifierOffset = 4;
// 4713 BC to AD 294276, as days.
constexpr Int128 kFirstDay = -2'440'550;
constexpr Int128 kLastDay = 106'751'990;

struct KnownType {
  Oid oid;
  TypeKind kind;
  std::string_view declaration;
};

// The first row of a kind is what a new table gets.
constexpr KnownType kTypes[] = {
    {16, TypeKind::kBool, "boolean"},
    {23, TypeKind::kInt, "integer"},
    {21, TypeKind::kInt, "smallint"},
    {20, TypeKind::kBigint, "bigint"},
    {700, TypeKind::kFloat, "real"},
    {701, TypeKind::kDouble, "double precision"},
    {1700, TypeKind::kDecimal, "numeric"},
    {25, TypeKind::kText, "text"},
    {1043, TypeKind::kText, "varchar"},
    {1042, TypeKind::kText, "char"},
    {17, TypeKind::kBytes, "bytea"},
    {114, TypeKind::kJson, "json"},
    {3802, TypeKind::kJson, "jsonb"},
    {1082, TypeKind::kDate, "date"},
    {1083, TypeKind::kTime, "time"},
    {1114, TypeKind::kTimestamp, "timestamp"},
    {1184, TypeKind::kTimestampTz, "timestamptz"},
    {1186, TypeKind::kInterval, "interval"},
};

// Any other type travels as its text.
void MakeTextual(ServerColumn& column) {
  column.selected = column.type = column.type.is(TypeKind::kJson) ? TypeKind::kJson : TypeKind::kText;
  column.select_suffix = "::text";
  column.cast_from_text = true;
  column.comparable = false;
  column.limits.no_nul_byte = true;
}

}  // namespace

void SetDecimal(ServerColumn& column, int precision, int scale) {
  column.selected = column.type = Type::Decimal(precision, scale);
  column.select_suffix.clear();
  column.comparable = true;
}

ServerColumn ColumnOfType(std::string name, Oid oid, int modifier) {
  ServerColumn column{.name = std::move(name), .type = TypeKind::kText};
  const KnownType* known = std::ranges::find(kTypes, oid, &KnownType::oid);
  if (known == std::end(kTypes)) {
    MakeTextual(column);
    return column;
  }
  column.declaration = known->declaration;
  column.selected = column.type = known->kind;
  // Text is compared as ours is only under a deterministic collation, which just the catalogue tells.
  column.comparable = column.type.is_integer() || known->kind == TypeKind::kBool;
  database::Limits& limits = column.limits;
  switch (known->kind) {
    case TypeKind::kInt:
      if (known->declaration == "smallint") limits.range = {INT16_MIN, INT16_MAX};
      break;
    case TypeKind::kDecimal: {
      const int precision = (modifier - kTypeModifierOffset) >> 16;
      const int scale = (modifier - kTypeModifierOffset) & 0xFFFF;
      if (modifier >= 0 && precision <= kMaxDecimalDigits && scale <= precision) {
        SetDecimal(column, precision, scale);
        column.declaration = Format("numeric({},{})", precision, scale);
      } else {
        MakeTextual(column);
        column.vague = true;
        if (modifier >= 0) limits.places = scale <= precision ? scale : 0;
      }
      break;
    }
    case TypeKind::kText:
      limits.no_nul_byte = true;
      if (modifier >= 0) limits.characters = modifier - kTypeModifierOffset;
      break;
    case TypeKind::kJson:
      MakeTextual(column);
      break;
    case TypeKind::kDate:
      column.comparable = true;
      limits.range = {kFirstDay, INT32_MAX - 2'000'000};
      break;
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      limits.range = {kFirstDay * kMicrosecondsPerDay, kLastDay * kMicrosecondsPerDay};
      [[fallthrough]];
    case TypeKind::kTime:
      column.comparable = true;
      if (modifier >= 0) limits.second_digits = modifier;
      break;
    default:
      break;
  }
  return column;
}

ServerColumn NewColumn(const Field& field) {
  const Type type = database::StoredType(field.type);
  const int modifier = type.is(TypeKind::kDecimal) ? (type.precision() << 16 | type.scale()) + kTypeModifierOffset : -1;
  return ColumnOfType(field.name, std::ranges::find(kTypes, type.kind(), &KnownType::kind)->oid, modifier);
}

}  // namespace sluice::postgres
