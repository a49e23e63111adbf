#include "common/connector/parquet/page.h"

#include <arrow/util/compression.h>
#include <isa-l/crc.h>
#include <snappy.h>

#include "common/connector/arrow/arrow_types.h"
#include "common/connector/parquet/snappy_decoder.h"

namespace sluice::parquet_io {
namespace {

// The types of Thrift's compact protocol.
enum class Wire : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct,
};

// The fields of the format's PageHeader.
constexpr int kKindField = 1;
constexpr int kPlainBytesField = 2;
constexpr int kStoredBytesField = 3;
constexpr int kChecksumField = 4;
constexpr int kDataField = 5;
constexpr int kDictionaryField = 7;
constexpr int kDataV2Field = 8;

constexpr int kMaxHeaderDepth = 16;

void Skip(ByteReader& bytes, Wire wire, int depth);

// Calls `visit(field, wire)`, which returns whether it took the value, for each field of a struct.
template <typename Visit>
void ReadStruct(ByteReader& bytes, int depth, Visit visit) {
  int64_t field = 0;
  while (const auto mark = bytes.TakeValue<uint8_t>()) {
    field = mark >> 4 != 0 ? field + (mark >> 4) : static_cast<int16_t>(bytes.TakeZigzag());
    const auto wire = static_cast<Wire>(mark & 15);
    if (!visit(field, wire)) Skip(bytes, wire, depth + 1);
  }
}

void SkipList(ByteReader& bytes, int depth) {
  const auto mark = bytes.TakeValue<uint8_t>();
  const auto element = static_cast<Wire>(mark & 15);
  for (uint64_t left = mark >> 4 == 15 ? bytes.TakeVarint() : mark >> 4; left > 0; --left) {
    Skip(bytes, element == Wire::kTrue || element == Wire::kFalse ? Wire::kByte : element, depth + 1);
  }
}

void Skip(ByteReader& bytes, Wire wire, int depth) {
  if (depth > kMaxHeaderDepth || wire == Wire::kStop || wire == Wire::kMap || wire > Wire::kStruct) {
    Damaged("a page header cannot be read");
  }
  if (wire == Wire::kByte) bytes.Take(1);
  if (wire >= Wire::kInt16 && wire <= Wire::kInt64) bytes.TakeVarint();
  if (wire == Wire::kDouble) bytes.Take(sizeof(double));
  if (wire == Wire::kBinary) bytes.Take(bytes.TakeVarint());
  if (wire == Wire::kList || wire == Wire::kSet) SkipList(bytes, depth);
  if (wire == Wire::kStruct) ReadStruct(bytes, depth, [](int64_t, Wire) { return false; });
}

size_t AsSize(int64_t value) {
  if (static_cast<uint64_t>(value) > kMaxPageBytes) Damaged("a page header holds an impossible size");
  return static_cast<size_t>(value);
}

// Reads the part of a header that depends on the kind of page.
void ReadDetail(ByteReader& bytes, bool version_2, PageHeader& header) {
  ReadStruct(bytes, 1, [&](int64_t field, Wire wire) {
    if (version_2 && field == 7) header.compressed = wire != Wire::kFalse;
    if (wire != Wire::kInt32) return false;
    const int64_t value = bytes.TakeZigzag();
    if (field == 1) header.slots = AsSize(value);
    if (field == (version_2 ? 4 : 2)) header.encoding = static_cast<Encoding>(value);
    if (!version_2 && field == 3) header.definition_encoding = static_cast<Encoding>(value);
    if (!version_2 && field == 4) header.repetition_encoding = static_cast<Encoding>(value);
    if (version_2 && field == 5) header.definition_bytes = AsSize(value);
    if (version_2 && field == 6) header.repetition_bytes = AsSize(value);
    return true;
  });
}

// `step` is the field's number less that of the field before.
void StartField(int step, Wire wire, ByteWriter& out) {
  out.AppendValue(static_cast<uint8_t>(step << 4 | static_cast<int>(wire)));
}

template <typename T>
void AppendNextField(T value, ByteWriter& out) {
  StartField(1, Wire::kInt32, out);
  out.AppendZigzag(static_cast<int32_t>(value));
}

const uint8_t* Unsigned(std::string_view bytes) { return reinterpret_cast<const uint8_t*>(bytes.data()); }

}  // namespace

PageHeader ReadPageHeader(ByteReader& bytes) {
  PageHeader header;
  ReadStruct(bytes, 0, [&](int64_t field, Wire wire) {
    if (wire == Wire::kStruct && (field == kDataField || field == kDictionaryField || field == kDataV2Field)) {
      ReadDetail(bytes, field == kDataV2Field, header);
      return true;
    }
    if (wire != Wire::kInt32) return false;
    const int64_t value = bytes.TakeZigzag();
    if (field == kKindField) header.kind = static_cast<PageKind>(value);
    if (field == kPlainBytesField) header.plain_bytes = AsSize(value);
    if (field == kStoredBytesField) header.stored_bytes = AsSize(value);
    if (field == kChecksumField) header.checksum = static_cast<uint32_t>(value);
    return true;
  });
  return header;
}

uint32_t PageChecksum(std::string_view stored) { return crc32_gzip_refl(0, Unsigned(stored), stored.size()); }

Codec::Codec(int compression) : compression_(compression) {
  const auto type = static_cast<arrow::Compression::type>(compression);
  if (is_none() || type == arrow::Compression::SNAPPY) return;
  // Arrow's default for gzip is its slowest level, for little gain.
  constexpr int kGzipLevel = 6;
  const int level = type == arrow::Compression::GZIP ? kGzipLevel : arrow::util::kUseDefaultCompressionLevel;
  codec_ = Require(arrow::util::Codec::Create(type, level));
}

Codec::~Codec() = default;

bool Codec::is_none() const { return compression_ == arrow::Compression::UNCOMPRESSED; }

std::string_view Codec::Compress(std::string_view plain) {
  if (is_none()) return plain;
  if (codec_) {
    const auto size = static_cast<int64_t>(plain.size());
    const int64_t room = codec_->MaxCompressedLen(size, Unsigned(plain));
    char* out = compressed_.Reserve(static_cast<size_t>(room));
    return {out, static_cast<size_t>(
                     Require(codec_->Compress(size, Unsigned(plain), room, reinterpret_cast<uint8_t*>(out))))};
  }
  char* out = compressed_.Reserve(snappy::MaxCompressedLength(plain.size()));
  size_t size = 0;
  snappy::RawCompress(plain.data(), plain.size(), out, &size);
  return {out, size};
}

std::string_view Codec::Wrap(std::string_view plain) {
  constexpr uint8_t kLiteralWithLongSize = 63 << 2;
  if (compression_ != arrow::Compression::SNAPPY || plain.empty()) return Compress(plain);
  compressed_.AppendVarint(plain.size());
  compressed_.AppendValue(kLiteralWithLongSize);
  compressed_.AppendValue(static_cast<uint32_t>(plain.size() - 1));
  compressed_.Append(plain);
  const std::string_view wrapped = compressed_.view();
  compressed_.Clear();
  return wrapped;
}

void Codec::Decompress(std::string_view stored, const Buffer& plain) const {
  bool whole = false;
  if (codec_) {
    const auto size = static_cast<int64_t>(plain.size());
    whole = codec_->Decompress(static_cast<int64_t>(stored.size()), Unsigned(stored), size, plain.data<uint8_t>())
                .ValueOr(-1) == size;
  } else {
    whole = SnappyDecompress(stored, {plain.data(), plain.size()});
  }
  if (!whole) Damaged("a page cannot be decompressed");
}

size_t AppendPage(PageKind kind, Encoding encoding, size_t slots, size_t plain_bytes, std::string_view stored,
                  ByteWriter& out) {
  if (std::max(plain_bytes, stored.size()) > kMaxPageBytes)
    Throw(ErrorKind::kFailed, "a Parquet page cannot hold more than 2 GB of one column");
  const size_t start = out.size();
  AppendNextField(kind, out);
  AppendNextField(plain_bytes, out);
  AppendNextField(stored.size(), out);
  AppendNextField(PageChecksum(stored), out);
  StartField((kind == PageKind::kData ? kDataField : kDictionaryField) - kChecksumField, Wire::kStruct, out);
  AppendNextField(slots, out);
  AppendNextField(encoding, out);
  if (kind == PageKind::kData) {
    AppendNextField(Encoding::kRle, out);
    AppendNextField(Encoding::kRle, out);
  }
  out.AppendValue(Wire::kStop);
  out.AppendValue(Wire::kStop);
  const size_t header_bytes = out.size() - start;
  out.Append(stored);
  return header_bytes;
}

}  // namespace sluice::parquet_io
