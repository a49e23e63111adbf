#include "common/connector/parquet/page.h"

#include <isa-l/crc.h>
#include <snappy.h>

#include "common/connector/parquet/library.h"
#include "common/connector/parquet/snappy_decoder.h"
#include "common/connector/parquet/snappy_encoder.h"
#include "common/connector/parquet/thrift.h"

// The numbers of fields are those of parquet.thrift, in the format's specification.
namespace sluice::parquet_io {
namespace {

constexpr int kDataField = 5;
constexpr int kDictionaryField = 7;
constexpr int kDataV2Field = 8;
constexpr size_t kMaxPageBytes = (size_t{1} << 31) - 1;

size_t ReadSize(ThriftReader& thrift) {
  const auto size = static_cast<uint64_t>(thrift.Integer());
  if (size > kMaxPageBytes) Damaged("a page header holds an impossible size");
  return size;
}

// Reads the part of a header that depends on the kind of page.
void ReadDetail(ThriftReader& thrift, int field, PageHeader& header) {
  thrift.Struct([&](int number) {
    if (number == 1) header.slots = ReadSize(thrift);
    if (number == (field == kDataV2Field ? 4 : 2)) header.encoding = static_cast<Encoding>(thrift.Integer());
    if (field == kDataField && number == 3) header.definition_encoding = static_cast<Encoding>(thrift.Integer());
    if (field == kDataField && number == 4) header.repetition_encoding = static_cast<Encoding>(thrift.Integer());
    if (field == kDataV2Field && number == 5) header.definition_bytes = ReadSize(thrift);
    if (field == kDataV2Field && number == 6) header.repetition_bytes = ReadSize(thrift);
    if (field == kDataV2Field && number == 7) header.compressed = thrift.Bool();
  });
}

void WriteHeader(const PageHeader& header, ByteWriter& out) {
  StructWriter fields(out);
  fields.Int32(1, header.kind);
  fields.Int32(2, header.plain_bytes);
  fields.Int32(3, header.stored_bytes);
  fields.Int32(4, *header.checksum);
  StructWriter detail = fields.Struct(header.kind == PageKind::kData ? kDataField : kDictionaryField);
  detail.Int32(1, header.slots);
  detail.Int32(2, header.encoding);
  if (header.kind != PageKind::kData) return;
  detail.Int32(3, header.definition_encoding);
  detail.Int32(4, header.repetition_encoding);
}

class NoCodec : public Codec {
 public:
  std::string_view Compress(std::string_view plain) override { return plain; }

  bool Decompress(std::string_view stored, std::span<char> plain) override {
    if (stored.size() != plain.size()) return false;
    std::ranges::copy(stored, plain.data());
    return true;
  }
};

class SnappyCodec : public Codec {
 public:
  std::string_view Compress(std::string_view plain) override {
    char* out = compressed_.Reserve(snappy::MaxCompressedLength(plain.size()));
    size_t size = 0;
    snappy::RawCompress(plain.data(), plain.size(), out, &size);
    return {out, size};
  }

  std::string_view CompressQuickly(std::string_view plain) override {
    return Encoded(SnappyCompressLongMatches, plain);
  }
  std::string_view Wrap(std::string_view plain) override { return Encoded(SnappyWrap, plain); }

  bool Decompress(std::string_view stored, std::span<char> plain) override { return SnappyDecompress(stored, plain); }

 private:
  std::string_view Encoded(void (*encode)(std::string_view, ByteWriter&), std::string_view plain) {
    encode(plain, compressed_);
    const std::string_view stored = compressed_.view();
    compressed_.Clear();
    return stored;
  }

  ByteWriter compressed_;
};

}  // namespace

PageHeader ReadPageHeader(ByteReader& bytes) {
  PageHeader header;
  ThriftReader thrift(bytes.rest());
  thrift.Struct([&](int number) {
    if (number == 1) header.kind = static_cast<PageKind>(thrift.Integer());
    if (number == 2) header.plain_bytes = ReadSize(thrift);
    if (number == 3) header.stored_bytes = ReadSize(thrift);
    if (number == 4) header.checksum = static_cast<uint32_t>(thrift.Integer());
    if (number == kDataField || number == kDictionaryField || number == kDataV2Field)
      ReadDetail(thrift, number, header);
  });
  bytes = ByteReader(thrift.rest());
  return header;
}

uint32_t PageChecksum(std::string_view stored) {
  return crc32_gzip_refl(0, reinterpret_cast<const uint8_t*>(stored.data()), stored.size());
}

std::unique_ptr<Codec> MakeCodec(Compression compression) {
  if (compression == Compression::kNone) return std::make_unique<NoCodec>();
  if (compression == Compression::kSnappy) return std::make_unique<SnappyCodec>();
  return LoadLibrary().make_codec(compression);
}

size_t AppendPage(PageKind kind, Encoding encoding, size_t slots, size_t plain_bytes, std::string_view stored,
                  ByteChain& out) {
  if (std::max(plain_bytes, stored.size()) > kMaxPageBytes)
    Throw(ErrorKind::kFailed, "a Parquet page cannot hold more than 2 GB of one column");
  ByteWriter header;
  WriteHeader({kind, stored.size(), plain_bytes, PageChecksum(stored), slots, encoding}, header);
  out.Append(header.view());
  out.Append(stored);
  return header.size();
}

}  // namespace sluice::parquet_io
