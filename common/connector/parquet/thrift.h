// Thrift's compact protocol, in which Parquet writes its footer and page headers.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "common/connector/parquet/bytes.h"

namespace sluice::parquet_io {

// The type of a value. The numbers are the protocol's.
enum class Wire : uint8_t {
  kNone,
  kTrue,
  kFalse,
  kByte,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kBytes,
  kList,
  kSet,
  kMap,
  kStruct,
};

// Stands before one value at a time. Each call takes that value, and throws if it is of another type
// or damaged. A value that a visitor does not take is skipped.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view bytes, Wire first = Wire::kStruct) : bytes_(bytes), wire_(first) {}

  bool Bool();
  int64_t Integer();
  std::string_view Bytes();
  // Of any type, as it is encoded.
  std::string_view Raw();

  // Calls `visit(number)` before each field.
  template <typename Visit>
  void Struct(Visit visit) {
    Enter(Wire::kStruct);
    for (int number = 0; NextField(number); Skip()) visit(number);
    --depth_;
  }

  // Calls `visit()` before each element.
  template <typename Visit>
  void List(Visit visit) {
    Enter(wire_ == Wire::kSet ? Wire::kSet : Wire::kList);
    for (auto [left, element] = ListHeader(); left > 0; --left) {
      wire_ = element;
      visit();
      Skip();
    }
    --depth_;
  }

  std::string_view rest() const { return bytes_.rest(); }

 private:
  void Expect(bool right_type);
  void Enter(Wire wire);
  bool NextField(int& number);
  std::pair<uint64_t, Wire> ListHeader();
  void Skip();

  ByteReader bytes_;
  Wire wire_;  // kNone once the value is taken.
  int depth_ = 0;
};

// Writes one struct, from its construction to its destruction. Fields ascend, by at most 15 at a time.
class StructWriter {
 public:
  explicit StructWriter(ByteWriter& out) : out_(out) {}
  StructWriter(const StructWriter&) = delete;
  StructWriter& operator=(const StructWriter&) = delete;
  ~StructWriter() { out_.AppendValue(Wire::kNone); }

  void Bool(int number, bool value) { Field(number, value ? Wire::kTrue : Wire::kFalse); }
  // Also for enums.
  template <typename T>
  void Int32(int number, T value) {
    Field(number, Wire::kInt32).AppendZigzag(static_cast<int32_t>(value));
  }
  void Int64(int number, int64_t value) { Field(number, Wire::kInt64).AppendZigzag(value); }
  void Bytes(int number, std::string_view value) { AppendBytes(value, Field(number, Wire::kBytes)); }
  StructWriter Struct(int number) { return StructWriter(Field(number, Wire::kStruct)); }

  // The caller appends the elements, or the value.
  ByteWriter& List(int number, Wire element, size_t count);
  ByteWriter& Field(int number, Wire wire);

  static void AppendListHeader(Wire element, size_t count, ByteWriter& out);
  static void AppendBytes(std::string_view value, ByteWriter& out);

 private:
  ByteWriter& out_;
  int last_number_ = 0;
};

}  // namespace sluice::parquet_io
