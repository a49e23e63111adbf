#include "master/store/vault.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/descriptor.h"
#include "common/base/error.h"
#include "common/io/file_store.h"
#include "common/io/local_files.h"
#include "common/net/system.h"

namespace sluice {
namespace {

// A sealed value is this mark, a nonce, and the value under XChaCha20-Poly1305.
constexpr std::string_view kMark = "\xff\xfesluice sealed 1\xff";
constexpr size_t kKeyBytes = crypto_aead_xchacha20poly1305_ietf_KEYBYTES;
constexpr size_t kTagBytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;
constexpr size_t kHeadBytes = kMark.size() + crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr size_t kDraftNameLength = 8;

const unsigned char* BytesOf(const std::string& text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* BytesOf(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void StartSodium() {
  if (sodium_init() < 0) Throw(ErrorKind::kFailed, "cannot start libsodium");
}

}  // namespace

void Vault::MakeKey() {
  if (HasKey()) return;
  StartSodium();
  std::string key(kKeyBytes, '\0');
  crypto_aead_xchacha20poly1305_ietf_keygen(BytesOf(key));
  const std::string draft = Format("{}.{}", path_, RandomName(kDraftNameLength));
  const Descriptor file = Descriptor::Open(draft, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  file.WriteAt(0, key);
  file.Sync();
  // Unlike a rename, a link leaves alone a key that another process has made meanwhile.
  if (link(draft.c_str(), path_.c_str()) != 0 && errno != EEXIST) ThrowErrno(ErrorKind::kFailed, "make", path_);
  unlink(draft.c_str());
  SyncPath(ParentOf(path_));
}

bool Vault::HasKey() {
  const std::scoped_lock lock(mutex_);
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
  if (!HasKey() || crypto_aead_xchacha20poly1305_ietf_decrypt(
                       BytesOf(value), nullptr, nullptr, BytesOf(stored) + kHeadBytes, stored.size() - kHeadBytes,
                       BytesOf(name), name.size(), BytesOf(stored) + kMark.size(), BytesOf(key_)) != 0) {
    Throw(ErrorKind::kFailed, "the store is encrypted, and {} is missing or is another key; restore it from a backup",
          path_);
  }
  return value;
}

}  // namespace sluice
