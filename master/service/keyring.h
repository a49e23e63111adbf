// Who may talk to a master. The store holds each holder's name, role and public key; never a secret one.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>

#include "common/net/keys.h"
#include "common/wire/catalog.h"
#include "master/store/store.h"

namespace sluice {

struct KeyHolder {
  std::string name;
  Role role = Role::kUser;
  Grants grants;
  int64_t since_microseconds = 0;  // Earlier jobs of this name were another user's.

  static auto Fields(auto& self) { return std::tie(self.name, self.role, self.grants, self.since_microseconds); }
};

// Thread-safe. It is asked about every message, so a change counts at once.
class Keyring {
 public:
  // On the first start, writes master.key, admin.key and worker.key into the folder, or takes those that are there.
  Keyring(Store& store, const std::string& state_folder);

  const Key& master_key() const { return master_key_; }
  std::optional<KeyHolder> Find(const std::string& public_key) const;
  // With the public key.
  std::optional<std::pair<std::string, KeyHolder>> FindNamed(const std::string& name) const;
  // By public key.
  std::map<std::string, KeyHolder> All() const;
  void Admit(const std::string& public_key, const KeyHolder& holder);
  void Dismiss(const std::string& public_key);

 private:
  Store& store_;
  Key master_key_;
  mutable std::mutex mutex_;
  std::map<std::string, KeyHolder> holders_;  // By public key.
};

}  // namespace sluice
