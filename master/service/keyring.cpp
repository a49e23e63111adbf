#include "master/service/keyring.h"

#include <algorithm>

#include "common/base/codec.h"
#include "common/base/error.h"
#include "common/io/local_files.h"
#include "common/log/log.h"

namespace sluice {
namespace {

constexpr std::string_view kKeyPrefix = "key/";

std::string PathOf(const std::string& state_folder, Role role) {
  return Format("{}/{}.key", state_folder, RoleName(role));
}

Key ReadOrMake(const std::string& state_folder, Role role, const std::string& master_public_key) {
  const std::string path = PathOf(state_folder, role);
  if (!Exists(path)) {
    WriteKeyFile(path, NewKey(role, master_public_key));
    LogInfo("wrote {}", path);
  }
  return ReadKeyFile(path);
}

}  // namespace

Keyring::Keyring(Store& store, const std::string& state_folder) : store_(store) {
  for (const Record& record : store.Scan(kKeyPrefix)) {
    holders_.emplace(record.key.substr(kKeyPrefix.size()), Decode<KeyHolder>(record.value));
  }
  if (const std::string path = PathOf(state_folder, Role::kMaster); !holders_.empty() && !Exists(path)) {
    Throw(ErrorKind::kFailed, "{} is missing, and every other key depends on it; restore it from a backup", path);
  }
  master_key_ = ReadOrMake(state_folder, Role::kMaster, "");
  for (const Role role : {Role::kAdmin, Role::kWorker}) {
    const auto has_role = [role](const auto& entry) { return entry.second.role == role; };
    if (std::any_of(holders_.begin(), holders_.end(), has_role)) continue;
    Admit(ReadOrMake(state_folder, role, master_key_.public_key).public_key, {std::string(RoleName(role)), role});
  }
}

std::optional<KeyHolder> Keyring::Find(const std::string& public_key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = holders_.find(public_key);
  return found == holders_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::pair<std::string, KeyHolder>> Keyring::FindNamed(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : holders_) {
    if (entry.second.name == name) return entry;
  }
  return std::nullopt;
}

std::map<std::string, KeyHolder> Keyring::All() const {
  const std::scoped_lock lock(mutex_);
  return holders_;
}

void Keyring::Dismiss(const std::string& public_key) {
  const Record record{.key = std::string(kKeyPrefix) + public_key, .change = Record::Change::kErase};
  store_.Write({&record, 1});
  const std::scoped_lock lock(mutex_);
  holders_.erase(public_key);
}

void Keyring::Admit(const std::string& public_key, const KeyHolder& holder) {
  const Record record{std::string(kKeyPrefix) + public_key, Encode(holder)};
  store_.Write({&record, 1});
  const std::scoped_lock lock(mutex_);
  holders_[public_key] = holder;
}

}  // namespace sluice
