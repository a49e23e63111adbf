// Encrypts the values of a store, from the moment that its state folder has a key for that.
#pragma once

#include <mutex>
#include <string>

namespace sluice {

// Thread-safe. Another process may make the key at any time.
class Vault {
 public:
  explicit Vault(const std::string& state_folder) : path_(state_folder + "/store.key") {}

  // Does nothing if there is one.
  void MakeKey();
  bool HasKey();

  // Needs the key. The result opens only under the same `name`.
  std::string Seal(const std::string& name, const std::string& value) const;
  // A value that was never sealed is returned as it is.
  std::string Open(const std::string& name, std::string stored);

 private:
  const std::string path_;
  std::mutex mutex_;
  std::string key_;  // Never changes once it is there.
};

}  // namespace sluice
