#include "master/store/vault.h"

#include <fcntl.h>
#include <sodium.h>

#include "common/base/descriptor.h"
#include "common/base/error.h"
#include "common/io/local_files.h"
#include "common/net/keys.h"

namespace sluice {
namespace {

// A sealed value is this mark, a nonce, and the value under XChaCha20-Poly1305.
constexpr std::string_view kMark = "\xff\xfesluice sealed 1\xff";
constexpr size_t kKeyBytes = crypto_aead_xchacha20poly1305_ietf_KEYBYTES;
constexpr size_t kTagBytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;
constexpr size_t kHeadBytes = kMark.size() + crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;

const unsigned char* BytesOf(const std::string& text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* BytesOf(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void StartSodium() {
  if (sodium_init() < 0) Throw(ErrorKind::kFailed, "cannot start libsodium");
}

}  // namespace

void Vault::MakeKey() {
  if (TryReadKey()) return;
  StartSodium();
  std::string key(kKeyBytes, '\0');
  crypto_aead_xchacha20poly1305_ietf_keygen(BytesOf(key));
  WritePrivateFile(path_, key);
  key_ = std::move(key);
}

bool Vault::TryReadKey() {
  if (!key_.empty()) return true;
  if (!Exists(path_)) return false;
  StartSodium();
  std::string key(kKeyBytes + 1, '\0');
  key.resize(Descriptor::Open(path_, O_RDONLY).ReadAt(0, key.data(), key.size()));
  if (key.size() != kKeyBytes) Throw(ErrorKind::kFailed, "{} is damaged; restore it from a backup", path_);
  key_ = std::move(key);
  return true;
}

std::string Vault::Seal(const std::string& name, const std::string& value) const {
  std::string sealed(kMark);
  sealed.resize(kHeadBytes + value.size() + kTagBytes);
  unsigned char* nonce = BytesOf(sealed) + kMark.size();
  randombytes_buf(nonce, kHeadBytes - kMark.size());
  crypto_aead_xchacha20poly1305_ietf_encrypt(BytesOf(sealed) + kHeadBytes, nullptr, BytesOf(value), value.size(),
                                             BytesOf(name), name.size(), nullptr, nonce, BytesOf(key_));
  return sealed;
}

std::string Vault::Open(const std::string& name, std::string stored) {
  if (!stored.starts_with(kMark) || stored.size() < kHeadBytes + kTagBytes) return stored;
  std::string value(stored.size() - kHeadBytes - kTagBytes, '\0');
  if (!TryReadKey() || crypto_aead_xchacha20poly1305_ietf_decrypt(
                           BytesOf(value), nullptr, nullptr, BytesOf(stored) + kHeadBytes, stored.size() - kHeadBytes,
                           BytesOf(name), name.size(), BytesOf(stored) + kMark.size(), BytesOf(key_)) != 0) {
    Throw(ErrorKind::kFailed, "the store is encrypted, and {} is missing or is another key; restore it from a backup",
          path_);
  }
  return value;
}

}  // namespace sluice
