#include "worker/service/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <memory>

#include "common/base/error.h"
#include "common/net/system.h"

namespace sluice {
namespace {

constexpr std::string_view kPrefix = "sluice-scratch-";
constexpr size_t kNameLength = 10;

// Gives a closed Descriptor if another process holds the folder.
Descriptor TryLockFolder(const std::string& path) {
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), path);
  return folder && flock(folder.number(), LOCK_EX | LOCK_NB) == 0 ? std::move(folder) : Descriptor();
}

void RemoveAbandoned(const std::string& parent) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(parent.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (!name.starts_with(kPrefix) || name.size() != kPrefix.size() + kNameLength) continue;
    if (const Descriptor folder = TryLockFolder(Format("{}/{}", parent, name))) RemoveFolder(folder.path());
  }
}

}  // namespace

ScratchFolder::ScratchFolder(const std::string& parent) {
  RemoveAbandoned(parent);
  // Another process that is starting may take a new folder for abandoned, before it is locked.
  for (int tries_left = 10; tries_left > 0; --tries_left) {
    const std::string path = Format("{}/{}{}", parent, kPrefix, RandomName(kNameLength));
    MakePrivateFolder(path);
    folder_ = TryLockFolder(path);
    if (folder_ && access(path.c_str(), F_OK) == 0) return;
    rmdir(path.c_str());
  }
  Throw(ErrorKind::kFailed, "cannot lock a scratch folder in {}; choose a folder on a local disk", parent);
}

ScratchFolder::~ScratchFolder() { RemoveFolder(path()); }

}  // namespace sluice
