// Our types as a Parquet schema, and back.
//
// Flat schemas of our own types are mapped here. All others go to libparquet, which takes longer to load than a small
// job takes to run.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/connector/parquet/shape.h"

namespace sluice::parquet_io {

// In a file's schema, where a list takes two levels.
inline constexpr int kMaxSchemaDepth = 250;
[[noreturn]] void RefuseDeepNesting();

struct StoredSchema {
  std::string elements;      // The footer's list of them, in Thrift.
  std::string arrow_schema;  // Empty if there is none.
};

struct MappedSchema {
  Schema schema;
  std::vector<Shape> shapes;  // For each field.
  StoredSchema stored;
};

// Throws if Parquet cannot hold the schema.
MappedSchema MapForWriting(const Schema& schema);

// INT96 timestamps are read as microseconds, except within the fields that are named.
MappedSchema MapForReading(const StoredSchema& stored, std::span<const std::string> nanosecond_fields);

}  // namespace sluice::parquet_io
