#include "common/data/type.h"

#include <algorithm>
#include <array>

#include "common/base/error.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

struct KindInfo {
  std::string_view name;
  Storage storage;
};

// In the order of TypeKind.
constexpr auto kKinds = std::to_array<KindInfo>({
    {"null", Storage::kByte},       {"bool", Storage::kByte},         {"int", Storage::kInt32},
    {"bigint", Storage::kInt64},    {"float", Storage::kFloat},       {"double", Storage::kDouble},
    {"decimal", Storage::kInt64},   {"text", Storage::kText},         {"bytes", Storage::kText},
    {"json", Storage::kText},       {"date", Storage::kInt32},        {"time", Storage::kInt64},
    {"timestamp", Storage::kInt64}, {"timestamptz", Storage::kInt64}, {"timestamp_ns", Storage::kInt64},
    {"interval", Storage::kInt128}, {"list", Storage::kList},         {"struct", Storage::kStruct},
    {"opaque", Storage::kText},
});

// In the order of Storage.
constexpr auto kWidths = std::to_array<size_t>({1, 4, 8, 16, 4, 8, 16, 8, 0});

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

}  // namespace

Type Type::Decimal(int precision, int scale) {
  SLUICE_CHECK(precision >= 1 && precision <= kMaxDecimalDigits && scale >= 0 && scale <= precision);
  Type type(TypeKind::kDecimal);
  type.precision_ = static_cast<uint8_t>(precision);
  type.scale_ = static_cast<uint8_t>(scale);
  return type;
}

Type Type::List(Type element) {
  Type type = Struct({{"element", std::move(element)}});
  type.kind_ = TypeKind::kList;
  return type;
}

Type Type::Struct(std::vector<Field> fields) {
  Type type(TypeKind::kStruct);
  type.detail_ = std::make_shared<Detail>(std::move(fields));
  return type;
}

std::span<const Field> Type::fields() const { return detail_ ? detail_->fields : std::span<const Field>(); }

const Type& Type::element() const { return detail_->fields.front().type; }

std::string_view Type::origin() const { return detail_ ? detail_->origin : std::string_view(); }

Type Type::WithOrigin(std::string origin) const {
  Type type = *this;
  type.detail_ = std::make_shared<Detail>(Schema(fields().begin(), fields().end()), std::move(origin));
  return type;
}

Storage Type::storage() const {
  return precision_ > kMaxShortDecimalDigits ? Storage::kInt128 : kKinds[static_cast<size_t>(kind_)].storage;
}

size_t Type::width() const { return kWidths[static_cast<size_t>(storage())]; }

std::string Type::ToString() const {
  if (is(TypeKind::kDecimal)) return Format("decimal({},{})", precision(), scale());
  if (is(TypeKind::kList)) return element().ToString() + "[]";
  if (is(TypeKind::kStruct)) {
    std::vector<std::string> parts;
    for (const Field& field : fields()) parts.push_back(field.name + " " + field.type.ToString());
    return Format("struct({})", Join(parts));
  }
  return std::string(kKinds[static_cast<size_t>(kind_)].name);
}

bool Type::operator==(const Type& other) const {
  return kind_ == other.kind_ && precision_ == other.precision_ && scale_ == other.scale_ &&
         std::ranges::equal(fields(), other.fields()) && (!is(TypeKind::kOpaque) || origin() == other.origin());
}

std::vector<std::string> NamesOf(std::span<const Field> fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

Int128 PowerOfTen(int exponent) { return kPowersOfTen[static_cast<size_t>(exponent)]; }

}  // namespace sluice
