// Adds, changes and removes the users of a master. Refusals are usage Errors.
#pragma once

#include <string>
#include <vector>

#include "common/wire/catalog.h"
#include "master/service/keyring.h"

namespace sluice {

User AddUser(Keyring& keyring, const AddUserRequest& request, int64_t now_microseconds);
User ChangeUser(Keyring& keyring, const ChangeUserRequest& request);
void RemoveUser(Keyring& keyring, const std::string& name);
// By name.
std::vector<User> ListUsers(const Keyring& keyring);

}  // namespace sluice
