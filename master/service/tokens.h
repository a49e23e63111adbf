// Tokens for the status page. One names a public key and a time, and is signed by the master. So it needs no storage,
// outlasts a restart, and is worth nothing once its key has left the keyring.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/net/keys.h"

namespace sluice {

// Safe in a URL.
std::string MakeToken(const Key& master_key, const std::string& public_key, int64_t expiry_microseconds);

// Nothing for a token that has expired, or that this master has not made.
std::optional<std::string> PublicKeyOfToken(const Key& master_key, const std::string& token, int64_t now_microseconds);

}  // namespace sluice
