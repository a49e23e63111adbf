#include "master/service/tokens.h"

#include <absl/strings/escaping.h>
#include <sodium.h>

#include <tuple>

#include "common/base/codec.h"

namespace sluice {
namespace {

// Keeps these signatures apart from any other use of the key. It changes with the layout of a token.
constexpr std::string_view kPurpose = "sluice page token 1";
constexpr size_t kSignatureBytes = crypto_auth_hmacsha256_BYTES;

struct Claim {
  std::string public_key;
  int64_t expiry_microseconds = 0;

  static auto Fields(auto& self) { return std::tie(self.public_key, self.expiry_microseconds); }
};

const unsigned char* BytesOf(const std::string& text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::string Sign(const Key& master_key, const std::string& claim) {
  const std::string message = std::string(kPurpose) + claim;
  std::string signature(kSignatureBytes, '\0');
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, BytesOf(master_key.secret_key), master_key.secret_key.size());
  crypto_auth_hmacsha256_update(&state, BytesOf(message), message.size());
  crypto_auth_hmacsha256_final(&state, reinterpret_cast<unsigned char*>(signature.data()));
  return signature;
}

}  // namespace

std::string MakeToken(const Key& master_key, const std::string& public_key, int64_t expiry_microseconds) {
  const std::string claim = Encode(Claim{public_key, expiry_microseconds});
  return absl::WebSafeBase64Escape(Sign(master_key, claim) + claim);
}

std::optional<std::string> PublicKeyOfToken(const Key& master_key, const std::string& token, int64_t now_microseconds) {
  std::string bytes;
  if (!absl::WebSafeBase64Unescape(token, &bytes) || bytes.size() < kSignatureBytes) return std::nullopt;
  const std::string encoded = bytes.substr(kSignatureBytes);
  if (sodium_memcmp(bytes.data(), Sign(master_key, encoded).data(), kSignatureBytes) != 0) return std::nullopt;
  const auto claim = Decode<Claim>(encoded);
  return now_microseconds < claim.expiry_microseconds ? std::optional(claim.public_key) : std::nullopt;
}

}  // namespace sluice
