// A Parquet file's footer, in and out.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "common/connector/file/format.h"
#include "common/connector/parquet/page.h"
#include "common/connector/parquet/schema.h"
#include "common/connector/parquet/statistics.h"

namespace sluice::parquet_io {

inline constexpr std::string_view kMagic = "PAR1";

// What a writer tells the footer about a column chunk.
struct ChunkSummary {
  int64_t slots = 0;
  int64_t nulls = 0;
  int64_t dictionary_bytes = 0;  // The chunk starts with this page, unless it is 0.
  int64_t stored_bytes = 0;
  int64_t plain_bytes = 0;
  std::map<Encoding, int32_t> data_pages;
  std::optional<Extremes> extremes;

  static auto Fields(auto& self) {
    return std::tie(self.slots, self.nulls, self.dictionary_bytes, self.stored_bytes, self.plain_bytes, self.data_pages,
                    self.extremes);
  }
};

struct RowGroupSummary {
  int64_t rows = 0;
  std::vector<ChunkSummary> chunks;

  static auto Fields(auto& self) { return std::tie(self.rows, self.chunks); }
};

// All that follows the last row group. Each fragment's summary is its encoded list of RowGroupSummary.
std::string WriteFooter(const MappedSchema& schema, Compression compression, std::span<const PlacedFragment> fragments);

// The Thrift struct of a footer with no rows, which is how a schema passes to and from libparquet.
std::string FooterOfSchema(const StoredSchema& schema);
StoredSchema SchemaOfFooter(std::string_view footer);

// Where a column chunk lies.
struct ChunkPlace {
  int64_t offset = 0;
  int64_t size = 0;
  int64_t plain_bytes = 0;
  int64_t slots = 0;
  Compression compression = Compression::kNone;
};

// What a footer says about a column chunk.
struct ChunkEntry {
  ChunkPlace place;
  bool in_other_file = false;
  std::optional<int64_t> nulls;
  std::optional<std::string_view> least;
  std::optional<std::string_view> greatest;
  // From before the format gave types an order: always compared as signed.
  std::optional<std::string_view> signed_least;
  std::optional<std::string_view> signed_greatest;
};

struct RowGroupEntry {
  int64_t rows = 0;
  std::vector<ChunkEntry> chunks;
};

class Footer {
 public:
  // The fields are as for MapForReading.
  Footer(InputFile& file, std::span<const std::string> nanosecond_fields);

  const Schema& schema() const { return mapped_.schema; }
  const std::vector<Shape>& shapes() const { return mapped_.shapes; }
  // Each has a chunk for every leaf.
  const std::vector<RowGroupEntry>& groups() const { return groups_; }
  // Throws unless it is inside the file.
  ChunkPlace Place(size_t group, const Leaf& leaf) const;
  // Only where they can be trusted.
  std::optional<Extremes> ExtremesOf(size_t group, const Leaf& leaf) const;

 private:
  StoredSchema Parse();

  Buffer bytes_;
  int64_t data_end_ = 0;
  MappedSchema mapped_;
  std::vector<RowGroupEntry> groups_;
  std::string_view writer_;
  std::vector<bool> has_other_order_;  // For each leaf, if the footer says: not the order of its type.
};

}  // namespace sluice::parquet_io
