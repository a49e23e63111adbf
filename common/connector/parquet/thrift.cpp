#include "common/connector/parquet/thrift.h"

namespace sluice::parquet_io {
namespace {

constexpr int kMaxDepth = 32;
// In the high half of a list's first byte, says that the count follows.
constexpr size_t kLongList = 15;

}  // namespace

void ThriftReader::Expect(bool right_type) {
  if (!right_type) Damaged("its footer or a page header cannot be read");
  wire_ = Wire::kNone;
}

bool ThriftReader::Bool() {
  const bool value = wire_ == Wire::kTrue;
  Expect(value || wire_ == Wire::kFalse);
  return value;
}

int64_t ThriftReader::Integer() {
  const Wire wire = wire_;
  Expect(wire >= Wire::kByte && wire <= Wire::kInt64);
  return wire == Wire::kByte ? bytes_.TakeValue<int8_t>() : bytes_.TakeZigzag();
}

std::string_view ThriftReader::Bytes() {
  Expect(wire_ == Wire::kBytes);
  return bytes_.Take(bytes_.TakeVarint());
}

std::string_view ThriftReader::Raw() {
  const std::string_view before = rest();
  Skip();
  return before.substr(0, before.size() - rest().size());
}

void ThriftReader::Enter(Wire wire) { Expect(wire_ == wire && ++depth_ <= kMaxDepth); }

bool ThriftReader::NextField(int& number) {
  const auto mark = bytes_.TakeValue<uint8_t>();
  wire_ = static_cast<Wire>(mark & 15);
  if (wire_ == Wire::kNone) return false;
  number = static_cast<int16_t>(mark >> 4 != 0 ? number + (mark >> 4) : bytes_.TakeZigzag());
  return true;
}

std::pair<uint64_t, Wire> ThriftReader::ListHeader() {
  const auto mark = bytes_.TakeValue<uint8_t>();
  const uint64_t count = mark >> 4 == kLongList ? bytes_.TakeVarint() : mark >> 4;
  Expect(count <= rest().size());
  // In a list, each bool is a byte.
  return {count, std::max(static_cast<Wire>(mark & 15), Wire::kByte)};
}

void ThriftReader::Skip() {
  if (wire_ == Wire::kStruct) {
    Struct([](int /*number*/) {});
  } else if (wire_ == Wire::kList || wire_ == Wire::kSet) {
    List([] {});
  } else if (wire_ == Wire::kBytes) {
    Bytes();
  } else if (wire_ == Wire::kDouble) {
    bytes_.Take(sizeof(double));
  } else if (wire_ > Wire::kFalse) {
    Integer();
  }
  wire_ = Wire::kNone;
}

ByteWriter& StructWriter::List(int number, Wire element, size_t count) {
  AppendListHeader(element, count, Field(number, Wire::kList));
  return out_;
}

ByteWriter& StructWriter::Field(int number, Wire wire) {
  out_.AppendValue(static_cast<uint8_t>((number - last_number_) << 4 | static_cast<int>(wire)));
  last_number_ = number;
  return out_;
}

void StructWriter::AppendListHeader(Wire element, size_t count, ByteWriter& out) {
  out.AppendValue(static_cast<uint8_t>(std::min(count, kLongList) << 4 | static_cast<size_t>(element)));
  if (count >= kLongList) out.AppendVarint(count);
}

void StructWriter::AppendBytes(std::string_view value, ByteWriter& out) {
  out.AppendVarint(value.size());
  out.Append(value);
}

}  // namespace sluice::parquet_io
