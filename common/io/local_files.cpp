#include "common/io/local_files.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "common/base/error.h"
#include "common/io/file_store.h"

namespace sluice {
namespace {

std::string Resolve(std::string resolved, std::string_view path, int& links_left) {
  if (path.starts_with('/')) resolved = "/";
  for (const std::string_view name : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    if (name == ".") continue;
    const std::string next = name == ".." ? ParentOf(resolved) : JoinPath(resolved, name);
    std::array<char, PATH_MAX> link{};
    const ssize_t size = readlink(next.c_str(), link.data(), link.size());
    if (size > 0 && --links_left < 0) Throw(ErrorKind::kFailed, "the symbolic link {} leads in a circle", next);
    resolved = size > 0 ? Resolve(resolved, {link.data(), static_cast<size_t>(size)}, links_left) : next;
  }
  return resolved;
}

}  // namespace

bool Exists(const std::string& path) { return InodeOf(path) != 0; }

uint64_t InodeOf(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) return std::max<uint64_t>(status.st_ino, 1);
  if (errno != ENOENT && errno != ENOTDIR) ThrowErrno(ErrorKind::kFailed, "examine", path);
  return 0;
}

std::string ResolvePath(const std::string& path) {
  int links_left = 40;
  return Resolve("/", path, links_left);
}

std::string NearestExisting(std::string path) {
  while (!Exists(path)) path = ParentOf(path);
  return path;
}

void MakeFolders(const std::string& folder, Durability durability) {
  if (Exists(folder)) return;
  MakeFolders(ParentOf(folder), durability);
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) ThrowErrno(ErrorKind::kFailed, "make the folder", folder);
  if (durability == Durability::kNow) SyncPath(ParentOf(folder));
}

void SyncPath(const std::string& path) { Descriptor::Open(path, O_RDONLY).Sync(); }

void SyncFileSystem(const std::string& folder) {
  if (syncfs(Descriptor::Open(folder, O_RDONLY).number()) != 0) ThrowErrno(ErrorKind::kTransient, "sync", folder);
}

void Touch(const std::string& path) { Descriptor::Open(path, O_WRONLY | O_CREAT); }

void Rename(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) ThrowErrno(ErrorKind::kFailed, "publish", to);
}

bool TryExchange(const std::string& first, const std::string& second) {
  return renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), RENAME_EXCHANGE) == 0;
}

void CopyPermissions(const std::string& from, const std::string& to) {
  struct stat status{};
  if (stat(from.c_str(), &status) != 0) return;
  mode_t mode = status.st_mode & 07777;
  const bool has_group = chown(to.c_str(), status.st_uid, status.st_gid) == 0 ||
                         chown(to.c_str(), static_cast<uid_t>(-1), status.st_gid) == 0;
  // What was granted to one group must not pass to another.
  if (!has_group) mode &= ~static_cast<mode_t>(S_IRWXG) | (mode & S_IRWXO) << 3;
  // Some file systems have no permissions to set.
  if (chmod(to.c_str(), mode) != 0 && errno != EPERM && errno != ENOTSUP)
    ThrowErrno(ErrorKind::kFailed, "set the permissions of", to);
}

bool CanStageBeside(const std::string& folder) {
  struct stat own{};
  struct stat parent{};
  return folder != "/" && stat(folder.c_str(), &own) == 0 && stat(ParentOf(folder).c_str(), &parent) == 0 &&
         own.st_dev == parent.st_dev && access(ParentOf(folder).c_str(), W_OK) == 0;
}

Descriptor LockFolder(const std::string& folder) {
  Descriptor lock = Descriptor::Open(folder, O_RDONLY | O_DIRECTORY);
  while (flock(lock.number(), LOCK_EX) != 0 && errno == EINTR) continue;
  return lock;
}

const std::string& HostName() {
  static const std::string name = [] {
    std::array<char, HOST_NAME_MAX + 1> text{};
    gethostname(text.data(), text.size() - 1);
    return std::string(text.data());
  }();
  return name;
}

const std::string& BootId() {
  static const std::string id = [] {
    const std::string path = "/proc/sys/kernel/random/boot_id";
    std::string text(64, '\0');
    text.resize(Exists(path) ? Descriptor::Open(path, O_RDONLY).ReadAt(0, text.data(), text.size()) : 0);
    return text;
  }();
  return id;
}

}  // namespace sluice
