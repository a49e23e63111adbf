#include "master/service/users.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "master/catalog/rights.h"

namespace sluice {
namespace {

User UserOf(const KeyHolder& holder) { return {holder.name, holder.role == Role::kAdmin, holder.grants}; }

// Its public key, and its holder.
std::pair<std::string, KeyHolder> GetUser(const Keyring& keyring, const std::string& name) {
  auto found = keyring.FindNamed(name);
  if (!found) Throw(ErrorKind::kUsage, "there is no user {}; `sluice users list` shows them", Quoted(name));
  if (name == RoleName(Role::kAdmin) || name == RoleName(Role::kWorker)) {
    Throw(ErrorKind::kUsage, "the key of {} belongs to the cluster itself, and stays as it is", Quoted(name));
  }
  return std::move(*found);
}

void Grant(const std::vector<std::string>& places, std::vector<std::string>& held) {
  for (const std::string& typed : places) {
    std::string place = CanonicalPlace(typed);
    if (std::ranges::count(held, place) == 0) held.push_back(std::move(place));
  }
}

// Whoever revokes must not be left believing that a right has gone which is still there.
void Revoke(const std::vector<std::string>& places, std::vector<std::string>& held) {
  for (const std::string& typed : places) {
    if (std::erase(held, typed) + std::erase(held, CanonicalPlace(typed)) > 0) continue;
    Throw(ErrorKind::kUsage, "the user has no such grant of {}; revoke one as `sluice users list` shows it", typed);
  }
}

}  // namespace

User AddUser(Keyring& keyring, const AddUserRequest& request, int64_t now_microseconds) {
  const User& user = request.user;
  CheckCatalogName("user", user.name);
  if (const auto found = keyring.FindNamed(user.name); found && found->first == request.public_key) {
    return UserOf(found->second);
  } else if (found || keyring.Find(request.public_key)) {
    Throw(ErrorKind::kUsage, "there is a user {} already; for a new key, remove the user first", Quoted(user.name));
  }
  KeyHolder holder{user.name, user.is_admin ? Role::kAdmin : Role::kUser, {user.grants.level}, now_microseconds};
  Grant(user.grants.readable, holder.grants.readable);
  Grant(user.grants.writable, holder.grants.writable);
  keyring.Admit(request.public_key, holder);
  return UserOf(holder);
}

User ChangeUser(Keyring& keyring, const ChangeUserRequest& request) {
  auto [public_key, holder] = GetUser(keyring, request.name);
  const auto change = request.revoke ? Revoke : Grant;
  change(request.places.readable, holder.grants.readable);
  change(request.places.writable, holder.grants.writable);
  holder.grants.level = request.level.value_or(holder.grants.level);
  keyring.Admit(public_key, holder);
  return UserOf(holder);
}

void RemoveUser(Keyring& keyring, const std::string& name) { keyring.Dismiss(GetUser(keyring, name).first); }

std::vector<User> ListUsers(const Keyring& keyring) {
  std::vector<User> users;
  for (const auto& [public_key, holder] : keyring.All()) {
    if (holder.role != Role::kWorker) users.push_back(UserOf(holder));
  }
  std::ranges::sort(users, {}, &User::name);
  return users;
}

}  // namespace sluice
