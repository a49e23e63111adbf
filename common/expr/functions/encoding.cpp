// Digests, spellings of bytes and numbers, and random values.
#include <fmt/args.h>
#include <fmt/printf.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <simdutf.h>

#include <algorithm>
#include <charconv>

#include "common/base/strings.h"
#include "common/data/hash.h"
#include "common/expr/binder.h"
#include "common/expr/kernel.h"
#include "common/text/encodings.h"

namespace sluice::expr {
namespace {

using View = std::string_view;

constexpr char kLowerDigits[] = "0123456789abcdef";
constexpr char kUpperDigits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

Text Hexadecimal(Arena& arena, View bytes, const char* digits) {
  char* out = arena.Allocate(2 * bytes.size() + 1);
  for (size_t i = 0; i < bytes.size(); ++i) {
    out[2 * i] = digits[static_cast<uint8_t>(bytes[i]) >> 4];
    out[2 * i + 1] = digits[bytes[i] & 15];
  }
  return Text::FromPadded(out, 2 * bytes.size());
}

// Finding the algorithm by its name takes longer than a short digest, so each thread does that once.
template <const char* kAlgorithm>
Text Digest(Arena& arena, View bytes) {
  thread_local const std::unique_ptr<EVP_MD, void (*)(EVP_MD*)> algorithm(EVP_MD_fetch(nullptr, kAlgorithm, nullptr),
                                                                          EVP_MD_free);
  thread_local const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  unsigned char digest[EVP_MAX_MD_SIZE];
  unsigned int size = 0;
  if (!algorithm || EVP_DigestInit_ex2(context.get(), algorithm.get(), nullptr) != 1 ||
      EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) != 1 ||
      EVP_DigestFinal_ex(context.get(), digest, &size) != 1) {
    FailRow("OpenSSL on this machine does not offer {}", kAlgorithm);
  }
  return Hexadecimal(arena, {reinterpret_cast<const char*>(digest), size}, kLowerDigits);
}

constexpr char kMd5[] = "MD5";
constexpr char kSha1[] = "SHA1";
constexpr char kSha256[] = "SHA256";
constexpr char kSha512[] = "SHA512";

Column Hash(Call& call) {
  std::vector<uint64_t> hashes;
  HashRows(call.arguments(), call.rows(), hashes);
  Column result = call.NewResult();
  std::ranges::transform(hashes, result.data<int64_t>(), [](uint64_t hash) { return hash >> 1; });
  return result;
}

Text HexOfBytes(Arena& arena, View bytes) { return Hexadecimal(arena, bytes, kUpperDigits); }

std::string Digits(uint64_t number, uint64_t base) {
  std::string digits;
  do {
    digits.insert(digits.begin(), kUpperDigits[number % base]);
  } while ((number /= base) != 0);
  return digits;
}

template <int kBase>
std::string DigitsOfBits(int64_t number) {
  return Digits(number, kBase);
}

std::string ToBase(int64_t number, int64_t base, int64_t least_digits) {
  if (number < 0 || base < 2 || base > 36) FailRow("to_base needs a number from 0 up, and a base from 2 to 36");
  CheckTextSize(least_digits);
  const std::string digits = Digits(number, base);
  return std::string(std::max(least_digits, std::ssize(digits)) - digits.size(), '0') + digits;
}

char ByteOfHex(View digits, View whole) {
  uint8_t byte = 0;
  if (digits.empty() || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
    FailRow("{} has a wrong hexadecimal digit", Quoted(whole));
  }
  return static_cast<char>(byte);
}

std::string FromHex(View text) {
  std::string bytes;
  if (text.size() % 2 == 1) bytes += ByteOfHex(text.substr(0, 1), text);
  for (size_t i = text.size() % 2; i < text.size(); i += 2) bytes += ByteOfHex(text.substr(i, 2), text);
  return bytes;
}

std::string ToBase64(View bytes) {
  std::string text(simdutf::base64_length_from_binary(bytes.size()), '\0');
  simdutf::binary_to_base64(bytes.data(), bytes.size(), text.data());
  return text;
}

std::string FromBase64(View text) {
  std::string bytes(simdutf::maximal_binary_length_from_base64(text.data(), text.size()), '\0');
  const simdutf::result result = simdutf::base64_to_binary(text.data(), text.size(), bytes.data());
  if (result.error != simdutf::SUCCESS) FailRow("{} is not base64", Quoted(text));
  bytes.resize(result.count);
  return bytes;
}

View Encode(View text) { return text; }

View Decode(View bytes) {
  if (!simdutf::validate_utf8(bytes.data(), bytes.size())) FailRow("the bytes are not UTF-8 text");
  return bytes;
}

std::string UrlEncode(View text) {
  std::string encoded;
  for (const char c : text) {
    const bool plain =
        ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || View("-_.~").find(c) != View::npos;
    plain ? encoded += c : encoded += {'%', kUpperDigits[static_cast<uint8_t>(c) >> 4], kUpperDigits[c & 15]};
  }
  return encoded;
}

std::string UrlDecode(View text) {
  std::string decoded = PercentDecoded(text);
  Decode(decoded);
  return decoded;
}

template <typename Context>
fmt::dynamic_format_arg_store<Context> ValuesAt(std::span<const Column> columns, size_t row) {
  fmt::dynamic_format_arg_store<Context> values;
  for (const Column& column : columns) {
    if (column.type.is(TypeKind::kBool)) values.push_back(column.data<uint8_t>()[row] != 0);
    if (column.type.is(TypeKind::kBigint)) values.push_back(column.data<int64_t>()[row]);
    if (column.type.is(TypeKind::kDouble)) values.push_back(column.data<double>()[row]);
    if (column.type.is(TypeKind::kText)) values.push_back(fmt::string_view(column.data<Text>()[row].view()));
  }
  return values;
}

// "{:,}" groups thousands with commas, whatever the machine's locale.
struct Commas : std::numpunct<char> {
  char do_thousands_sep() const override { return ','; }
  std::string do_grouping() const override { return "\3"; }
};

std::string Braced(View format, fmt::format_args values) {
  static const std::locale kCommas(std::locale::classic(), new Commas);
  std::string respelled;
  bool in_field = false;
  bool grouped = false;
  for (size_t i = 0; i < format.size(); ++i) {
    const char c = format[i];
    if (c == '{') in_field = !in_field;
    if (in_field && c == ',' && format.substr(i + 1, 1).find_first_of("<>^") == View::npos) {
      grouped = true;
      continue;
    }
    // fmt's own mark for grouping goes before the type letter, if there is one.
    const bool is_type_letter = c > '9' && format.substr(i + 1).starts_with('}');
    if (grouped && (c == '}' || is_type_letter)) {
      respelled += 'L';
      grouped = false;
    }
    if (c == '}') in_field = false;
    respelled += c;
  }
  return fmt::vformat(kCommas, respelled, values);
}

template <bool kBraces>
Column Formatted(Call& call) {
  const auto format_row = [](Call& run, Cell cell) {
    const View format = cell.column.data<Text>()[cell.row].view();
    const std::span<const Column> columns = run.arguments().subspan(1);
    try {
      std::string text = kBraces ? Braced(format, ValuesAt<fmt::format_context>(columns, cell.row))
                                 : fmt::vsprintf(fmt::string_view(format),
                                                 fmt::printf_args(ValuesAt<fmt::printf_context>(columns, cell.row)));
      Decode(text);
      return text;
    } catch (const fmt::format_error& error) {
      FailRow("cannot use the format {}: {}", Quoted(format), error.what());
    }
  };
  return per_row::Loop<std::string, false>(call, format_row, per_row::Reader<Cell>(call, 0));
}

void Formattable(Expr& call) {
  for (ExprPtr& value : std::span(call.arguments).subspan(1)) {
    const Type& type = value->type;
    if (type.is(TypeKind::kBool)) continue;
    const bool whole = type.is_integer() || (type.precision() == kMaxDecimalDigits && type.scale() == 0);
    value = MakeCast(value, whole ? TypeKind::kBigint : type.is_numeric() ? TypeKind::kDouble : TypeKind::kText);
  }
}

Buffer RandomBytes(size_t size) {
  Buffer bytes(size);
  if (RAND_bytes(bytes.data<uint8_t>(), static_cast<int>(size)) != 1) {
    Throw(ErrorKind::kTransient, "this machine gives no random numbers");
  }
  return bytes;
}

Column Random(Call& call) {
  const Buffer bytes = RandomBytes(call.rows() * sizeof(uint64_t));
  Column result = call.NewResult();
  for (size_t row = 0; row < call.rows(); ++row) {
    result.data<double>()[row] = static_cast<double>(bytes.data<uint64_t>()[row] >> 11) * 0x1p-53;
  }
  return result;
}

Column Uuid(Call& call) {
  constexpr View kShape = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";
  const Buffer bytes = RandomBytes(call.rows() * kShape.size());
  Column result = call.NewResult();
  result.owners = {bytes};
  for (size_t row = 0; row < call.rows(); ++row) {
    char* text = bytes.data() + row * kShape.size();
    for (size_t i = 0; i < kShape.size(); ++i) {
      text[i] = kShape[i] == 'x'   ? kLowerDigits[text[i] & 15]
                : kShape[i] == 'y' ? kLowerDigits[8 + (text[i] & 3)]
                                   : kShape[i];
    }
    result.data<Text>()[row] = Text::FromPadded(text, kShape.size());
  }
  return result;
}

// clang-format off
constexpr Function kFunctions[] = {
    {"md5(text) -> text", "the digest in hexadecimal; also of bytes", kPerRow<Digest<kMd5>>, 130},
    {"md5(bytes) -> text", "", kPerRow<Digest<kMd5>>, 130},
    {"sha1(text) -> text", "the same by SHA-1", kPerRow<Digest<kSha1>>, 90},
    {"sha1(bytes) -> text", "", kPerRow<Digest<kSha1>>, 90},
    {"sha256(text) -> text", "the same by SHA-256", kPerRow<Digest<kSha256>>, 90},
    {"sha256(bytes) -> text", "", kPerRow<Digest<kSha256>>, 90},
    {"sha512(text) -> text", "the same by SHA-512", kPerRow<Digest<kSha512>>, 200},
    {"sha512(bytes) -> text", "", kPerRow<Digest<kSha512>>, 200},
    {"hash(any, any...) -> bigint", "a fast hash, never negative, for sampling and bucketing",
     {Hash}, 2, kNeverFails, kSeesNulls},
    {"hex to_hex(text) -> text", "bytes or an integer in hexadecimal", kPerRow<HexOfBytes>, 10, kNeverFails, kInjective},
    {"hex to_hex(bytes) -> text", "", kPerRow<HexOfBytes>, 10, kNeverFails, kInjective},
    {"hex to_hex(bigint) -> text", "", kPerRow<DigitsOfBits<16>>, 30, kNeverFails, kInjective},
    {"unhex from_hex(text) -> bytes", "the reverse", kPerRow<FromHex>, 30, MayFail},
    {"bin to_binary(bigint) -> text", "an integer in binary", kPerRow<DigitsOfBits<2>>, 80},
    {"to_base(bigint, bigint, bigint) -> text", "an integer in a base, perhaps with at least n digits",
     kPerRow<ToBase>, 60, MayFail},
    {"to_base(bigint, bigint) = to_base($1, $2, 0)"},
    {"to_base64 base64(bytes) -> text", "bytes in base64", kPerRow<ToBase64>, 30, kNeverFails, kInjective},
    {"from_base64(text) -> bytes", "the reverse", kPerRow<FromBase64>, 40, MayFail},
    {"encode(text) -> bytes", "a text's UTF-8 bytes", kPerRow<Encode>, 1, kNeverFails, kInjective},
    {"decode(bytes) -> text", "the reverse", kPerRow<Decode>, 8, MayFail, kInjective},
    {"url_encode(text) -> text", "with %20 and the like", kPerRow<UrlEncode>, 60, kNeverFails, kInjective},
    {"url_decode(text) -> text", "the reverse", kPerRow<UrlDecode>, 60, MayFail},
    {"format(text, any...) -> text", "values in a format such as '{} costs {:,.2f}'",
     {Formatted<true>}, 200, MayFail, kStrict, Formattable},
    {"printf(text, any...) -> text", "values in a format such as '%s costs %.2f'",
     {Formatted<false>}, 150, MayFail, kStrict, Formattable},
    {"random() -> double", "from 0 up to 1", {Random}, 2, kNeverFails, kRandom},
    {"uuid gen_random_uuid uuidv4() -> text", "a random UUID", {Uuid}, 20, kNeverFails, kRandom},
};
// clang-format on

}  // namespace

Family EncodingFunctions() { return kFunctions; }

}  // namespace sluice::expr
