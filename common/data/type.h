// Column types, and how each is stored.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace sluice {

using Int128 = __int128;
using UInt128 = unsigned __int128;

// Stored in plans: append only. The comment gives each kind's C++ element.
enum class TypeKind : uint8_t {
  kNull,         // uint8_t; the type of a bare NULL
  kBool,         // uint8_t, 0 or 1
  kInt,          // int32_t
  kBigint,       // int64_t
  kFloat,        // float
  kDouble,       // double
  kDecimal,      // unscaled: int64_t up to 18 digits, Int128 above
  kText,         // Text, valid UTF-8
  kBytes,        // Text
  kJson,         // Text
  kDate,         // int32_t days since 1970
  kTime,         // int64_t microseconds since midnight
  kTimestamp,    // int64_t microseconds since 1970
  kTimestampTz,  // int64_t microseconds since 1970, UTC
  kTimestampNs,  // int64_t nanoseconds since 1970
  kInterval,     // Interval, in an Int128's place
  kList,         // ListEntry into children[0]
  kStruct,       // no elements; one child a field
  kOpaque,       // Text holding the bytes of a value that only passes through; origin() says what it is
};

enum class Storage : uint8_t { kByte, kInt32, kInt64, kInt128, kFloat, kDouble, kText, kList, kStruct };

struct alignas(16) Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t microseconds = 0;
};

struct ListEntry {
  uint32_t offset = 0;
  uint32_t size = 0;
};

inline constexpr int kMaxDecimalDigits = 38;
inline constexpr int kMaxShortDecimalDigits = 18;

struct Field;

// A value that is cheap to copy.
class Type {
 public:
  Type() = default;
  Type(TypeKind kind) : kind_(kind) {}  // NOLINT(google-explicit-constructor): a plain kind is a type.

  static Type Decimal(int precision, int scale);
  static Type List(Type element);
  static Type Struct(std::vector<Field> fields);

  TypeKind kind() const { return kind_; }
  int precision() const { return precision_; }
  int scale() const { return scale_; }
  // A struct's fields, or a list's one element.
  std::span<const Field> fields() const;
  const Type& element() const;

  // The Arrow type (int8, uint64, a map, ...) that a source widened into this one, so that a writer can give it back.
  // Empty for most types. A computed value never has one, and comparisons of types ignore it, except for kOpaque.
  std::string_view origin() const;
  Type WithOrigin(std::string origin) const;

  Storage storage() const;
  // Bytes in one element: 0 for a struct.
  size_t width() const;

  bool is(TypeKind kind) const { return kind_ == kind; }
  bool is_integer() const { return is(TypeKind::kInt) || is(TypeKind::kBigint); }
  bool is_floating() const { return is(TypeKind::kFloat) || is(TypeKind::kDouble); }
  bool is_numeric() const { return is_integer() || is_floating() || is(TypeKind::kDecimal); }
  bool is_nested() const { return is(TypeKind::kList) || is(TypeKind::kStruct); }

  // As users type it: "decimal(10,2)", "text[]", "struct(os text)".
  std::string ToString() const;

  bool operator==(const Type& other) const;
  static auto Fields(auto& self) { return std::tie(self.kind_, self.precision_, self.scale_, self.detail_); }

  struct Detail;

 private:
  TypeKind kind_ = TypeKind::kNull;
  uint8_t precision_ = 0;
  uint8_t scale_ = 0;
  std::shared_ptr<const Detail> detail_;
};

struct Field {
  std::string name;
  Type type;

  bool operator==(const Field&) const = default;
  static auto Fields(auto& self) { return std::tie(self.name, self.type); }
};

struct Type::Detail {
  std::vector<Field> fields;
  std::string origin;

  static auto Fields(auto& self) { return std::tie(self.fields, self.origin); }
};

using Schema = std::vector<Field>;

std::vector<std::string> NamesOf(std::span<const Field> fields);

// 10 to the power of `exponent`, from 0 to 38.
Int128 PowerOfTen(int exponent);

}  // namespace sluice
