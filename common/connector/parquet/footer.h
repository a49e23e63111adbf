// A Parquet file's footer, in and out. This is the only code that uses libparquet.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/connector/parquet/chunk_writer.h"
#include "common/connector/parquet/shape.h"
#include "common/io/input_file.h"

namespace arrow {
class KeyValueMetadata;
}

namespace parquet {
class FileMetaData;
class SchemaDescriptor;
class WriterProperties;
}  // namespace parquet

namespace sluice::parquet_io {

inline constexpr std::string_view kMagic = "PAR1";

// The choices of the `compression` option, and the codec of each.
inline constexpr std::string_view kCompressionChoices = "snappy|zstd|gzip|lz4|brotli|none";
int CompressionOfChoice(size_t choice);

struct RowGroupSummary {
  int64_t rows = 0;
  std::vector<ChunkSummary> chunks;

  static auto Fields(auto& self) { return std::tie(self.rows, self.chunks); }
};

// Immutable and thread-safe.
class FooterWriter {
 public:
  // Throws if Parquet cannot hold the schema.
  FooterWriter(const Schema& schema, int compression);

  const std::vector<Shape>& shapes() const { return shapes_; }
  // Each fragment's summary is its encoded RowGroupSummary list.
  std::string Write(std::span<const PlacedFragment> fragments) const;

 private:
  std::shared_ptr<parquet::WriterProperties> properties_;
  std::shared_ptr<parquet::SchemaDescriptor> descriptor_;
  std::shared_ptr<const arrow::KeyValueMetadata> stored_schema_;
  std::vector<Shape> shapes_;
};

// Where a column chunk lies. It is known to be inside the file.
struct ChunkPlace {
  int64_t offset = 0;
  int64_t size = 0;
  int64_t plain_bytes = 0;
  int64_t slots = 0;
  int compression = 0;
};

struct ChunkStatistics {
  std::optional<int64_t> nulls;
  std::optional<Extremes> extremes;
};

class Footer {
 public:
  // INT96 timestamps are read as microseconds, except within the fields that are named.
  Footer(InputFile& file, std::span<const std::string> nanosecond_fields);

  const Schema& schema() const { return schema_; }
  const std::vector<Shape>& shapes() const { return shapes_; }
  size_t groups() const;
  int64_t Rows(size_t group) const;
  // The first byte of a row group.
  int64_t Offset(size_t group) const;
  ChunkPlace Place(size_t group, const Leaf& leaf) const;
  // Only what the file's writer is known to get right.
  ChunkStatistics Statistics(size_t group, const Leaf& leaf) const;

 private:
  std::shared_ptr<parquet::FileMetaData> metadata_;
  int64_t data_end_ = 0;
  Schema schema_;
  std::vector<Shape> shapes_;
};

}  // namespace sluice::parquet_io
