#include "common/net/keys.h"

#include "cli/commands.h"
#include "common/base/error.h"
#include "common/io/local_files.h"
#include "common/net/system.h"

namespace sluice {
namespace {

constexpr Role kRoles[] = {Role::kMaster, Role::kAdmin, Role::kWorker};

int MakeKeys(const std::string& folder) {
  const auto path_of = [&](Role role) { return Format("{}/{}.key", folder, RoleName(role)); };
  size_t present = 0;
  for (const Role role : kRoles) present += Exists(path_of(role)) ? 1 : 0;
  if (present == std::size(kRoles)) {
    PrintMessage(Format("{} has its keys already.", folder));
    return kExitDone;
  }
  if (present > 0) Throw(ErrorKind::kUsage, "{} has some keys, which new ones would not fit; name another", folder);
  MakePrivateFolder(folder);
  const Key master = NewKey(Role::kMaster);
  for (const Role role : kRoles) {
    WriteKeyFile(path_of(role), role == Role::kMaster ? master : NewKey(role, master.public_key));
    PrintResult(path_of(role));
  }
  return kExitDone;
}

}  // namespace

void AddKeysCommand(const Command& program) {
  const Command command = program.Subcommand("keys", "Make a new cluster's keys, ahead of its master's first start");
  auto& folder = command.Keep<std::string>();
  command.Argument("DIR", folder, "Where master.key, admin.key and worker.key go");
  command.Examples({"sluice keys keys && kubectl create secret generic sluice-keys --from-file keys"});
  command.OnRun([&] { return MakeKeys(folder); });
}

}  // namespace sluice
