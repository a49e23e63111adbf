// The frame around a page: its Thrift header, its checksum and its compression.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "common/connector/parquet/bytes.h"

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
enum class Compression : int32_t {
  kNone = 0,
  kSnappy = 1,
  kGzip = 2,
  kBrotli = 4,
  kHadoopLz4 = 5,
  kZstd = 6,
  kLz4 = 7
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

uint32_t PageChecksum(std::string_view stored);

// For one thread.
class Codec {
 public:
  virtual ~Codec() = default;

  // The result holds until the next call.
  virtual std::string_view Compress(std::string_view plain) = 0;
  // The same for at least one byte, where no gain is expected.
  virtual std::string_view Wrap(std::string_view plain) { return Compress(plain); }
  // Sooner than Compress, and perhaps less well.
  virtual std::string_view CompressQuickly(std::string_view plain) { return Compress(plain); }
  // False unless it fills `plain` exactly. Both lie in a Buffer.
  virtual bool Decompress(std::string_view stored, std::span<char> plain) = 0;
};

std::unique_ptr<Codec> MakeCodec(Compression compression);

// Appends a dictionary page or a data page of version 1, and returns the size of its header.
size_t AppendPage(PageKind kind, Encoding encoding, size_t slots, size_t plain_bytes, std::string_view stored,
                  ByteChain& out);

}  // namespace sluice::parquet_io
