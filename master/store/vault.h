// Encrypts the values of a store with the key in its state folder.
#pragma once

#include <string>

namespace sluice {

// Not thread-safe. Its caller holds the store open, so no other process makes a key meanwhile.
class Vault {
 public:
  explicit Vault(const std::string& state_folder) : path_(state_folder + "/store.key") {}

  // Does nothing if there is one.
  void MakeKey();

  // After MakeKey or Open of a sealed value. The result opens only under the same `name`.
  std::string Seal(const std::string& name, const std::string& value) const;
  // A value that was never sealed is returned as it is.
  std::string Open(const std::string& name, std::string stored);

 private:
  // Returns false if there is no file.
  bool TryReadKey();

  const std::string path_;
  std::string key_;  // Never changes once it is there.
};

}  // namespace sluice
