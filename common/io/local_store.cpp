// The FileStore over this machine's file system.
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <ctime>

#include "common/base/descriptor.h"
#include "common/base/error.h"
#include "common/io/file_store.h"
#include "common/io/local_files.h"
#include "common/io/sequential_file.h"

namespace sluice {
namespace {

// Without the device, which differs between the machines that mount one shared disk.
std::string VersionOf(const struct stat& status) {
  const std::array<int64_t, 6> facts = {status.st_size,        static_cast<int64_t>(status.st_ino),
                                        status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                        status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  return Format("{:x}", Checksum({reinterpret_cast<const char*>(facts.data()), sizeof(facts)}));
}

// Where times have whole seconds, a file that is just written can change again and keep its version. So that nothing is
// remembered about it, it gets a suffix that never recurs.
std::string YouthOf(const struct stat& status) {
  constexpr time_t kCoarsestTickSeconds = 2;
  timespec now{};
  if (status.st_ctim.tv_nsec != 0 || clock_gettime(CLOCK_REALTIME, &now) != 0) return {};
  return now.tv_sec <= status.st_ctim.tv_sec + kCoarsestTickSeconds ? Format(" {}.{}", now.tv_sec, now.tv_nsec) : "";
}

bool IsAbsent(int code) { return code == ENOENT || code == ENOTDIR; }

class LocalInput : public InputFile {
 public:
  explicit LocalInput(const FileEntry& entry) : entry_(entry) {
    const int number = open(entry.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (number < 0 && IsAbsent(errno) && !entry.version.empty()) ThrowInputChanged(entry.path, "was deleted");
    if (number < 0) ThrowErrno(ErrorKind::kTransient, "open", entry.path);
    file_ = Descriptor(number, entry.path);
    if (entry.size == 0) CheckUnchanged();
  }

  const std::string& path() const override { return entry_.path; }
  bool seekable() const override { return true; }
  int64_t size() const override { return entry_.size; }

  size_t ReadAt(int64_t offset, char* into, size_t count) override {
    if (offset >= entry_.size) return 0;
    const size_t got = file_.ReadAt(offset, into, std::min<size_t>(count, entry_.size - offset));
    // A write stamps the file before it changes any byte, so a check afterwards vouches for all that was read.
    CheckUnchanged();
    return got;
  }

 private:
  void CheckUnchanged() const {
    if (entry_.version.empty()) return;
    struct stat status{};
    if (fstat(file_.number(), &status) != 0) ThrowErrno(ErrorKind::kTransient, "examine", entry_.path);
    if (VersionOf(status) == std::string_view(entry_.version).substr(0, entry_.version.find(' '))) return;
    if (status.st_nlink == 0) ThrowInputChanged(entry_.path, "was deleted or replaced");
    ThrowInputChanged(entry_.path, status.st_size < entry_.size ? "was cut short" : "was modified or replaced");
  }

  FileEntry entry_;
  Descriptor file_;
};

class LocalFiles : public FileStore {
 public:
  std::optional<FileEntry> Find(const std::string& path) const override {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      if (IsAbsent(errno)) return std::nullopt;
      ThrowErrno(ErrorKind::kFailed, "examine", path);
    }
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) {
      Throw(ErrorKind::kFailed, "{} is a pipe, a socket or a device; only files and folders can be used", path);
    }
    return FileEntry{path, status.st_size, VersionOf(status) + YouthOf(status), S_ISDIR(status.st_mode)};
  }

  std::vector<FolderItem> List(const std::string& folder) const override {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
    if (!stream && IsAbsent(errno)) return {};
    if (!stream) ThrowErrno(ErrorKind::kFailed, "list", folder);
    std::vector<FolderItem> items;
    while (true) {
      errno = 0;
      const dirent* found = readdir(stream.get());
      if (found == nullptr && errno != 0) ThrowErrno(ErrorKind::kFailed, "list", folder);
      if (found == nullptr) return items;
      const std::string_view name = found->d_name;
      if (name != "." && name != "..") items.push_back(Describe(dirfd(stream.get()), *found));
    }
  }

  std::unique_ptr<InputFile> Open(const FileEntry& entry) const override { return std::make_unique<LocalInput>(entry); }

  void MakeFolder(const std::string& folder) const override { MakeFolders(folder, Durability::kLater); }

  std::unique_ptr<OutputFile> Create(const std::string& path, Lifetime lifetime) const override {
    return std::make_unique<SequentialFile>(Descriptor::Open(path, O_RDWR | O_CREAT | O_TRUNC), 0, lifetime);
  }

  void Copy(const FileEntry& from, const std::string& to) const override {
    RemoveFile(to);
    if (link(from.path.c_str(), to.c_str()) != 0) CopyThroughMemory(*this, from, to);
  }

  void RemoveFile(const std::string& path) const override {
    if (unlink(path.c_str()) != 0 && !IsAbsent(errno)) ThrowErrno(ErrorKind::kTransient, "remove", path);
  }

  void RemoveTree(const std::string& folder) const override {
    // A writer that has not yet heard of its job's end may add a file meanwhile.
    constexpr int kTries = 5;
    for (int tries = 0; tries < kTries; ++tries) {
      for (const FolderItem& item : List(folder)) {
        const std::string path = JoinPath(folder, item.name);
        item.is_folder && !item.is_link ? RemoveTree(path) : RemoveFile(path);
      }
      if (rmdir(folder.c_str()) == 0 || IsAbsent(errno)) return;
      if (errno != ENOTEMPTY) break;
    }
    ThrowErrno(ErrorKind::kTransient, "remove", folder);
  }

 private:
  static FolderItem Describe(int folder, const dirent& found) {
    FolderItem item{found.d_name, found.d_type == DT_DIR, found.d_type == DT_LNK};
    struct stat status{};
    if (found.d_type == DT_UNKNOWN && fstatat(folder, found.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      item.is_folder = S_ISDIR(status.st_mode);
      item.is_link = S_ISLNK(status.st_mode);
    }
    if (item.is_link) item.is_folder = fstatat(folder, found.d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
    return item;
  }
};

}  // namespace

std::shared_ptr<const FileStore> LocalStore() {
  static const auto store = std::make_shared<const LocalFiles>();
  return store;
}

}  // namespace sluice
