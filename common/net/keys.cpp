#include "common/net/keys.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "common/base/descriptor.h"
#include "common/base/error.h"
#include "common/io/local_files.h"

namespace sluice {
namespace {

constexpr size_t kKeyBytes = 32;
constexpr size_t kKeyLetters = 40;
constexpr size_t kMostFileBytes = 4096;
constexpr std::string_view kVersion = "1";
constexpr std::array<std::string_view, 4> kRoleNames{"master", "worker", "user", "admin"};

bool IsKey(const std::string& text) {
  std::array<uint8_t, kKeyBytes> bytes{};
  return text.size() == kKeyLetters && zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

std::string ReadPrivateFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  struct stat status{};
  if (!file || fstat(file.number(), &status) != 0) ThrowErrno(ErrorKind::kUsage, "read the key file", path);
  if ((status.st_mode & S_IRWXO) != 0) {
    Throw(ErrorKind::kUsage, "the key file {} is open to every user of this machine; run: chmod 600 {}", path, path);
  }
  std::string text(kMostFileBytes, '\0');
  text.resize(file.ReadAt(0, text.data(), text.size()));
  return text;
}

// The word after `label`, or nothing if another word stands in the label's place.
std::string NextValue(std::istream& words, std::string_view label) {
  std::string found;
  std::string value;
  words >> found >> value;
  return found == label ? value : "";
}

}  // namespace

std::string_view RoleName(Role role) { return kRoleNames.at(static_cast<size_t>(role)); }

Key NewKey(Role role, const std::string& master_public_key) {
  std::array<char, kKeyLetters + 1> public_key{};
  std::array<char, kKeyLetters + 1> secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) ThrowErrno(ErrorKind::kFailed, "make", "a key");
  return {role, public_key.data(), secret_key.data(), role == Role::kMaster ? public_key.data() : master_public_key};
}

Key ReadKeyFile(const std::string& path) {
  std::istringstream words(ReadPrivateFile(path));
  const std::string version = NextValue(words, "sluice-key");
  if (!version.empty() && version != kVersion) {
    Throw(ErrorKind::kUsage, "the key file {} comes from a newer version of sluice", path);
  }
  const auto* role = std::find(kRoleNames.begin(), kRoleNames.end(), NextValue(words, "role"));
  Key key{static_cast<Role>(role - kRoleNames.begin()), NextValue(words, "public"), NextValue(words, "secret"),
          NextValue(words, "master")};
  if (version.empty() || role == kRoleNames.end() || !IsKey(key.public_key) || !IsKey(key.secret_key) ||
      !IsKey(key.master_public_key)) {
    Throw(ErrorKind::kUsage, "{} is not a sluice key file; a master writes them into its --state folder", path);
  }
  return key;
}

void WriteKeyFile(const std::string& path, const Key& key) {
  WritePrivateFile(path, Format("sluice-key {}\nrole {}\npublic {}\nsecret {}\nmaster {}\n", kVersion,
                                RoleName(key.role), key.public_key, key.secret_key, key.master_public_key));
}

void WritePrivateFile(const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".new";
  unlink(draft.c_str());
  const Descriptor file = Descriptor::Open(draft, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  file.WriteAt(0, bytes);
  file.Sync();
  Rename(draft, path);
  const size_t slash = path.rfind('/');
  SyncPath(slash == std::string::npos ? "." : path.substr(0, slash + 1));
}

}  // namespace sluice
