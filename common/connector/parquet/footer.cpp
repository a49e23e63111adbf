#include "common/connector/parquet/footer.h"

#include <algorithm>

#include "common/base/codec.h"
#include "common/connector/parquet/thrift.h"

// The numbers of fields are those of parquet.thrift, in the format's specification.
namespace sluice::parquet_io {
namespace {

using Form = FixedLayout::Form;

constexpr int kFormatVersion = 2;
constexpr std::string_view kCreatedBy = "sluice version 0.1.0";
// The footer's key under which Arrow keeps what Parquet's types do not tell: a time zone, a duration, a dictionary.
constexpr std::string_view kArrowSchemaKey = "ARROW:schema";
constexpr int kTypeOrder = 1;
constexpr int64_t kTrailerBytes = sizeof(uint32_t) + kMagic.size();
constexpr int64_t kLargestChunkBytes = int64_t{1} << 40;

void WriteStatistics(const ChunkSummary& chunk, StructWriter fields) {
  fields.Int64(3, chunk.nulls);
  if (!chunk.extremes) return;
  fields.Bytes(5, chunk.extremes->greatest);
  fields.Bytes(6, chunk.extremes->least);
  fields.Bool(7, chunk.extremes->exact);
  fields.Bool(8, chunk.extremes->exact);
}

void WritePageCount(PageKind kind, Encoding encoding, int32_t pages, ByteWriter& out) {
  StructWriter fields(out);
  fields.Int32(1, kind);
  fields.Int32(2, encoding);
  fields.Int32(3, pages);
}

void WriteChunk(const ChunkSummary& chunk, const Leaf& leaf, Compression compression, int64_t offset, ByteWriter& out) {
  const bool has_dictionary = chunk.dictionary_bytes > 0;
  std::vector<Encoding> encodings{Encoding::kRle};
  if (has_dictionary && !chunk.data_pages.contains(Encoding::kPlain)) encodings.push_back(Encoding::kPlain);
  for (const auto& [encoding, pages] : chunk.data_pages) encodings.push_back(encoding);

  StructWriter outer(out);
  outer.Int64(2, 0);  // No longer used, but still required.
  StructWriter fields = outer.Struct(3);
  fields.Int32(1, leaf.physical);
  fields.List(2, Wire::kInt32, encodings.size());
  for (const Encoding encoding : encodings) out.AppendZigzag(static_cast<int32_t>(encoding));
  fields.List(3, Wire::kBytes, leaf.path.size());
  for (const std::string& name : leaf.path) StructWriter::AppendBytes(name, out);
  fields.Int32(4, compression);
  fields.Int64(5, chunk.slots);
  fields.Int64(6, chunk.plain_bytes);
  fields.Int64(7, chunk.stored_bytes);
  fields.Int64(9, offset + chunk.dictionary_bytes);
  if (has_dictionary) fields.Int64(11, offset);
  WriteStatistics(chunk, fields.Struct(12));
  fields.List(13, Wire::kStruct, chunk.data_pages.size() + (has_dictionary ? 1 : 0));
  if (has_dictionary) WritePageCount(PageKind::kDictionary, Encoding::kPlain, 1, out);
  for (const auto& [encoding, pages] : chunk.data_pages) WritePageCount(PageKind::kData, encoding, pages, out);
}

// Returns where the group ends.
int64_t WriteRowGroup(const RowGroupSummary& group, std::span<const Leaf* const> leaves, Compression compression,
                      int64_t offset, ByteWriter& out) {
  StructWriter fields(out);
  int64_t end = offset;
  int64_t plain_bytes = 0;
  fields.List(1, Wire::kStruct, leaves.size());
  for (size_t i = 0; i < leaves.size(); ++i) {
    const ChunkSummary& chunk = group.chunks.at(i);
    WriteChunk(chunk, *leaves[i], compression, end, out);
    end += chunk.stored_bytes;
    plain_bytes += chunk.plain_bytes;
  }
  fields.Int64(2, plain_bytes);
  fields.Int64(3, group.rows);
  fields.Int64(5, offset);
  fields.Int64(6, end - offset);
  return end;
}

struct WrittenGroups {
  ByteWriter bytes;
  size_t count = 0;
  int64_t rows = 0;
};

void WriteFile(const StoredSchema& schema, const WrittenGroups& groups, size_t leaves, ByteWriter& out) {
  StructWriter fields(out);
  fields.Int32(1, kFormatVersion);
  fields.Field(2, Wire::kList).Append(schema.elements);
  fields.Int64(3, groups.rows);
  fields.List(4, Wire::kStruct, groups.count).Append(groups.bytes.view());
  if (!schema.arrow_schema.empty()) {
    StructWriter pair(fields.List(5, Wire::kStruct, 1));
    pair.Bytes(1, kArrowSchemaKey);
    pair.Bytes(2, schema.arrow_schema);
  }
  fields.Bytes(6, kCreatedBy);
  if (leaves > 0) fields.List(7, Wire::kStruct, leaves);
  for (size_t leaf = 0; leaf < leaves; ++leaf) StructWriter(out).Struct(kTypeOrder);
}

// Takes a field of the footer if it is part of the schema.
void ReadSchemaField(ThriftReader& thrift, int field, StoredSchema& schema) {
  if (field == 2) schema.elements = thrift.Raw();
  if (field != 5) return;
  thrift.List([&] {
    std::string_view key;
    thrift.Struct([&](int number) {
      if (number == 1) key = thrift.Bytes();
      if (number == 2 && key == kArrowSchemaKey) schema.arrow_schema = thrift.Bytes();
    });
  });
}

void ReadStatistics(ThriftReader& thrift, ChunkEntry& chunk) {
  thrift.Struct([&](int number) {
    if (number == 1) chunk.signed_greatest = thrift.Bytes();
    if (number == 2) chunk.signed_least = thrift.Bytes();
    if (number == 3) chunk.nulls = thrift.Integer();
    if (number == 5) chunk.greatest = thrift.Bytes();
    if (number == 6) chunk.least = thrift.Bytes();
  });
}

void ReadChunkDetail(ThriftReader& thrift, ChunkEntry& chunk) {
  ChunkPlace& place = chunk.place;
  int64_t dictionary_offset = 0;
  thrift.Struct([&](int number) {
    if (number == 4) place.compression = static_cast<Compression>(thrift.Integer());
    if (number == 5) place.slots = thrift.Integer();
    if (number == 6) place.plain_bytes = std::clamp<int64_t>(thrift.Integer(), 0, kLargestChunkBytes);
    if (number == 7) place.size = thrift.Integer();
    if (number == 9) place.offset = thrift.Integer();
    if (number == 11) dictionary_offset = thrift.Integer();
    if (number == 12) ReadStatistics(thrift, chunk);
  });
  // Some writers give either offset as 0.
  if (dictionary_offset > 0 && (dictionary_offset < place.offset || place.offset == 0))
    place.offset = dictionary_offset;
}

ChunkEntry ReadChunk(ThriftReader& thrift) {
  ChunkEntry chunk;
  thrift.Struct([&](int number) {
    if (number == 1) chunk.in_other_file = !thrift.Bytes().empty();
    if (number == 3) ReadChunkDetail(thrift, chunk);
  });
  return chunk;
}

RowGroupEntry ReadRowGroup(ThriftReader& thrift) {
  RowGroupEntry group;
  thrift.Struct([&](int number) {
    if (number == 1) thrift.List([&] { group.chunks.push_back(ReadChunk(thrift)); });
    if (number == 3) group.rows = thrift.Integer();
  });
  return group;
}

Buffer ReadExactly(InputFile& file, int64_t offset, int64_t size) {
  Buffer bytes(static_cast<size_t>(size));
  if (file.ReadAt(offset, bytes.data(), bytes.size()) != bytes.size()) Damaged("it ends too early");
  return bytes;
}

int64_t ReadFooterSize(InputFile& file) {
  const bool too_short = file.size() < kTrailerBytes + std::ssize(kMagic);
  const Buffer bytes = too_short ? Buffer() : ReadExactly(file, file.size() - kTrailerBytes, kTrailerBytes);
  const std::string_view trailer(bytes.data(), bytes.size());
  if (trailer.ends_with("PARE")) Throw(ErrorKind::kFailed, "encrypted Parquet files cannot be read");
  if (!trailer.ends_with(kMagic)) Throw(ErrorKind::kFailed, "it is not a Parquet file, or it was cut short");
  const int64_t size = LoadUnaligned<uint32_t>(trailer.data());
  if (size > file.size() - kTrailerBytes) Damaged("its footer is larger than the file");
  return size;
}

}  // namespace

std::string WriteFooter(const MappedSchema& schema, Compression compression,
                        std::span<const PlacedFragment> fragments) {
  const std::vector<const Leaf*> leaves = LeavesOf(schema.shapes);
  WrittenGroups groups;
  for (const PlacedFragment& fragment : fragments) {
    int64_t offset = fragment.offset;
    for (const RowGroupSummary& group : Decode<std::vector<RowGroupSummary>>(fragment.summary)) {
      offset = WriteRowGroup(group, leaves, compression, offset, groups.bytes);
      groups.rows += group.rows;
      ++groups.count;
    }
  }
  ByteWriter footer;
  WriteFile(schema.stored, groups, leaves.size(), footer);
  footer.AppendValue(static_cast<uint32_t>(footer.size()));
  footer.Append(kMagic);
  return std::string(footer.view());
}

std::string FooterOfSchema(const StoredSchema& schema) {
  ByteWriter footer;
  WriteFile(schema, {}, 0, footer);
  return std::string(footer.view());
}

StoredSchema SchemaOfFooter(std::string_view footer) {
  StoredSchema schema;
  ThriftReader thrift(footer);
  thrift.Struct([&](int number) { ReadSchemaField(thrift, number, schema); });
  return schema;
}

Footer::Footer(InputFile& file, std::span<const std::string> nanosecond_fields) {
  const int64_t size = ReadFooterSize(file);
  data_end_ = file.size() - kTrailerBytes - size;
  bytes_ = ReadExactly(file, data_end_, size);
  mapped_ = MapForReading(Parse(), nanosecond_fields);
  const size_t leaves = LeavesOf(mapped_.shapes).size();
  for (const RowGroupEntry& group : groups_) {
    if (group.chunks.size() != leaves) Damaged("a row group has not the columns of the schema");
  }
}

StoredSchema Footer::Parse() {
  StoredSchema schema;
  ThriftReader thrift({bytes_.data(), bytes_.size()});
  int64_t rows = 0;
  thrift.Struct([&](int number) {
    ReadSchemaField(thrift, number, schema);
    if (number == 3) rows = thrift.Integer();
    if (number == 4) thrift.List([&] { groups_.push_back(ReadRowGroup(thrift)); });
    if (number == 6) writer_ = thrift.Bytes();
    if (number == 7)
      thrift.List([&] { thrift.Struct([&](int order) { has_other_order_.push_back(order != kTypeOrder); }); });
    if (number == 8) Throw(ErrorKind::kFailed, "encrypted Parquet files cannot be read");
  });
  // Some writers leave the total at 0.
  Int128 group_rows = 0;
  for (const RowGroupEntry& group : groups_) group_rows += group.rows;
  if (rows != 0 && rows != group_rows) Damaged("its row groups have not the rows that its footer says");
  return schema;
}

ChunkPlace Footer::Place(size_t group, const Leaf& leaf) const {
  const ChunkEntry& chunk = groups_[group].chunks[leaf.index];
  if (chunk.in_other_file) Throw(ErrorKind::kFailed, "its data is in another file; read the data files alone");
  ChunkPlace place = chunk.place;
  if (place.offset < 0 || place.size < 0 || place.slots < 0 || place.size > data_end_ - place.offset) {
    Damaged("a column chunk lies outside it");
  }
  // Old versions of parquet-mr left the header of the dictionary page out of the size.
  constexpr int64_t kLongestDictionaryHeader = 100;
  place.size = std::min(place.size + kLongestDictionaryHeader, data_end_ - place.offset);
  return place;
}

std::optional<Extremes> Footer::ExtremesOf(size_t group, const Leaf& leaf) const {
  const ChunkEntry& chunk = groups_[group].chunks[leaf.index];
  const Form form = leaf.layout.form;
  if (leaf.index < has_other_order_.size() && has_other_order_[leaf.index]) return std::nullopt;
  // Fixed bytes may be intervals, which have no order; and the library of that name compared decimals wrongly.
  if (leaf.physical == Physical::kFixedBytes && form == Form::kBytes) return std::nullopt;
  if (form == Form::kBigEndian && writer_.starts_with("parquet-cpp version")) return std::nullopt;
  if (chunk.least && chunk.greatest) return Extremes{std::string(*chunk.least), std::string(*chunk.greatest)};
  if (!chunk.signed_least || !chunk.signed_greatest || (form != Form::kSigned && form != Form::kFloating))
    return std::nullopt;
  return Extremes{std::string(*chunk.signed_least), std::string(*chunk.signed_greatest)};
}

}  // namespace sluice::parquet_io
