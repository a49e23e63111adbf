#include "common/connector/parquet/footer.h"

#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <array>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/arrow/arrow_types.h"

namespace sluice::parquet_io {
namespace {

using Form = FixedLayout::Form;
using parquet::LogicalType;

// Levels are held in bytes, and each list takes two.
constexpr int kMaxDefinition = 250;
constexpr int64_t kLargestChunkBytes = int64_t{1} << 40;
constexpr int64_t kTrailerBytes = sizeof(uint32_t) + kMagic.size();

// Turns libparquet's exceptions into ours.
template <typename Action>
auto Guarded(Action action) {
  try {
    return action();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& exception) {
    Throw(ErrorKind::kFailed, "its footer cannot be read: {}", Trim(exception.what()));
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
  if (levels.def_level > kMaxDefinition)
    Throw(ErrorKind::kFailed, "a column is nested more than {} levels deep", kMaxDefinition / 2);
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

// Parquet's own types do not tell a time zone, a duration or a dictionary; Arrow's readers take those from here.
std::shared_ptr<const arrow::KeyValueMetadata> StoredSchema(const arrow::Schema& schema) {
  const std::string serialized = Require(arrow::ipc::SerializeSchema(schema))->ToString();
  return arrow::key_value_metadata({"ARROW:schema"}, {arrow::util::base64_encode(serialized)});
}

void DescribeChunk(const ChunkSummary& chunk, int64_t offset, parquet::ColumnChunkMetaDataBuilder& builder) {
  parquet::EncodedStatistics statistics;
  statistics.set_null_count(chunk.nulls);
  if (chunk.extremes) {
    statistics.set_min(chunk.extremes->least).set_max(chunk.extremes->greatest);
    statistics.is_min_value_exact = statistics.is_max_value_exact = chunk.extremes->exact;
  }
  builder.SetStatistics(statistics);
  const bool has_dictionary = chunk.dictionary_bytes > 0;
  std::map<parquet::Encoding::type, int32_t> dictionary_pages;
  std::map<parquet::Encoding::type, int32_t> data_pages;
  if (has_dictionary) dictionary_pages[parquet::Encoding::PLAIN] = 1;
  for (const auto& [encoding, pages] : chunk.data_pages)
    data_pages[static_cast<parquet::Encoding::type>(encoding)] = pages;
  builder.Finish(chunk.slots, has_dictionary ? offset : 0, -1, offset + chunk.dictionary_bytes, chunk.stored_bytes,
                 chunk.plain_bytes, has_dictionary, false, dictionary_pages, data_pages);
}

std::string ReadExactly(InputFile& file, int64_t offset, int64_t size) {
  std::string bytes(static_cast<size_t>(size), '\0');
  if (file.ReadAt(offset, bytes.data(), bytes.size()) != bytes.size()) Damaged("it ends too early");
  return bytes;
}

int64_t ReadFooterSize(InputFile& file) {
  const bool too_short = file.size() < kTrailerBytes + static_cast<int64_t>(kMagic.size());
  const std::string trailer = too_short ? "" : ReadExactly(file, file.size() - kTrailerBytes, kTrailerBytes);
  if (trailer.ends_with("PARE")) Throw(ErrorKind::kFailed, "encrypted Parquet files cannot be read");
  if (!trailer.ends_with(kMagic)) Throw(ErrorKind::kFailed, "it is not a Parquet file, or it was cut short");
  const int64_t size = LoadUnaligned<uint32_t>(trailer.data());
  if (size > file.size() - kTrailerBytes) Damaged("its footer is larger than the file");
  return size;
}

int64_t FirstByte(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  const int64_t data = chunk.data_page_offset();
  return dictionary > 0 && (dictionary < data || data == 0) ? dictionary : data;
}

}  // namespace

int CompressionOfChoice(size_t choice) {
  using Compression = arrow::Compression;
  return std::array{Compression::SNAPPY, Compression::ZSTD,   Compression::GZIP,
                    Compression::LZ4,    Compression::BROTLI, Compression::UNCOMPRESSED}[choice];
}

FooterWriter::FooterWriter(const Schema& schema, int compression)
    : properties_(parquet::WriterProperties::Builder()
                      .created_by("sluice version 1.0.0")
                      ->compression(static_cast<arrow::Compression::type>(compression))
                      ->enable_store_decimal_as_integer()
                      ->build()) {
  const std::shared_ptr<arrow::Schema> arrow_schema = ToArrowSchema(schema, Dictionaries::kKeep);
  if (std::ranges::any_of(schema, HasOrigin)) stored_schema_ = StoredSchema(*arrow_schema);
  Require(parquet::arrow::ToParquetSchema(arrow_schema.get(), *properties_, &descriptor_));
  const std::vector<parquet::arrow::SchemaField> fields = FieldsOf(*descriptor_, nullptr);
  for (size_t i = 0; i < schema.size(); ++i) shapes_.push_back(ShapeOf(fields[i], schema[i].type, *descriptor_));
}

std::string FooterWriter::Write(std::span<const PlacedFragment> fragments) const {
  const auto file = parquet::FileMetaDataBuilder::Make(descriptor_.get(), properties_);
  for (const PlacedFragment& fragment : fragments) {
    int64_t offset = fragment.offset;
    for (const RowGroupSummary& group : Decode<std::vector<RowGroupSummary>>(fragment.summary)) {
      parquet::RowGroupMetaDataBuilder& builder = *file->AppendRowGroup();
      int64_t plain_bytes = 0;
      for (const ChunkSummary& chunk : group.chunks) {
        DescribeChunk(chunk, offset, *builder.NextColumnChunk());
        offset += chunk.stored_bytes;
        plain_bytes += chunk.plain_bytes;
      }
      builder.set_num_rows(group.rows);
      builder.Finish(plain_bytes);
    }
  }
  ByteWriter footer;
  footer.Append(file->Finish(stored_schema_)->SerializeToString());
  footer.AppendValue(static_cast<uint32_t>(footer.size()));
  footer.Append(kMagic);
  return std::string(footer.view());
}

Footer::Footer(InputFile& file, std::span<const std::string> nanosecond_fields) {
  const int64_t size = ReadFooterSize(file);
  data_end_ = file.size() - kTrailerBytes - size;
  const std::string bytes = ReadExactly(file, data_end_, size);
  Guarded([&] {
    auto length = static_cast<uint32_t>(size);
    metadata_ = parquet::FileMetaData::Make(bytes.data(), &length);
    const parquet::SchemaDescriptor& descriptor = *metadata_->schema();
    const auto fields = FieldsOf(descriptor, metadata_->key_value_metadata());
    const auto finer_fields = nanosecond_fields.empty()
                                  ? fields
                                  : FieldsOf(descriptor, metadata_->key_value_metadata(), arrow::TimeUnit::NANO);
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::string& name = fields[i].field->name();
      const auto& field = std::ranges::count(nanosecond_fields, name) > 0 ? finer_fields[i] : fields[i];
      schema_.push_back({name, FromArrowType(field.field->type())});
      shapes_.push_back(ShapeOf(field, schema_.back().type, descriptor));
    }
  });
}

size_t Footer::groups() const { return static_cast<size_t>(metadata_->num_row_groups()); }

int64_t Footer::Rows(size_t group) const {
  return Guarded([&] { return metadata_->RowGroup(static_cast<int>(group))->num_rows(); });
}

int64_t Footer::Offset(size_t group) const {
  if (shapes_.empty()) return 0;
  return Guarded([&] { return FirstByte(*metadata_->RowGroup(static_cast<int>(group))->ColumnChunk(0)); });
}

ChunkPlace Footer::Place(size_t group, const Leaf& leaf) const {
  return Guarded([&] {
    const auto chunk = metadata_->RowGroup(static_cast<int>(group))->ColumnChunk(static_cast<int>(leaf.index));
    if (!chunk->file_path().empty())
      Throw(ErrorKind::kFailed, "its data is in another file; read the data files alone");
    ChunkPlace place{FirstByte(*chunk), chunk->total_compressed_size(),
                     std::clamp<int64_t>(chunk->total_uncompressed_size(), 0, kLargestChunkBytes), chunk->num_values(),
                     chunk->compression()};
    if (place.offset < 0 || place.size < 0 || place.slots < 0 || place.size > data_end_ - place.offset) {
      Damaged("a column chunk lies outside it");
    }
    // Old versions of parquet-mr left the header of the dictionary page out of the size.
    constexpr int64_t kLongestDictionaryHeader = 100;
    place.size = std::min(place.size + kLongestDictionaryHeader, data_end_ - place.offset);
    return place;
  });
}

ChunkStatistics Footer::Statistics(size_t group, const Leaf& leaf) const {
  return Guarded([&] {
    const auto chunk = metadata_->RowGroup(static_cast<int>(group))->ColumnChunk(static_cast<int>(leaf.index));
    ChunkStatistics result;
    const auto stored = chunk->encoded_statistics();
    if (!stored) return result;
    if (stored->has_null_count) result.nulls = stored->null_count;
    if (stored->has_min && stored->has_max) result.extremes = {stored->min(), stored->max()};
    return result;
  });
}

}  // namespace sluice::parquet_io
