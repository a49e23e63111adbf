#include <unistd.h>

#include <filesystem>

#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/table.h"
#include "common/base/strings.h"
#include "common/io/local_files.h"
#include "common/net/keys.h"
#include "common/text/json_writer.h"
#include "common/wire/catalog.h"

namespace sluice {
namespace {

constexpr int64_t kNoLevel = -1;

struct Arguments {
  ClusterOptions cluster;
  bool json = false;
  User user{.grants = {.level = kNoLevel}};
  std::string key_file;
};

// A relative path starts where the command is typed.
Grants TypedGrants(const Arguments& arguments) {
  Grants grants = arguments.user.grants;
  grants.level = std::max<int64_t>(grants.level, 0);
  for (auto* places : {&grants.readable, &grants.writable}) {
    for (std::string& place : *places) {
      if (!place.empty() && place.find(':') >= place.find('/')) place = std::filesystem::absolute(place);
    }
  }
  return grants;
}

int PrintUsers(const std::vector<User>& users, bool as_json) {
  Table table{.heading = {{"user", "level", "may read", "may read and write"}}};
  JsonWriter json;
  json.Array(users, [&](const User& user) {
    const Grants& grants = user.grants;
    table.rows.push_back({user.name, user.is_admin ? "admin" : std::to_string(grants.level), Join(grants.readable),
                          user.is_admin ? "everything" : Join(grants.writable)});
    json.Object([&] {
      json.Member("name", user.name);
      json.Member("admin", user.is_admin);
      json.Member("level", grants.level);
      json.Member("read", grants.readable);
      json.Member("write", grants.writable);
    });
  });
  PrintResult(as_json ? json.Take() : table.ToString());
  return kExitDone;
}

int Add(const Arguments& arguments) {
  const auto session = arguments.cluster.Connect();
  const User user{arguments.user.name, arguments.user.is_admin, TypedGrants(arguments)};
  const std::string path = arguments.key_file.empty() ? user.name + ".key" : arguments.key_file;
  if (Exists(path)) Throw(ErrorKind::kUsage, "{} exists already; name another file with --out", path);
  const Key key = NewKey(user.is_admin ? Role::kAdmin : Role::kUser,
                         ReadKeyFile(arguments.cluster.remote.key_file).master_public_key);
  // The file comes first, so that no user is ever without a key.
  WriteKeyFile(path, key);
  try {
    PrintUsers({session->Ask(AddUserRequest{user, key.public_key})}, arguments.json);
  } catch (const Error&) {
    unlink(path.c_str());
    throw;
  }
  PrintMessage(Format("Wrote {}. Hand it to {} in private; there is no other copy.", path, user.name));
  return kExitDone;
}

int Change(const Arguments& arguments, bool revoke) {
  ChangeUserRequest request{.name = arguments.user.name, .places = TypedGrants(arguments), .revoke = revoke};
  if (arguments.user.grants.level != kNoLevel) request.level = arguments.user.grants.level;
  return PrintUsers({arguments.cluster.Connect()->Ask(request)}, arguments.json);
}

}  // namespace

void AddUsersCommand(const Command& program) {
  const Command command = program.Subcommand("users", "Says who may use a cluster, and for what");
  command.RequireSubcommand();
  auto& arguments = command.Keep<Arguments>();
  const Command add = command.Subcommand("add", "Makes a user, and writes a key file for them");
  const Command list = command.Subcommand("list", "Shows the users, with their levels and grants");
  const Command grant = command.Subcommand("grant", "Gives a user places, or another level");
  const Command revoke = command.Subcommand("revoke", "Takes places from a user");
  const Command remove = command.Subcommand("remove", "Shuts a user out at once, and cancels their jobs");
  Grants& grants = arguments.user.grants;
  for (const Command& each : {add, grant, revoke, remove}) each.Argument("NAME", arguments.user.name, "The user");
  for (const Command& each : {add, grant}) {
    each.Integer("--level", grants.level, 0, INT32_MAX, "The user reads the views up to this level [0]");
  }
  for (const Command& each : {add, grant, revoke}) {
    each.Texts("--read", "PLACE", grants.readable, "A path, s3://BUCKET/PREFIX, connection:NAME or endpoint:URL");
    each.Texts("--write", "PLACE", grants.writable, "The same, to write as well");
  }
  add.Flag("--admin", arguments.user.is_admin, "The user may do everything");
  add.Text("--out", "FILE", arguments.key_file, "Where the key goes [NAME.key]");
  for (const Command& each : {add, list, grant, revoke, remove}) arguments.cluster.Declare(each);
  for (const Command& each : {add, list, grant, revoke}) each.Flag("--json", arguments.json, "Prints a JSON list");

  add.OnRun([&arguments] { return Add(arguments); });
  list.OnRun([&arguments] { return PrintUsers(arguments.cluster.Connect()->Ask(ListUsersRequest{}), arguments.json); });
  grant.OnRun([&arguments] { return Change(arguments, false); });
  revoke.OnRun([&arguments] { return Change(arguments, true); });
  remove.OnRun([&arguments] {
    const std::string name = arguments.cluster.Connect()->Ask(RemoveUserRequest{arguments.user.name});
    PrintMessage(Format("Removed the user {}.", name));
    return kExitDone;
  });
  command.Examples({"sluice users add ana --level 1 --write /srv/out/ana",
                    "sluice users grant ana --read connection:shop", "sluice users remove ana"});
}

}  // namespace sluice
