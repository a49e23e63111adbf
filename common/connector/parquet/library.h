// What Parquet takes from libparquet and Arrow, through the module that common/connector/arrow builds.
#pragma once

#include <memory>

#include "common/base/module.h"
#include "common/connector/parquet/page.h"
#include "common/connector/parquet/schema.h"

namespace sluice::parquet_io {

struct Library {
  // As in schema.h, for any schema.
  MappedSchema (*map_for_writing)(const Schema& schema);
  MappedSchema (*map_for_reading)(const StoredSchema& stored, std::span<const std::string> nanosecond_fields);
  std::unique_ptr<Codec> (*make_codec)(Compression compression);
};

inline const Library& LoadLibrary() {
  static const Library& library = FromModule<const Library>("arrow", "kParquetLibrary");
  return library;
}

}  // namespace sluice::parquet_io
