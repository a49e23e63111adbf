#include "common/connector/mongo/encoder.h"

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/text/format.h"

namespace sluice::mongo {
namespace {

template <typename T>
void PutScalar(Kind kind, std::string_view name, T value, std::string& out) {
  PutName(kind, name, out);
  PutBytes(value, out);
}

void PutValue(std::string_view name, const Bson& value, std::string& out) {
  PutName(value.kind, name, out);
  out += value.bytes;
}

void PutTime(std::string_view name, const Column& column, size_t row, int64_t per_millisecond, std::string& out) {
  const int64_t time = column.data<int64_t>()[row];
  if (time % per_millisecond != 0) {
    Throw(ErrorKind::kFailed, "MongoDB keeps only milliseconds of {}; cut it with date_trunc('millisecond', ...)",
          FormatValue(Value::At(column, row)));
  }
  PutScalar(Kind::kDate, name, time / per_millisecond, out);
}

void PutDecimal(std::string_view name, const Column& column, size_t row, std::string& out) {
  const Int128 unscaled =
      column.type.storage() == Storage::kInt64 ? column.data<int64_t>()[row] : column.data<Int128>()[row];
  const std::optional<UInt128> bits = TryDecimal({unscaled, -column.type.scale()});
  if (!bits) Throw(ErrorKind::kFailed, "MongoDB keeps only 34 digits of {}", FormatValue(Value::At(column, row)));
  PutScalar(Kind::kDecimal, name, *bits, out);
}

void PutText(std::string_view name, std::string_view text, bool as_object_id, std::string& out) {
  if (const std::optional<Bson> id = as_object_id ? TryObjectId(text) : std::nullopt) return PutValue(name, *id, out);
  PutName(Kind::kString, name, out);
  PutString(text, out);
}

void PutJson(std::string_view name, std::string_view json, std::string& out) {
  const std::optional<Bson> value = TryParseJson(json);
  if (!value) Throw(ErrorKind::kFailed, "MongoDB cannot hold the JSON {}; cast it to text", Quoted(json));
  PutValue(name, *value, out);
}

void PutNested(std::string_view name, const Column& column, size_t row, bool as_object_id, std::string& out) {
  const bool is_list = column.type.is(TypeKind::kList);
  PutName(is_list ? Kind::kArray : Kind::kDocument, name, out);
  const size_t begin = BeginDocument(out);
  if (is_list) {
    const ListEntry entry = column.data<ListEntry>()[row];
    for (uint32_t i = 0; i < entry.size; ++i) {
      PutField(std::to_string(i), column.children[0], entry.offset + i, as_object_id, out);
    }
  } else {
    for (size_t i = 0; i < column.children.size(); ++i) {
      PutField(column.type.fields()[i].name, column.children[i], row, as_object_id, out);
    }
  }
  EndDocument(begin, out);
}

}  // namespace

std::optional<std::string> Unwritable(const Field& column) {
  if (column.name.find('\0') != std::string::npos) return Format("the name {} holds a NUL", Quoted(column.name));
  if (column.type.is(TypeKind::kOpaque)) return Format("{} is of a type that BSON lacks", Quoted(column.name));
  for (const Field& field : column.type.fields()) {
    if (std::optional<std::string> reason = Unwritable(field)) return reason;
  }
  return std::nullopt;
}

void PutField(std::string_view name, const Column& column, size_t row, bool as_object_id, std::string& out) {
  if (column.type.is(TypeKind::kNull) || column.IsNull(row)) return PutName(Kind::kNull, name, out);
  switch (column.type.kind()) {
    case TypeKind::kBool:
      return PutScalar(Kind::kBool, name, column.data<uint8_t>()[row], out);
    case TypeKind::kInt:
      return PutScalar(Kind::kInt32, name, column.data<int32_t>()[row], out);
    case TypeKind::kBigint:
      return PutScalar(Kind::kInt64, name, column.data<int64_t>()[row], out);
    case TypeKind::kFloat:
      return PutScalar<double>(Kind::kDouble, name, column.data<float>()[row], out);
    case TypeKind::kDouble:
      return PutScalar(Kind::kDouble, name, column.data<double>()[row], out);
    case TypeKind::kDecimal:
      return PutDecimal(name, column, row, out);
    case TypeKind::kText:
      return PutText(name, column.data<Text>()[row].view(), as_object_id, out);
    case TypeKind::kJson:
      return PutJson(name, column.data<Text>()[row].view(), out);
    case TypeKind::kBytes:
      PutScalar(Kind::kBinary, name, column.data<Text>()[row].size(), out);
      (out += '\0') += column.data<Text>()[row].view();
      return;
    case TypeKind::kDate:
      return PutScalar(Kind::kDate, name, column.data<int32_t>()[row] * kDayMilliseconds, out);
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return PutTime(name, column, row, 1000, out);
    case TypeKind::kTimestampNs:
      return PutTime(name, column, row, 1'000'000, out);
    case TypeKind::kList:
    case TypeKind::kStruct:
      return PutNested(name, column, row, as_object_id, out);
    default:
      return PutText(name, FormatValue(Value::At(column, row)), false, out);
  }
}

}  // namespace sluice::mongo
