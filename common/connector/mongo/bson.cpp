#include "common/connector/mongo/bson.h"

#include <bson/bson.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/base/error.h"
#include "common/text/format.h"
#include "common/text/format_scalar.h"

namespace sluice::mongo {
namespace {

constexpr int kDecimalDigits = 34;
constexpr int kDecimalExponentBias = 6176;
constexpr int kDecimalCoefficientBits = 113;

[[noreturn]] void ThrowDamaged() { Throw(ErrorKind::kFailed, "MongoDB sent a document that is not valid BSON"); }

// Of a value that begins with its length, which is at least `least` and leaves `more` bytes uncounted.
size_t PrefixedSize(std::string_view rest, int32_t least, size_t more) {
  const int32_t size = rest.size() < sizeof(int32_t) ? -1 : View{.bytes = rest}.As<int32_t>();
  if (size < least) ThrowDamaged();
  return size + more;
}

size_t ValueSize(uint8_t code, std::string_view rest) {
  switch (code) {
    case BSON_TYPE_DOUBLE:
    case BSON_TYPE_DATE_TIME:
    case BSON_TYPE_TIMESTAMP:
    case BSON_TYPE_INT64:
      return sizeof(int64_t);
    case BSON_TYPE_INT32:
      return sizeof(int32_t);
    case BSON_TYPE_BOOL:
      return 1;
    case BSON_TYPE_OID:
      return kObjectIdBytes;
    case BSON_TYPE_DECIMAL128:
      return sizeof(UInt128);
    case BSON_TYPE_UTF8:
    case BSON_TYPE_CODE:
    case BSON_TYPE_SYMBOL:
      return PrefixedSize(rest, 1, 4);
    case BSON_TYPE_DOCUMENT:
    case BSON_TYPE_ARRAY:
    case BSON_TYPE_CODEWSCOPE:
      return PrefixedSize(rest, 5, 0);
    case BSON_TYPE_BINARY:
      return PrefixedSize(rest, 0, 5);
    case BSON_TYPE_DBPOINTER:
      return PrefixedSize(rest, 1, 4 + kObjectIdBytes);
    case BSON_TYPE_REGEX:
      return rest.find('\0', rest.find('\0') + 1) + 1;
    case BSON_TYPE_UNDEFINED:
    case BSON_TYPE_NULL:
    case BSON_TYPE_MINKEY:
    case BSON_TYPE_MAXKEY:
      return 0;
    default:
      ThrowDamaged();
  }
}

Exact ExactOfDouble(double value) {
  char text[32];
  const char* end = std::to_chars(text, std::end(text), std::abs(value), std::chars_format::scientific).ptr;
  Exact exact{.exponent = 1};
  const char* next = text;
  for (; *next != 'e'; ++next) {
    if (*next == '.') continue;
    exact.digits = exact.digits * 10 + (*next - '0');
    --exact.exponent;
  }
  int exponent = 0;
  std::from_chars(next + (next[1] == '+' ? 2 : 1), end, exponent);
  return {value < 0 ? -exact.digits : exact.digits, exact.exponent + exponent};
}

std::optional<Exact> ExactOfDecimal(UInt128 bits) {
  const auto top = static_cast<uint32_t>(bits >> 122) & 0x1F;
  if (top >= 0x1E) return std::nullopt;
  const auto digits = static_cast<Int128>(bits & ((UInt128{1} << kDecimalCoefficientBits) - 1));
  // IEEE 754 reads a coefficient of more than 34 digits as zero.
  if (top >= 0x18 || digits >= PowerOfTen(kDecimalDigits)) return Exact{};
  const int exponent = static_cast<int>(bits >> kDecimalCoefficientBits & 0x3FFF) - kDecimalExponentBias;
  return Exact{bits >> 127 != 0 ? -digits : digits, exponent};
}

std::string DecimalText(View decimal) {
  const auto bits = decimal.As<bson_decimal128_t>();
  char text[BSON_DECIMAL128_STRING];
  bson_decimal128_to_string(&bits, text);
  return text;
}

// The library writes only whole documents, and with spaces.
void AppendLibraryJson(View value, std::string& out) {
  const Bson holder = Document("", {value.kind, std::string(value.bytes)});
  bson_t document;
  bson_init_static(&document, reinterpret_cast<const uint8_t*>(holder.bytes.data()), holder.bytes.size());
  const std::unique_ptr<char, void (*)(void*)> json(bson_as_relaxed_extended_json(&document, nullptr), bson_free);
  if (json == nullptr) ThrowDamaged();
  bool quoted = false;
  for (const char* next = std::strchr(json.get(), ':') + 1; next[1] != '\0'; ++next) {
    if (quoted || *next != ' ') out += *next;
    if (*next == '"') quoted = !quoted;
    if (*next == '\\') out += *++next;
  }
}

void AppendValueJson(View value, std::string& out) {
  char scalar[kMaxScalarBytes];
  if (value.is_null()) {
    out += "null";
  } else if (value.is(Kind::kString)) {
    AppendJsonString(value.text(), out);
  } else if (value.is_integer()) {
    out.append(scalar, WriteInteger(value.integer(), scalar));
  } else if (value.is(Kind::kDouble) && std::isfinite(value.real())) {
    out.append(scalar, WriteDouble(value.real(), scalar));
  } else if (value.is(Kind::kDecimal) && ExactOf(value)) {
    out += DecimalText(value);
  } else if (value.is(Kind::kDocument) || value.is(Kind::kArray)) {
    const bool named = value.is(Kind::kDocument);
    out += named ? '{' : '[';
    const size_t begin = out.size();
    for (const Member& member : MembersOf(value)) {
      if (out.size() > begin) out += ',';
      if (named) {
        AppendJsonString(member.name, out);
        out += ':';
      }
      AppendValueJson(member.value, out);
    }
    out += named ? '}' : ']';
  } else {
    AppendLibraryJson(value, out);
  }
}

}  // namespace

double View::real() const {
  if (is(Kind::kDouble)) return As<double>();
  if (is_integer()) return static_cast<double>(integer());
  if (is(Kind::kBool)) return bytes[0];
  if (!is(Kind::kDecimal)) return 0;
  const std::string text = DecimalText(*this);
  double value = NAN;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

View View::operator[](std::string_view name) const {
  Members members(*this);
  for (Member member; members.Next(member);) {
    if (member.name == name) return member.value;
  }
  return {};
}

View View::At(std::string_view path) const {
  const size_t dot = path.find('.');
  return dot == std::string_view::npos ? (*this)[path] : (*this)[path.substr(0, dot)].At(path.substr(dot + 1));
}

bool Members::Next(Member& member) {
  if (rest_.size() <= 1) return false;
  const auto code = static_cast<uint8_t>(rest_[0]);
  // Names are too short for memchr to pay.
  size_t name_end = 1;
  while (name_end < rest_.size() && rest_[name_end] != '\0') ++name_end;
  if (name_end == rest_.size()) ThrowDamaged();
  member.name = {rest_.data() + 1, name_end - 1};
  rest_.remove_prefix(name_end + 1);
  const size_t size = ValueSize(code, rest_);
  if (size >= rest_.size()) ThrowDamaged();
  member.value = {static_cast<Kind>(code), {rest_.data(), size}};
  rest_.remove_prefix(size);
  return true;
}

std::vector<Member> MembersOf(View parent) {
  std::vector<Member> all;
  Members members(parent);
  for (Member member; members.Next(member);) all.push_back(member);
  return all;
}

Bson::Bson(int32_t value) : kind(Kind::kInt32) { PutBytes(value, bytes); }
Bson::Bson(int64_t value) : kind(Kind::kInt64) { PutBytes(value, bytes); }
Bson::Bson(double value) : kind(Kind::kDouble) { PutBytes(value, bytes); }
Bson::Bson(const std::string& text) : kind(Kind::kString) { PutString(text, bytes); }

Bson Document(const Entries& entries) {
  std::string bytes;
  BeginDocument(bytes);
  for (const auto& [name, value] : entries) {
    PutName(value.kind, name, bytes);
    bytes += value.bytes;
  }
  EndDocument(0, bytes);
  return {Kind::kDocument, std::move(bytes)};
}

Bson Document(std::string name, Bson value) { return Document(Entries{{std::move(name), std::move(value)}}); }

Bson Array(const std::vector<Bson>& elements) {
  Entries entries;
  for (const Bson& element : elements) entries.emplace_back(std::to_string(entries.size()), element);
  return {Kind::kArray, Document(entries).bytes};
}

Bson Date(int64_t milliseconds) { return {Kind::kDate, Bson(milliseconds).bytes}; }

std::optional<Bson> TryObjectId(std::string_view text) {
  if (text.size() != 2 * kObjectIdBytes || text.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  bson_oid_t id;
  bson_oid_init_from_string(&id, std::string(text).c_str());
  return Bson(Kind::kObjectId, std::string(reinterpret_cast<const char*>(id.bytes), kObjectIdBytes));
}

void PutString(std::string_view text, std::string& out) {
  PutBytes(static_cast<int32_t>(text.size() + 1), out);
  out.append(text) += '\0';
}

void PutName(Kind kind, std::string_view name, std::string& out) {
  out += static_cast<char>(kind);
  out.append(name) += '\0';
}

size_t BeginDocument(std::string& out) {
  PutBytes(int32_t{0}, out);
  return out.size() - sizeof(int32_t);
}

void EndDocument(size_t begin, std::string& out) {
  out += '\0';
  const auto size = static_cast<int32_t>(out.size() - begin);
  std::memcpy(out.data() + begin, &size, sizeof(size));
}

int Exact::whole_digits() const {
  const Int128 magnitude = digits < 0 ? -digits : digits;
  int count = 0;
  while (count < kMaxDecimalDigits && magnitude >= PowerOfTen(count)) ++count;
  return count == 0 ? 0 : std::max(0, count + exponent);
}

std::optional<Int128> Exact::Unscaled(int precision, int scale) const {
  if (digits == 0) return 0;
  const int shift = exponent + scale;
  if (shift >= precision || shift < -kMaxDecimalDigits) return std::nullopt;
  if (shift < 0 && digits % PowerOfTen(-shift) != 0) return std::nullopt;
  const Int128 kept = shift < 0 ? digits / PowerOfTen(-shift) : digits;
  const Int128 limit = PowerOfTen(precision - std::max(shift, 0));
  if (kept >= limit || kept <= -limit) return std::nullopt;
  return kept * PowerOfTen(std::max(shift, 0));
}

std::optional<Exact> ExactOf(View number) {
  if (number.is_integer()) return Exact{number.integer()};
  if (number.is(Kind::kDecimal)) return ExactOfDecimal(number.As<UInt128>());
  return std::isfinite(number.real()) ? std::optional(ExactOfDouble(number.real())) : std::nullopt;
}

std::optional<UInt128> TryDecimal(Exact number) {
  Int128 magnitude = number.digits < 0 ? -number.digits : number.digits;
  for (; magnitude >= PowerOfTen(kDecimalDigits); magnitude /= 10, ++number.exponent) {
    if (magnitude % 10 != 0) return std::nullopt;
  }
  return UInt128{number.digits < 0} << 127 | magnitude |
         static_cast<UInt128>(number.exponent + kDecimalExponentBias) << kDecimalCoefficientBits;
}

std::string ToJson(View value) {
  std::string json;
  AppendValueJson(value, json);
  return json;
}

std::optional<Bson> TryParseJson(std::string_view json) {
  const std::string holder = Format("{{\"v\":{}}}", json);
  bson_t document;
  bson_error_t error;
  if (!bson_init_from_json(&document, holder.data(), static_cast<ssize_t>(holder.size()), &error)) return std::nullopt;
  Bson value = View{Kind::kDocument, {reinterpret_cast<const char*>(bson_get_data(&document)), document.len}}["v"];
  bson_destroy(&document);
  return value;
}

int BracketOf(View value) {
  constexpr Kind kOrder[] = {Kind::kNull,   Kind::kDouble,   Kind::kString, Kind::kDocument, Kind::kArray,
                             Kind::kBinary, Kind::kObjectId, Kind::kBool,   Kind::kDate};
  const Kind kind = value.is_number() ? Kind::kDouble : value.kind;
  return value.is_null() ? 0 : static_cast<int>(std::ranges::find(kOrder, kind) - kOrder);
}

bool IsLess(View left, View right) {
  if (BracketOf(left) != BracketOf(right)) return BracketOf(left) < BracketOf(right);
  if (left.is_number()) return std::isnan(left.real()) ? !std::isnan(right.real()) : left.real() < right.real();
  if (left.is(Kind::kDate)) return left.integer() < right.integer();
  return left.is(Kind::kString) ? left.text() < right.text() : left.bytes < right.bytes;
}

bool IsPlainName(std::string_view name) {
  return !name.empty() && name[0] != '$' && name.find_first_of(std::string_view(".\0", 2)) == std::string_view::npos;
}

}  // namespace sluice::mongo
