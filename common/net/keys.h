// CURVE keys, and the files that hold them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

// Stored: append only.
enum class Role : uint8_t { kMaster, kWorker, kUser, kAdmin };

std::string_view RoleName(Role role);

// The keys are Z85 text. What a key may do is decided by the master's own list: `role` only informs its holder.
struct Key {
  Role role = Role::kUser;
  std::string public_key;
  std::string secret_key;
  std::string master_public_key;
};

// A master's own key names itself as the master.
Key NewKey(Role role, const std::string& master_public_key = "");

// Refuses a file that everyone can read.
Key ReadKeyFile(const std::string& path);
// Atomic and durable, with mode 0600.
void WriteKeyFile(const std::string& path, const Key& key);

// The same for any other secret.
void WritePrivateFile(const std::string& path, std::string_view bytes);

}  // namespace sluice
