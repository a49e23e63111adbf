#include "common/connector/mongo/decoder.h"

#include <simdutf.h>

#include <algorithm>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/text/encodings.h"
#include "common/text/format_scalar.h"
#include "common/text/parse.h"

namespace sluice::mongo {
namespace {

constexpr size_t kMaxBatchBytes = 4 << 20;
constexpr int kBigintDigits = 19;
constexpr size_t kBinaryHeaderBytes = 5;

bool IsUtf8(std::string_view text) {
  unsigned char bits = 0;
  for (const char byte : text) bits |= byte;
  return bits < 0x80 || simdutf::validate_utf8(text.data(), text.size());
}

bool TryAppendText(const Shape& shape, View value, ColumnBuilder& builder) {
  const Family family = FamilyOf(value);
  if (!shape.declared && !shape.holds_only(family)) return false;
  if (family == Family::kString) {
    if (!IsUtf8(value.text())) return false;
    builder.AppendText(value.text());
  } else if (family == Family::kObjectId || family == Family::kUuid) {
    char text[kUuidCharacters];
    builder.AppendText({text, family == Family::kUuid ? WriteUuid(value.bytes.data() + kBinaryHeaderBytes, text)
                                                      : WriteHex(value.bytes, text)});
  } else if (int64_t time = 0; family == Family::kDate && !__builtin_mul_overflow(value.integer(), 1000, &time)) {
    char text[kMaxScalarBytes];
    builder.AppendText({text, WriteTimestampTz(time, text)});
  } else {
    builder.AppendText(ToJson(value));
  }
  return true;
}

template <typename T>
bool TryAppendInteger(std::optional<Int128> value, ColumnBuilder& builder) {
  if (!value || static_cast<T>(*value) != *value) return false;
  builder.Append(static_cast<T>(*value));
  return true;
}

bool TryAppendNumber(const Shape& shape, View value, ColumnBuilder& builder) {
  const Type& type = shape.type;
  if (type.is_floating()) {
    const bool exact = value.is(Kind::kDouble) || (value.is_integer() && FitsDouble(value.integer()));
    if (!exact && !shape.declared) return false;
    type.is(TypeKind::kDouble) ? builder.Append(value.real()) : builder.Append(static_cast<float>(value.real()));
    return true;
  }
  std::optional<Int128> unscaled;
  if (type.is_integer() && value.is_integer()) {
    unscaled = value.integer();
  } else if (const std::optional<Exact> exact = ExactOf(value)) {
    unscaled = exact->Unscaled(type.is_integer() ? kBigintDigits : type.precision(), type.scale());
  }
  if (type.storage() == Storage::kInt32) return TryAppendInteger<int32_t>(unscaled, builder);
  return type.storage() == Storage::kInt64 ? TryAppendInteger<int64_t>(unscaled, builder)
                                           : TryAppendInteger<Int128>(unscaled, builder);
}

bool TryAppendDate(const Type& type, int64_t milliseconds, ColumnBuilder& builder) {
  if (type.is(TypeKind::kDate)) {
    return milliseconds % kDayMilliseconds == 0 && TryAppendInteger<int32_t>(milliseconds / kDayMilliseconds, builder);
  }
  return (type.is(TypeKind::kTimestampTz) || type.is(TypeKind::kTimestamp)) &&
         TryAppendInteger<int64_t>(Int128{milliseconds} * 1000, builder);
}

// By the rules of a cast.
bool TryAppendParsed(std::string_view text, ColumnBuilder& builder) {
  RowErrors errors;
  const Column parsed = ParseColumn(Value::OfText(std::string(text)).Repeat(1), builder.type(), {}, errors);
  if (errors.empty()) builder.AppendAll(parsed);
  return errors.empty();
}

bool TryAppendScalar(const Shape& shape, View value, ColumnBuilder& builder) {
  const Type& type = shape.type;
  if (type.is(TypeKind::kText)) return TryAppendText(shape, value, builder);
  if (value.is_number() && type.is_numeric()) return TryAppendNumber(shape, value, builder);
  if (type.is(TypeKind::kJson)) {
    builder.AppendText(ToJson(value));
  } else if (value.is(Kind::kDate)) {
    return TryAppendDate(type, value.integer(), builder);
  } else if (value.is(Kind::kBool) && type.is(TypeKind::kBool)) {
    builder.Append<uint8_t>(value.bytes[0] != 0);
  } else if (value.is(Kind::kBinary) && type.is(TypeKind::kBytes) &&
             (shape.declared || FamilyOf(value) == Family::kBytes)) {
    builder.AppendText(value.bytes.substr(kBinaryHeaderBytes));
  } else if (!value.is(Kind::kString) || !shape.declared || type.is_nested()) {
    return false;
  } else if (type.is(TypeKind::kBytes)) {
    builder.AppendText(value.text());
  } else {
    return IsUtf8(value.text()) && TryAppendParsed(value.text(), builder);
  }
  return true;
}

}  // namespace

DocumentDecoder::DocumentDecoder(Lesson known, std::span<const uint32_t> fields)
    : known_(std::move(known)),
      fields_(fields.begin(), fields.end()),
      builders_(known_.shape.fields.size()),
      errors_(builders_.size()) {
  for (const uint32_t field : fields_) builders_[field].emplace(known_.shape.fields[field].type);
}

void DocumentDecoder::Add(View document) {
  document_ = document;
  Members members(document);
  for (Member member; members.Next(member);) {
    const std::optional<size_t> field = known_.shape.FindField(member.name);
    if (!field) Outgrow(member.name);
    if (!builders_[*field]) continue;
    field_ = *field;
    if (builders_[field_]->size() > rows_) {
      AddError("it stands twice");
    } else {
      Append(known_.shape.fields[field_], member.value, *builders_[field_]);
    }
  }
  for (const uint32_t field : fields_) {
    if (builders_[field]->size() == rows_) builders_[field]->AppendNull();
  }
  ++rows_;
  bytes_ += document.bytes.size();
}

void DocumentDecoder::Append(Shape& shape, View value, ColumnBuilder& builder) {
  if (value.is_null()) {
    builder.AppendNull();
  } else if (value.is(Kind::kDocument) && shape.type.is(TypeKind::kStruct)) {
    AppendStruct(shape, value, builder);
  } else if (value.is(Kind::kArray) && shape.type.is(TypeKind::kList)) {
    Members members(value);
    for (Member member; members.Next(member);) Append(shape.element[0], member.value, builder.child(0));
    builder.CloseNested();
  } else if (!TryAppendScalar(shape, value, builder)) {
    Refuse(shape, value);
    builder.AppendNull();
  }
}

void DocumentDecoder::AppendStruct(Shape& shape, View document, ColumnBuilder& builder) {
  const size_t row = builder.size();
  Members members(document);
  for (Member member; members.Next(member);) {
    const std::optional<size_t> field = shape.FindField(member.name);
    if (!field) {
      if (!shape.declared) Outgrow(member.name);
    } else if (builder.child(*field).size() > row) {
      AddError(Format("its field {} stands twice", Quoted(member.name)));
    } else {
      Append(shape.fields[*field], member.value, builder.child(*field));
    }
  }
  for (size_t field = 0; field < shape.fields.size(); ++field) {
    if (builder.child(field).size() == row) builder.child(field).AppendNull();
  }
  builder.CloseNested();
}

void DocumentDecoder::Refuse(const Shape& shape, View value) {
  if (value.is(Kind::kString) && !IsUtf8(value.text())) {
    return AddError("the text is not valid UTF-8; declare the column as bytes");
  }
  Shape wider = shape;
  wider.Learn(value, 1);
  wider.Resolve(false);
  const bool grows = wider.families != shape.families || wider.type != shape.type;
  if (grows && !(shape.keeps_type && wider.type.is(TypeKind::kJson))) Outgrow(known_.shape.fields[field_].name);
  AddError(Format("{} is no {}", Quoted(ToJson(value)), shape.type.ToString()));
}

void DocumentDecoder::Outgrow(std::string_view field) const {
  Lesson lesson = known_;
  lesson.shape.Learn(document_);
  lesson.shape_grew = true;
  throw SchemaOutgrown(Format("the sampled documents did not show all that field {} holds", Quoted(field)),
                       Encode(lesson));
}

void DocumentDecoder::AddError(std::string reason) {
  if (const View id = document_["_id"]; !id.is_null()) reason += Format(", in the document with _id {}", ToJson(id));
  errors_[field_].push_back({static_cast<uint32_t>(rows_), std::move(reason)});
}

bool DocumentDecoder::full() const { return rows_ >= kBatchRows || bytes_ >= kMaxBatchBytes; }

DecodedBatch DocumentDecoder::Finish() {
  DecodedBatch batch{.rows = std::exchange(rows_, 0),
                     .fields = std::vector<Column>(builders_.size()),
                     .errors = std::exchange(errors_, std::vector<RowErrors>(builders_.size()))};
  for (const uint32_t field : fields_) {
    batch.fields[field] = builders_[field]->Finish();
    builders_[field]->Reserve(batch.rows);
  }
  bytes_ = 0;
  return batch;
}

}  // namespace sluice::mongo
