#include "common/net/file_lock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/base/error.h"

namespace sluice {
namespace {

struct flock ByteOf(std::string_view name, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(Checksum(name) >> 2), .l_len = 1};
}

}  // namespace

FileLocks::FileLocks(const std::string& path) : file_(Descriptor::Open(path, O_RDWR | O_CREAT, S_IRUSR | S_IWUSR)) {}

bool FileLocks::TryLock(std::string_view name, bool shared) const {
  struct flock byte = ByteOf(name, shared ? F_RDLCK : F_WRLCK);
  if (fcntl(file_.number(), F_OFD_SETLK, &byte) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) ThrowErrno(ErrorKind::kFailed, "lock", file_.path());
  return false;
}

void FileLocks::Unlock(std::string_view name) const {
  struct flock byte = ByteOf(name, F_UNLCK);
  fcntl(file_.number(), F_OFD_SETLK, &byte);
}

bool FileLocks::IsHeldByOther(std::string_view name) const {
  struct flock byte = ByteOf(name, F_WRLCK);
  return fcntl(file_.number(), F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
}

}  // namespace sluice
