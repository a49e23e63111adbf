#include "common/connector/parquet/parquet_format.h"

#include "common/connector/parquet/file_reader.h"
#include "common/connector/parquet/file_writer.h"
#include "common/connector/typed/typed_decoder.h"

namespace sluice {

const FileFormat& ParquetFormat() {
  static constexpr FileFormat kFormat{
      .name = "parquet",
      .extensions = "parquet|parq|pq",
      .binary = true,
      .bind_decoder = BindTypedDecoder<parquet_io::OpenParquetFile>,
      .open_decoder = OpenTypedDecoder<parquet_io::OpenParquetFile>,
      .bind_encoder = parquet_io::BindEncoder,
      .open_encoder = parquet_io::OpenEncoder,
  };
  return kFormat;
}

}  // namespace sluice
