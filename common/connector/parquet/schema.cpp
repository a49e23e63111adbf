#include "common/connector/parquet/schema.h"

#include <algorithm>
#include <array>
#include <optional>

#include "common/connector/parquet/library.h"
#include "common/connector/parquet/thrift.h"

namespace sluice::parquet_io {
namespace {

using Form = FixedLayout::Form;

// The numbers in these four, and those of all fields below, are the format's.
enum class Repetition : int32_t { kRequired, kOptional, kRepeated };
enum class Converted : int32_t {
  kNone = -1,
  kUtf8 = 0,
  kDecimal = 5,
  kDate = 6,
  kMicros = 10,
  kInt32 = 17,
  kInt64 = 18,
  kJson = 19
};
enum class Logical : int32_t {
  kNone = 0,
  kString = 1,
  kDecimal = 5,
  kDate = 6,
  kTime = 7,
  kTimestamp = 8,
  kInteger = 10,
  kJson = 12
};
enum class Unit : int32_t { kNone = 0, kMicros = 2, kNanos = 3 };

constexpr int kMaxInt32Digits = 9;

struct LogicalType {
  Logical kind = Logical::kNone;
  Unit unit = Unit::kNone;
  bool flag = false;  // Whether a time is in UTC, or an integer signed.
  int64_t bits = 0;

  bool operator==(const LogicalType&) const = default;
};

// A type has an old annotation and a new one; files may have either or both.
struct Annotated {
  Physical physical = Physical::kBool;
  Converted converted = Converted::kNone;
  LogicalType logical;
};

struct Mapping {
  TypeKind kind;
  Annotated stored;
};

// Each kind is written as its first row says, except that a decimal's physical type follows its precision.
constexpr auto kMappings = std::to_array<Mapping>({
    {TypeKind::kBool, {Physical::kBool}},
    {TypeKind::kInt, {Physical::kInt32}},
    {TypeKind::kInt, {Physical::kInt32, Converted::kInt32, {Logical::kInteger, Unit::kNone, true, 32}}},
    {TypeKind::kBigint, {Physical::kInt64}},
    {TypeKind::kBigint, {Physical::kInt64, Converted::kInt64, {Logical::kInteger, Unit::kNone, true, 64}}},
    {TypeKind::kFloat, {Physical::kFloat}},
    {TypeKind::kDouble, {Physical::kDouble}},
    {TypeKind::kDecimal, {Physical::kInt32, Converted::kDecimal, {Logical::kDecimal}}},
    {TypeKind::kDecimal, {Physical::kInt64, Converted::kDecimal, {Logical::kDecimal}}},
    {TypeKind::kDecimal, {Physical::kFixedBytes, Converted::kDecimal, {Logical::kDecimal}}},
    {TypeKind::kBytes, {Physical::kBytes}},
    {TypeKind::kText, {Physical::kBytes, Converted::kUtf8, {Logical::kString}}},
    {TypeKind::kJson, {Physical::kBytes, Converted::kJson, {Logical::kJson}}},
    {TypeKind::kDate, {Physical::kInt32, Converted::kDate, {Logical::kDate}}},
    {TypeKind::kTime, {Physical::kInt64, Converted::kNone, {Logical::kTime, Unit::kMicros}}},
    {TypeKind::kTimestamp, {Physical::kInt64, Converted::kMicros, {Logical::kTimestamp, Unit::kMicros}}},
    {TypeKind::kTimestampTz, {Physical::kInt64, Converted::kMicros, {Logical::kTimestamp, Unit::kMicros, true}}},
    {TypeKind::kTimestampNs, {Physical::kInt64, Converted::kNone, {Logical::kTimestamp, Unit::kNanos}}},
});

// The format's SchemaElement.
struct Element {
  std::string_view name;
  std::optional<Annotated> type;  // Nothing for a group.
  Repetition repetition = Repetition::kOptional;
  int64_t children = 0;
  int64_t fixed_bytes = 0;
  int64_t precision = 0;
  int64_t scale = 0;
};

LogicalType ReadLogicalType(ThriftReader& thrift, Element& element) {
  LogicalType type;
  thrift.Struct([&](int kind) {
    type.kind = static_cast<Logical>(kind);
    const bool is_time = type.kind == Logical::kTime || type.kind == Logical::kTimestamp;
    thrift.Struct([&](int number) {
      if (type.kind == Logical::kDecimal && number == 1) element.scale = thrift.Integer();
      if (type.kind == Logical::kDecimal && number == 2) element.precision = thrift.Integer();
      if (type.kind == Logical::kInteger && number == 1) type.bits = thrift.Integer();
      if ((type.kind == Logical::kInteger && number == 2) || (is_time && number == 1)) type.flag = thrift.Bool();
      if (is_time && number == 2) thrift.Struct([&type](int unit) { type.unit = static_cast<Unit>(unit); });
    });
  });
  return type;
}

Element ReadElement(ThriftReader& thrift) {
  Element element;
  thrift.Struct([&](int number) {
    if (number == 1) element.type = Annotated{static_cast<Physical>(thrift.Integer())};
    if (number == 2) element.fixed_bytes = thrift.Integer();
    if (number == 3) element.repetition = static_cast<Repetition>(thrift.Integer());
    if (number == 4) element.name = thrift.Bytes();
    if (number == 5) element.children = thrift.Integer();
    if (number == 6 && element.type) element.type->converted = static_cast<Converted>(thrift.Integer());
    if (number == 7) element.scale = thrift.Integer();
    if (number == 8) element.precision = thrift.Integer();
    if (number == 10 && element.type) element.type->logical = ReadLogicalType(thrift, element);
  });
  return element;
}

void WriteLogicalType(const Element& element, StructWriter choice) {
  const LogicalType& type = element.type->logical;
  StructWriter detail = choice.Struct(static_cast<int>(type.kind));
  if (type.kind == Logical::kDecimal) {
    detail.Int32(1, element.scale);
    detail.Int32(2, element.precision);
  } else if (type.unit != Unit::kNone) {
    detail.Bool(1, type.flag);
    detail.Struct(2).Struct(static_cast<int>(type.unit));
  }
}

void WriteElement(const Element& element, ByteWriter& out) {
  StructWriter fields(out);
  if (element.type) fields.Int32(1, element.type->physical);
  if (element.fixed_bytes > 0) fields.Int32(2, element.fixed_bytes);
  fields.Int32(3, element.repetition);
  fields.Bytes(4, element.name);
  if (!element.type) return fields.Int32(5, element.children);
  if (element.type->converted != Converted::kNone) fields.Int32(6, element.type->converted);
  if (element.precision > 0) {
    fields.Int32(7, element.scale);
    fields.Int32(8, element.precision);
  }
  if (element.type->logical.kind != Logical::kNone) WriteLogicalType(element, fields.Struct(10));
}

std::optional<Type> SimpleTypeOf(const Element& element) {
  if (!element.type || element.children != 0) return std::nullopt;
  if (element.repetition != Repetition::kRequired && element.repetition != Repetition::kOptional) return std::nullopt;
  const Annotated& type = *element.type;
  const auto mapping = std::ranges::find_if(kMappings, [&type](const Mapping& row) {
    return row.stored.physical == type.physical &&
           (type.logical.kind == Logical::kNone ? row.stored.converted == type.converted
                                                : row.stored.logical == type.logical);
  });
  if (mapping == kMappings.end()) return std::nullopt;
  if (mapping->kind != TypeKind::kDecimal) return Type(mapping->kind);
  const bool fits = element.precision >= 1 && element.precision <= kMaxDecimalDigits && element.scale >= 0 &&
                    element.scale <= element.precision;
  const bool has_width = type.physical != Physical::kFixedBytes ||
                         (element.fixed_bytes >= 1 && element.fixed_bytes <= int64_t{sizeof(Int128)});
  if (!fits || !has_width) return std::nullopt;
  return Type::Decimal(static_cast<int>(element.precision), static_cast<int>(element.scale));
}

std::optional<Element> SimpleElementOf(const Field& field) {
  const auto mapping = std::ranges::find(kMappings, field.type.kind(), &Mapping::kind);
  if (mapping == kMappings.end() || !field.type.origin().empty()) return std::nullopt;
  Element element{
      .name = field.name, .type = mapping->stored, .precision = field.type.precision(), .scale = field.type.scale()};
  if (element.precision > kMaxInt32Digits) element.type->physical = Physical::kInt64;
  if (element.precision > kMaxShortDecimalDigits) {
    element.type->physical = Physical::kFixedBytes;
    // The fewest bytes that hold every value and a sign.
    for (Int128 rest = PowerOfTen(field.type.precision()); rest > 0; rest >>= element.fixed_bytes == 1 ? 7 : 8)
      ++element.fixed_bytes;
  }
  return element;
}

FixedLayout LayoutOf(const Element& element) {
  const Physical physical = element.type->physical;
  if (physical == Physical::kBytes) return {Form::kBytes};
  if (physical == Physical::kFixedBytes) return {Form::kBigEndian, static_cast<size_t>(element.fixed_bytes)};
  const bool is_floating = physical == Physical::kFloat || physical == Physical::kDouble;
  const bool is_long = physical == Physical::kInt64 || physical == Physical::kDouble;
  return {is_floating ? Form::kFloating : Form::kSigned, is_long ? sizeof(int64_t) : sizeof(int32_t)};
}

void AddField(const Element& element, const Type& type, MappedSchema& mapped) {
  const bool nullable = element.repetition == Repetition::kOptional;
  const uint8_t definition = nullable ? 1 : 0;
  const std::string name(element.name);
  Leaf leaf{mapped.shapes.size(), {name}, type, element.type->physical, LayoutOf(element), definition};
  mapped.shapes.push_back({.type = type, .nullable = nullable, .definition = definition, .leaf = std::move(leaf)});
  mapped.schema.push_back({name, type});
}

// Before anything walks the tree by recursion.
void CheckDepth(std::span<const Element> elements) {
  std::vector<int64_t> children_left;
  for (const Element& element : elements) {
    while (!children_left.empty() && children_left.back() == 0) children_left.pop_back();
    if (!children_left.empty()) --children_left.back();
    if (element.children > 0) children_left.push_back(element.children);
    if (std::ssize(children_left) > kMaxSchemaDepth) RefuseDeepNesting();
  }
}

}  // namespace

void RefuseDeepNesting() {
  Throw(ErrorKind::kFailed, "a column is nested too deeply: the limit is {} structs, or half as many lists",
        kMaxSchemaDepth);
}

MappedSchema MapForWriting(const Schema& schema) {
  MappedSchema mapped;
  ByteWriter elements;
  StructWriter::AppendListHeader(Wire::kStruct, schema.size() + 1, elements);
  WriteElement({.name = "schema", .repetition = Repetition::kRequired, .children = std::ssize(schema)}, elements);
  for (const Field& field : schema) {
    const std::optional<Element> element = SimpleElementOf(field);
    if (!element) return LoadLibrary().map_for_writing(schema);
    WriteElement(*element, elements);
    AddField(*element, field.type, mapped);
  }
  mapped.stored.elements = elements.view();
  return mapped;
}

MappedSchema MapForReading(const StoredSchema& stored, std::span<const std::string> nanosecond_fields) {
  std::vector<Element> elements;
  ThriftReader thrift(stored.elements, Wire::kList);
  thrift.List([&] { elements.push_back(ReadElement(thrift)); });
  CheckDepth(elements);
  MappedSchema mapped;
  bool simple = stored.arrow_schema.empty() && !elements.empty() && elements[0].children == std::ssize(elements) - 1;
  for (size_t i = 1; simple && i < elements.size(); ++i) {
    const std::optional<Type> type = SimpleTypeOf(elements[i]);
    simple = type.has_value();
    if (simple) AddField(elements[i], *type, mapped);
  }
  return simple ? mapped : LoadLibrary().map_for_reading(stored, nanosecond_fields);
}

}  // namespace sluice::parquet_io
