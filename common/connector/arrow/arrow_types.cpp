#include "common/connector/arrow/arrow_types.h"

#include <arrow/extension/json.h>
#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>

#include <algorithm>

#include "common/base/error.h"

namespace sluice {
namespace {

using ArrowType = std::shared_ptr<arrow::DataType>;
using Id = arrow::Type;
using Form = FixedLayout::Form;

constexpr int kUnsigned64Digits = 20;
constexpr int64_t kDayMilliseconds = 86'400'000;

template <typename T>
const T& As(const ArrowType& type) {
  return static_cast<const T&>(*type);
}

bool IsExtension(const ArrowType& type, std::string_view name) {
  return type->id() == Id::EXTENSION && As<arrow::ExtensionType>(type).extension_name() == name;
}

bool HoldsDictionary(const ArrowType& type) {
  return StorageOf(type)->id() == Id::DICTIONARY ||
         std::ranges::any_of(StorageOf(type)->fields(),
                             [](const auto& field) { return HoldsDictionary(field->type()); });
}

// An origin is a schema of one field, in Arrow's IPC format.
std::string ToOrigin(const ArrowType& type) {
  return Require(arrow::ipc::SerializeSchema(arrow::Schema({arrow::field("", type)})))->ToString();
}

ArrowType FromOrigin(std::string_view origin) {
  arrow::io::BufferReader reader(arrow::Buffer::FromString(std::string(origin)));
  arrow::ipc::DictionaryMemo dictionaries;
  return Require(arrow::ipc::ReadSchema(&reader, &dictionaries))->field(0)->type();
}

Schema FromArrowFields(const arrow::FieldVector& fields) {
  Schema schema;
  for (const auto& field : fields) schema.push_back({field->name(), FromArrowType(field->type())});
  return schema;
}

Type FromDecimal(const arrow::DecimalType& type) {
  const bool fits = type.precision() <= kMaxDecimalDigits && type.scale() >= 0 && type.scale() <= type.precision();
  return fits ? Type::Decimal(type.precision(), type.scale()) : TypeKind::kOpaque;
}

Type FromTimestamp(const arrow::TimestampType& type) {
  if (type.unit() == arrow::TimeUnit::NANO) return TypeKind::kTimestampNs;
  return type.timezone().empty() ? TypeKind::kTimestamp : TypeKind::kTimestampTz;
}

// The narrowest of our types that holds every value.
Type Widened(const ArrowType& type) {
  if (IsExtension(type, "arrow.json")) return TypeKind::kJson;
  if (IsExtension(type, "arrow.uuid")) return TypeKind::kText;
  switch (type->id()) {
    case Id::NA:
      return TypeKind::kNull;
    case Id::BOOL:
      return TypeKind::kBool;
    case Id::INT8:
    case Id::UINT8:
    case Id::INT16:
    case Id::UINT16:
    case Id::INT32:
      return TypeKind::kInt;
    case Id::UINT32:
    case Id::INT64:
    case Id::DURATION:
      return TypeKind::kBigint;
    case Id::UINT64:
      return Type::Decimal(kUnsigned64Digits, 0);
    case Id::HALF_FLOAT:
    case Id::FLOAT:
      return TypeKind::kFloat;
    case Id::DOUBLE:
      return TypeKind::kDouble;
    case Id::DECIMAL32:
    case Id::DECIMAL64:
    case Id::DECIMAL128:
    case Id::DECIMAL256:
      return FromDecimal(As<arrow::DecimalType>(type));
    case Id::STRING:
    case Id::LARGE_STRING:
    case Id::STRING_VIEW:
      return TypeKind::kText;
    case Id::BINARY:
    case Id::LARGE_BINARY:
    case Id::BINARY_VIEW:
    case Id::FIXED_SIZE_BINARY:
      return TypeKind::kBytes;
    case Id::DATE32:
    case Id::DATE64:
      return TypeKind::kDate;
    case Id::TIME32:
    case Id::TIME64:
      return As<arrow::TimeType>(type).unit() == arrow::TimeUnit::NANO ? TypeKind::kText : TypeKind::kTime;
    case Id::TIMESTAMP:
      return FromTimestamp(As<arrow::TimestampType>(type));
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::LIST_VIEW:
    case Id::LARGE_LIST_VIEW:
    case Id::FIXED_SIZE_LIST:
    case Id::MAP:
      return Type::List(FromArrowType(type->field(0)->type()));
    case Id::STRUCT:
      return Type::Struct(FromArrowFields(type->fields()));
    case Id::DICTIONARY:
      return FromArrowType(As<arrow::DictionaryType>(type).value_type());
    case Id::EXTENSION:
      return FromArrowType(StorageOf(type));
    default:
      return TypeKind::kOpaque;
  }
}

ArrowType ToArrowType(const Type& type, Dictionaries dictionaries);

arrow::FieldVector ToArrowFields(std::span<const Field> fields, Dictionaries dictionaries) {
  arrow::FieldVector result;
  for (const Field& field : fields) result.push_back(arrow::field(field.name, ToArrowType(field.type, dictionaries)));
  return result;
}

// Whatever the type's own origin.
ArrowType UsualArrowType(const Type& type, Dictionaries dictionaries) {
  switch (type.kind()) {
    case TypeKind::kBool:
      return arrow::boolean();
    case TypeKind::kInt:
      return arrow::int32();
    case TypeKind::kBigint:
      return arrow::int64();
    case TypeKind::kFloat:
      return arrow::float32();
    case TypeKind::kDouble:
      return arrow::float64();
    case TypeKind::kDecimal:
      return arrow::decimal128(type.precision(), type.scale());
    case TypeKind::kText:
      return arrow::utf8();
    case TypeKind::kBytes:
    case TypeKind::kOpaque:
      return arrow::binary();
    case TypeKind::kJson:
      return arrow::extension::json();
    case TypeKind::kDate:
      return arrow::date32();
    case TypeKind::kTime:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case TypeKind::kTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case TypeKind::kTimestampTz:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case TypeKind::kTimestampNs:
      return arrow::timestamp(arrow::TimeUnit::NANO);
    case TypeKind::kInterval:
      return arrow::month_day_nano_interval();
    case TypeKind::kList:
      return arrow::list(ToArrowType(type.element(), dictionaries));
    case TypeKind::kStruct:
      return arrow::struct_(ToArrowFields(type.fields(), dictionaries));
    default:
      return arrow::null();
  }
}

ArrowType ToArrowType(const Type& type, Dictionaries dictionaries) {
  if (type.origin().empty()) return UsualArrowType(type, dictionaries);
  ArrowType origin = FromOrigin(type.origin());
  if (dictionaries == Dictionaries::kKeep) return origin;
  if (origin->id() == Id::DICTIONARY) origin = As<arrow::DictionaryType>(origin).value_type();
  return HoldsDictionary(origin) ? UsualArrowType(type, dictionaries) : origin;
}

FixedLayout TimeLayout(size_t width, arrow::TimeUnit::type unit) {
  if (unit == arrow::TimeUnit::SECOND) return {Form::kSigned, width, 1'000'000};
  return {Form::kSigned, width, unit == arrow::TimeUnit::MILLI ? 1000 : 1};
}

}  // namespace

void Require(const arrow::Status& status) {
  if (!status.ok()) throw Error(ErrorKind::kFailed, status.message());
}

Type FromArrowType(const ArrowType& type) {
  const Type ours = Widened(type);
  return UsualArrowType(ours, Dictionaries::kKeep)->Equals(type) ? ours : ours.WithOrigin(ToOrigin(type));
}

Schema FromArrowSchema(const arrow::Schema& schema) { return FromArrowFields(schema.fields()); }

std::shared_ptr<arrow::Schema> ToArrowSchema(const Schema& schema, Dictionaries dictionaries) {
  return arrow::schema(ToArrowFields(schema, dictionaries));
}

const ArrowType& StorageOf(const ArrowType& type) {
  return type->id() == Id::EXTENSION ? As<arrow::ExtensionType>(type).storage_type() : type;
}

FixedLayout LayoutOf(const ArrowType& type, const Type& ours) {
  const ArrowType& storage = StorageOf(type);
  const auto width = static_cast<size_t>(storage->byte_width());
  if (IsExtension(type, "arrow.uuid")) return {Form::kUuid, width};
  if (ours.is(TypeKind::kOpaque) || ours.is(TypeKind::kBytes)) return {Form::kBytes, width};
  if (ours.is(TypeKind::kText)) return {Form::kNanoTime, width};
  if (ours.is(TypeKind::kInterval)) return {Form::kNanoInterval, width};
  if (ours.is(TypeKind::kTime)) return TimeLayout(width, As<arrow::TimeType>(storage).unit());
  if (storage->id() == Id::TIMESTAMP) return TimeLayout(width, As<arrow::TimestampType>(storage).unit());
  if (storage->id() == Id::DATE64) return {Form::kSigned, width, 1, kDayMilliseconds};
  if (ours.is_floating()) return {storage->id() == Id::HALF_FLOAT ? Form::kHalf : Form::kFloating, width};
  return {arrow::is_unsigned_integer(storage->id()) ? Form::kUnsigned : Form::kSigned, width};
}

}  // namespace sluice
