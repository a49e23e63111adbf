#include "common/connector/mongo/shape.h"

#include <algorithm>
#include <bit>

#include "common/base/error.h"

namespace sluice::mongo {
namespace {

constexpr size_t kMaxColumns = 10'000;
constexpr size_t kMaxStructFields = 1000;
constexpr int kMaxDepth = 32;
constexpr char kGenericBinary = 0;
constexpr char kUuidBinary = 4;
constexpr size_t kUuidValueBytes = 21;

void LearnNumber(Shape& shape, View number) {
  shape.has_double |= number.is(Kind::kDouble);
  shape.has_decimal |= number.is(Kind::kDecimal);
  shape.has_wide_integer |= number.is_integer() && !FitsDouble(number.integer());
  const std::optional<Exact> exact = ExactOf(number);
  shape.has_infinite |= !exact;
  if (!exact) return;
  shape.whole_digits = std::max(shape.whole_digits, exact->whole_digits());
  shape.places = std::max(shape.places, -exact->exponent);
}

void LearnFields(Shape& shape, View document, int depth) {
  Members members(document);
  for (Member member; members.Next(member);) shape.FieldNamed(member.name).Learn(member.value, depth + 1);
  if (depth == 0 && shape.fields.size() > kMaxColumns) {
    Throw(ErrorKind::kFailed, "the documents have more than {} different fields; read a view that keeps fewer",
          kMaxColumns);
  }
  if (depth == 0 || shape.fields.size() <= kMaxStructFields) return;
  shape.too_varied = true;
  shape.fields.clear();
  shape.field_numbers.clear();
}

Type NumberType(const Shape& shape) {
  if (!shape.has_double && !shape.has_decimal) return TypeKind::kBigint;
  if (!shape.has_decimal && !shape.has_wide_integer) return TypeKind::kDouble;
  const int digits = shape.whole_digits + shape.places;
  if (shape.has_infinite || digits > kMaxDecimalDigits) return TypeKind::kJson;
  return Type::Decimal(digits <= kMaxShortDecimalDigits ? kMaxShortDecimalDigits : kMaxDecimalDigits, shape.places);
}

Type TypeOf(const Shape& shape) {
  if (shape.families == 0) return TypeKind::kText;
  if (std::popcount(shape.families) > 1 || shape.too_varied) return TypeKind::kJson;
  switch (static_cast<Family>(std::countr_zero(shape.families))) {
    case Family::kNumber:
      return NumberType(shape);
    case Family::kBytes:
      return TypeKind::kBytes;
    case Family::kBool:
      return TypeKind::kBool;
    case Family::kDate:
      return TypeKind::kTimestampTz;
    case Family::kArray:
      return Type::List(shape.element[0].type);
    case Family::kDocument: {
      Schema fields;
      for (const Shape& field : shape.fields) fields.push_back({field.name, field.type});
      return fields.empty() ? TypeKind::kJson : Type::Struct(std::move(fields));
    }
    case Family::kOther:
      return TypeKind::kJson;
    default:
      return TypeKind::kText;
  }
}

}  // namespace

Family FamilyOf(View value) {
  if (value.is_number()) return Family::kNumber;
  switch (value.kind) {
    case Kind::kString:
      return Family::kString;
    case Kind::kObjectId:
      return Family::kObjectId;
    case Kind::kBool:
      return Family::kBool;
    case Kind::kDate:
      return Family::kDate;
    case Kind::kDocument:
      return Family::kDocument;
    case Kind::kArray:
      return Family::kArray;
    case Kind::kBinary:
      if (value.bytes[4] == kUuidBinary && value.bytes.size() == kUuidValueBytes) return Family::kUuid;
      return value.bytes[4] == kGenericBinary ? Family::kBytes : Family::kOther;
    default:
      return Family::kOther;
  }
}

std::optional<size_t> Shape::FindField(std::string_view field_name) {
  // Documents mostly repeat the order of their fields.
  if (likely_field >= fields.size()) likely_field = 0;
  if (likely_field < fields.size() && fields[likely_field].name == field_name) return likely_field++;
  for (size_t i = field_numbers.size(); i < fields.size(); ++i) field_numbers.emplace(fields[i].name, i);
  const auto found = field_numbers.find(field_name);
  if (found == field_numbers.end()) return std::nullopt;
  likely_field = found->second;
  return likely_field++;
}

Shape& Shape::FieldNamed(std::string_view field_name) {
  const std::optional<size_t> found = FindField(field_name);
  return found ? fields[*found] : fields.emplace_back(Shape{.name = std::string(field_name)});
}

void Shape::Learn(View value, int depth) {
  if (value.is_null() || declared) return;
  const Family family = FamilyOf(value);
  if (keeps_type && families != 0 && !holds_only(family)) return;
  families |= 1U << static_cast<int>(family);
  too_varied |= depth >= kMaxDepth && (family == Family::kDocument || family == Family::kArray);
  if (too_varied || !holds_only(family)) return;
  if (family == Family::kNumber) LearnNumber(*this, value);
  if (family == Family::kDocument) LearnFields(*this, value, depth);
  if (family != Family::kArray) return;
  element.resize(1);
  Members members(value);
  for (Member member; members.Next(member);) element[0].Learn(member.value, depth + 1);
}

void Shape::Declare(const Type& declared_type) {
  declared = true;
  type = declared_type;
  fields.clear();
  field_numbers.clear();
  element.clear();
  if (type.is(TypeKind::kList)) element.emplace_back().Declare(type.element());
  if (!type.is(TypeKind::kStruct)) return;
  for (const Field& field : type.fields()) FieldNamed(field.name).Declare(field.type);
}

void Shape::Resolve(bool is_sample) {
  sampled |= is_sample;
  if (declared) return;
  for (Shape& field : fields) field.Resolve(is_sample);
  for (Shape& only : element) only.Resolve(is_sample);
  std::ranges::sort(std::ranges::find(fields, false, &Shape::sampled), fields.end(), {}, &Shape::name);
  field_numbers.clear();
  type = TypeOf(*this);
}

}  // namespace sluice::mongo
