// The functions behind parquet_io::LoadLibrary(): schemas of any kind, and the codecs other than Snappy.

#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>
#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/arrow/arrow_types.h"
#include "common/connector/parquet/footer.h"
#include "common/connector/parquet/library.h"

namespace sluice::parquet_io {
namespace {

using Form = FixedLayout::Form;
using parquet::LogicalType;

// Turns libparquet's exceptions into ours.
template <typename Action>
MappedSchema Guarded(Action action) {
  try {
    return action();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& exception) {
    Throw(ErrorKind::kFailed, "the schema is not valid: {}", Trim(exception.what()));
  }
}

LogicalType::TimeUnit::unit TimeUnitOf(const LogicalType& logical) {
  if (logical.is_time()) return static_cast<const parquet::TimeLogicalType&>(logical).time_unit();
  if (logical.is_timestamp()) return static_cast<const parquet::TimestampLogicalType&>(logical).time_unit();
  return LogicalType::TimeUnit::UNKNOWN;
}

FixedLayout IntegerLayout(const LogicalType& logical, const Type& type, size_t width) {
  if (type.is(TypeKind::kText)) return {Form::kNanoTime, width};
  // The small unsigned types fit a signed int, which is faster to convert.
  if (logical.is_int() && type.width() > width && !static_cast<const parquet::IntLogicalType&>(logical).is_signed()) {
    return {Form::kUnsigned, width};
  }
  return {Form::kSigned, width, TimeUnitOf(logical) == LogicalType::TimeUnit::MILLIS ? 1000 : 1};
}

FixedLayout LayoutOf(const parquet::ColumnDescriptor& column, const Type& type) {
  const LogicalType& logical = *column.logical_type();
  const bool is_fixed = column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY;
  const auto width =
      static_cast<size_t>(is_fixed ? column.type_length() : parquet::GetTypeByteSize(column.physical_type()));
  switch (column.physical_type()) {
    case parquet::Type::BYTE_ARRAY:
      return {logical.is_decimal() ? Form::kBigEndian : Form::kBytes};
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      if (logical.is_decimal()) return {Form::kBigEndian, width};
      if (logical.is_float16()) return {Form::kHalf, width};
      return {type.is(TypeKind::kText) ? Form::kUuid : Form::kBytes, width};
    case parquet::Type::FLOAT:
    case parquet::Type::DOUBLE:
      return {Form::kFloating, width};
    default:
      return IntegerLayout(logical, type, width);
  }
}

Shape ShapeOf(const parquet::arrow::SchemaField& field, const Type& type, const parquet::SchemaDescriptor& descriptor) {
  const auto& levels = field.level_info;
  if (levels.def_level > kMaxSchemaDepth) RefuseDeepNesting();
  Shape shape{type, field.field->nullable(), static_cast<uint8_t>(levels.def_level),
              static_cast<uint8_t>(levels.rep_level), static_cast<uint8_t>(levels.repeated_ancestor_def_level)};
  if (field.children.size() != type.fields().size() || field.is_leaf() != field.children.empty() ||
      field.is_leaf() == type.is_nested()) {
    Throw(ErrorKind::kFailed, "the field {} has a type that cannot be stored or read: {}", Quoted(field.field->name()),
          field.field->type()->ToString());
  }
  for (size_t i = 0; i < field.children.size(); ++i) {
    shape.children.push_back(ShapeOf(field.children[i], type.fields()[i].type, descriptor));
  }
  if (field.is_leaf()) {
    const parquet::ColumnDescriptor& column = *descriptor.Column(field.column_index);
    shape.leaf = {static_cast<size_t>(field.column_index),
                  column.path()->ToDotVector(),
                  type,
                  static_cast<Physical>(column.physical_type()),
                  LayoutOf(column, type),
                  shape.definition,
                  shape.repetition};
  }
  return shape;
}

// The Arrow fields that libparquet reads a schema as, with their levels.
std::vector<parquet::arrow::SchemaField> FieldsOf(const parquet::SchemaDescriptor& descriptor,
                                                  const std::shared_ptr<const arrow::KeyValueMetadata>& metadata,
                                                  arrow::TimeUnit::type int96_unit = arrow::TimeUnit::MICRO) {
  parquet::ArrowReaderProperties properties;
  properties.set_arrow_extensions_enabled(true);
  properties.set_coerce_int96_timestamp_unit(int96_unit);
  parquet::arrow::SchemaManifest manifest;
  Require(parquet::arrow::SchemaManifest::Make(&descriptor, metadata, properties, &manifest));
  return std::move(manifest.schema_fields);
}

bool HasOrigin(const Field& field) {
  return !field.type.origin().empty() || std::ranges::any_of(field.type.fields(), HasOrigin);
}

MappedSchema MapAnyForWriting(const Schema& schema) {
  return Guarded([&schema] {
    const auto properties = parquet::WriterProperties::Builder().enable_store_decimal_as_integer()->build();
    const std::shared_ptr<arrow::Schema> arrow_schema = ToArrowSchema(schema, Dictionaries::kKeep);
    std::shared_ptr<parquet::SchemaDescriptor> descriptor;
    Require(parquet::arrow::ToParquetSchema(arrow_schema.get(), *properties, &descriptor));
    const auto footer = parquet::FileMetaDataBuilder::Make(descriptor.get(), properties)->Finish();
    MappedSchema mapped{.schema = schema, .stored = SchemaOfFooter(footer->SerializeToString())};
    if (std::ranges::any_of(schema, HasOrigin)) {
      mapped.stored.arrow_schema =
          arrow::util::base64_encode(Require(arrow::ipc::SerializeSchema(*arrow_schema))->ToString());
    }
    const std::vector<parquet::arrow::SchemaField> fields = FieldsOf(*descriptor, nullptr);
    for (size_t i = 0; i < schema.size(); ++i) mapped.shapes.push_back(ShapeOf(fields[i], schema[i].type, *descriptor));
    return mapped;
  });
}

MappedSchema MapAnyForReading(const StoredSchema& stored, std::span<const std::string> nanosecond_fields) {
  return Guarded([&] {
    const std::string bytes = FooterOfSchema(stored);
    auto size = static_cast<uint32_t>(bytes.size());
    const auto footer = parquet::FileMetaData::Make(bytes.data(), &size);
    const parquet::SchemaDescriptor& descriptor = *footer->schema();
    const auto fields = FieldsOf(descriptor, footer->key_value_metadata());
    const auto finer_fields =
        nanosecond_fields.empty() ? fields : FieldsOf(descriptor, footer->key_value_metadata(), arrow::TimeUnit::NANO);
    MappedSchema mapped;
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::string& name = fields[i].field->name();
      const auto& field = std::ranges::count(nanosecond_fields, name) > 0 ? finer_fields[i] : fields[i];
      mapped.schema.push_back({name, FromArrowType(field.field->type())});
      mapped.shapes.push_back(ShapeOf(field, mapped.schema.back().type, descriptor));
    }
    return mapped;
  });
}

class ArrowCodec : public Codec {
 public:
  explicit ArrowCodec(arrow::Compression::type type, int level = arrow::util::kUseDefaultCompressionLevel)
      : codec_(Require(arrow::util::Codec::Create(type, level))) {}

  std::string_view Compress(std::string_view plain) override {
    const int64_t room = codec_->MaxCompressedLen(std::ssize(plain), Unsigned(plain));
    char* out = compressed_.Reserve(static_cast<size_t>(room));
    const int64_t size =
        Require(codec_->Compress(std::ssize(plain), Unsigned(plain), room, reinterpret_cast<uint8_t*>(out)));
    return {out, static_cast<size_t>(size)};
  }

  bool Decompress(std::string_view stored, std::span<char> plain) override {
    auto* out = reinterpret_cast<uint8_t*>(plain.data());
    return codec_->Decompress(std::ssize(stored), Unsigned(stored), std::ssize(plain), out).ValueOr(-1) ==
           std::ssize(plain);
  }

 private:
  static const uint8_t* Unsigned(std::string_view bytes) { return reinterpret_cast<const uint8_t*>(bytes.data()); }

  std::unique_ptr<arrow::util::Codec> codec_;
  ByteWriter compressed_;
};

std::unique_ptr<Codec> MakeArrowCodec(Compression compression) {
  // Arrow's defaults for these two are many times slower, for little gain.
  constexpr int kGzipLevel = 6;
  constexpr int kBrotliLevel = 4;
  switch (compression) {
    case Compression::kGzip:
      return std::make_unique<ArrowCodec>(arrow::Compression::GZIP, kGzipLevel);
    case Compression::kBrotli:
      return std::make_unique<ArrowCodec>(arrow::Compression::BROTLI, kBrotliLevel);
    case Compression::kHadoopLz4:
      return std::make_unique<ArrowCodec>(arrow::Compression::LZ4_HADOOP);
    case Compression::kZstd:
      return std::make_unique<ArrowCodec>(arrow::Compression::ZSTD);
    case Compression::kLz4:
      return std::make_unique<ArrowCodec>(arrow::Compression::LZ4);
    default:
      Throw(ErrorKind::kFailed, "it is compressed with LZO or an unknown codec, which cannot be read");
  }
}

}  // namespace

extern "C" const Library kParquetLibrary{MapAnyForWriting, MapAnyForReading, MakeArrowCodec};

}  // namespace sluice::parquet_io
