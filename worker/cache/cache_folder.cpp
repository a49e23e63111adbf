#include "worker/cache/cache_folder.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "common/base/codec.h"
#include "common/base/error.h"
#include "common/io/file_store.h"
#include "common/io/local_files.h"
#include "common/log/log.h"

namespace sluice {
namespace {

// The rest of the disk's free space is left to spill files and targets.
constexpr int64_t kFreeSpaceDivisor = 4;

}  // namespace

std::string CacheFolder::PathOf(const std::string& file) const {
  if (file.find('/') != std::string::npos) Throw(ErrorKind::kFailed, "that is not the name of a cached file");
  return JoinPath(path_, file);
}

void CacheFolder::Prepare() {
  try {
    MakeFolders(path_, Durability::kLater);
    int64_t room = limit_bytes_;
    for (const FolderItem& item : LocalStore()->List(path_)) {
      if (const auto file = LocalStore()->Find(PathOf(item.name))) room -= file->size;
    }
    struct statvfs disk{};
    if (statvfs(path_.c_str(), &disk) != 0) ThrowErrno(ErrorKind::kTransient, "examine", path_);
    room_bytes_ = std::min(room, static_cast<int64_t>(disk.f_bavail * disk.f_frsize) / kFreeSpaceDivisor);
  } catch (const Error&) {
    room_bytes_ = 0;
  }
}

bool CacheFolder::TryTake(int64_t bytes) {
  if ((room_bytes_ -= bytes) >= 0) return true;
  room_bytes_ += bytes;
  return false;
}

void CacheFolder::RemoveAllBut(const std::function<bool(const std::string&)>& keeps) const {
  try {
    for (const FolderItem& item : LocalStore()->List(path_)) {
      if (!keeps(item.name)) LocalStore()->RemoveFile(PathOf(item.name));
    }
  } catch (const Error& error) {
    LogWarning("cannot tidy the cache: {}", error.what());
  }
}

std::string CacheFolder::Serve(std::string_view request) const {
  CacheReply reply;
  try {
    const auto wanted = Decode<CacheRequest>(request);
    const Descriptor file = Descriptor::Open(PathOf(wanted.file), O_RDONLY);
    int64_t left = kMostCacheBlockBytes;
    for (const Extent& extent : wanted.extents) {
      if (extent.size < 0 || (left -= extent.size) < 0) Throw(ErrorKind::kFailed, "too much is asked for at once");
      file.ReadChecked(extent, reply.pieces.emplace_back(extent.size, '\0').data());
    }
  } catch (const Error& error) {
    reply = {.problem = error.what()};
  }
  return Encode(reply);
}

}  // namespace sluice
