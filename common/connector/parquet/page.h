// The frame around a page: its Thrift header, its checksum and its compression.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "common/connector/parquet/bytes.h"

namespace arrow::util {
class Codec;
}

namespace sluice::parquet_io {

// The numbers are the format's.
enum class Encoding : int32_t {
  kPlain = 0,
  kPlainDictionary = 2,
  kRle = 3,
  kBitPacked = 4,
  kDelta = 5,
  kDeltaLength = 6,
  kDeltaBytes = 7,
  kDictionary = 8,
  kByteStreamSplit = 9,
};
enum class PageKind : int32_t { kData = 0, kIndex = 1, kDictionary = 2, kDataV2 = 3 };

struct PageHeader {
  PageKind kind = PageKind::kData;
  size_t stored_bytes = 0;
  size_t plain_bytes = 0;
  std::optional<uint32_t> checksum;
  size_t slots = 0;  // Values, with NULLs and empty lists.
  Encoding encoding = Encoding::kPlain;
  // Only in version 1.
  Encoding definition_encoding = Encoding::kRle;
  Encoding repetition_encoding = Encoding::kRle;
  // Only in version 2, whose levels are never compressed.
  size_t definition_bytes = 0;
  size_t repetition_bytes = 0;
  bool compressed = true;
};

// Throws if the bytes are damaged or end too early.
PageHeader ReadPageHeader(ByteReader& bytes);

inline constexpr size_t kMaxPageBytes = (size_t{1} << 31) - 1;

uint32_t PageChecksum(std::string_view stored);

// For one thread.
class Codec {
 public:
  // `compression` is a value of arrow::Compression::type.
  explicit Codec(int compression);
  ~Codec();

  bool is_none() const;
  // The result holds until the next call.
  std::string_view Compress(std::string_view plain);
  // The same for bytes that are not expected to shrink. Snappy then takes them as one literal.
  std::string_view Wrap(std::string_view plain);
  // Fills all of `plain`. The stored bytes lie in a Buffer.
  void Decompress(std::string_view stored, const Buffer& plain) const;

 private:
  int compression_;
  std::unique_ptr<arrow::util::Codec> codec_;  // Null for none and for Snappy.
  ByteWriter compressed_;
};

// Appends a dictionary page or a data page of version 1, and returns the size of its header.
size_t AppendPage(PageKind kind, Encoding encoding, size_t slots, size_t plain_bytes, std::string_view stored,
                  ByteWriter& out);

}  // namespace sluice::parquet_io
