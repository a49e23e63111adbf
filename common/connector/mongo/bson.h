// BSON values: views that read them in place, and owned ones from which commands are put together.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "common/data/type.h"

namespace sluice::mongo {

inline constexpr size_t kObjectIdBytes = 12;
inline constexpr int64_t kDayMilliseconds = 86'400'000;

// By their codes. Those without a name here are only ever shown as JSON.
enum class Kind : uint8_t {
  kMissing = 0,
  kDouble = 1,
  kString = 2,
  kDocument = 3,
  kArray = 4,
  kBinary = 5,
  kUndefined = 6,
  kObjectId = 7,
  kBool = 8,
  kDate = 9,
  kNull = 10,
  kInt32 = 16,
  kInt64 = 18,
  kDecimal = 19,
};

// A value inside bytes that outlive it.
struct View {
  Kind kind = Kind::kMissing;
  std::string_view bytes;

  bool is(Kind other) const { return kind == other; }
  bool is_null() const { return is(Kind::kMissing) || is(Kind::kNull) || is(Kind::kUndefined); }
  bool is_integer() const { return is(Kind::kInt32) || is(Kind::kInt64); }
  bool is_number() const { return is_integer() || is(Kind::kDouble) || is(Kind::kDecimal); }

  template <typename T>
  T As() const {
    T value;
    std::memcpy(&value, bytes.data(), sizeof(value));
    return value;
  }
  // Of an integer or a date.
  int64_t integer() const { return is(Kind::kInt32) ? As<int32_t>() : As<int64_t>(); }
  // Empty unless it is a string.
  std::string_view text() const { return is(Kind::kString) ? bytes.substr(4, bytes.size() - 5) : std::string_view(); }
  // Of a number or a bool, perhaps rounded; otherwise 0.
  double real() const;

  // A document's field; missing if this is no document or has none of that name.
  View operator[](std::string_view name) const;
  // The same for a path with dots.
  View At(std::string_view path) const;
};

struct Member {
  std::string_view name;
  View value;
};

// The fields of a document or the elements of an array; none for other values. Damage throws an Error.
class Members {
 public:
  explicit Members(View parent) {
    if (parent.is(Kind::kDocument) || parent.is(Kind::kArray)) rest_ = parent.bytes.substr(4);
  }
  bool Next(Member& member);

 private:
  std::string_view rest_;
};

std::vector<Member> MembersOf(View parent);

// An owned value. The constructors are implicit so that a command reads as it would in JSON.
struct Bson {
  Kind kind = Kind::kNull;
  std::string bytes;

  Bson() = default;
  Bson(Kind of_kind, std::string of_bytes) : kind(of_kind), bytes(std::move(of_bytes)) {}
  // NOLINTBEGIN(google-explicit-constructor)
  Bson(View view) : kind(view.is_null() ? Kind::kNull : view.kind), bytes(view.bytes) {}
  Bson(bool value) : kind(Kind::kBool), bytes(1, static_cast<char>(value)) {}
  Bson(int32_t value);
  Bson(int64_t value);
  Bson(double value);
  Bson(const std::string& text);
  Bson(const char* text) : Bson(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  View view() const { return {kind, bytes}; }
  View operator[](std::string_view name) const { return view()[name]; }

  bool operator==(const Bson&) const = default;
  static auto Fields(auto& self) { return std::tie(self.kind, self.bytes); }
};

using Entries = std::vector<std::pair<std::string, Bson>>;
using Pipeline = std::vector<Bson>;

Bson Document(const Entries& entries);
// A document of one field.
Bson Document(std::string name, Bson value);
Bson Array(const std::vector<Bson>& elements);
Bson Date(int64_t milliseconds);
// Nothing unless the text is 24 hexadecimal digits in lower case, as an ObjectId is read.
std::optional<Bson> TryObjectId(std::string_view text);

// For writing in place.
template <typename T>
void PutBytes(T value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(value));
}
void PutString(std::string_view text, std::string& out);
void PutName(Kind kind, std::string_view name, std::string& out);
// A document or an array is what is put between these two.
size_t BeginDocument(std::string& out);
void EndDocument(size_t begin, std::string& out);

// A finite number as digits times a power of ten. A double has the fewest digits that read back as it.
struct Exact {
  Int128 digits = 0;
  int exponent = 0;

  int whole_digits() const;
  // Nothing if that would round it, or it needs more than `precision` digits.
  std::optional<Int128> Unscaled(int precision, int scale) const;
};
// Nothing for NaN and the infinities.
std::optional<Exact> ExactOf(View number);
// The bytes of a Decimal128; nothing if its 34 digits are too few.
std::optional<UInt128> TryDecimal(Exact number);

// Relaxed Extended JSON, except that a finite number is always a plain one, with all its digits.
std::string ToJson(View value);
std::optional<Bson> TryParseJson(std::string_view json);

// Values of one bracket compare with each other in a query, and with no others. Brackets ascend as the server sorts.
int BracketOf(View value);
// The server's order without a collation, except that numbers compare as doubles, and nested values as bytes.
bool IsLess(View left, View right);

// Whether a query can name the field.
bool IsPlainName(std::string_view name);

}  // namespace sluice::mongo
