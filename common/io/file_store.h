// Where files are kept: this machine's file system, or an object store.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/io/byte_sink.h"
#include "common/io/input_file.h"

namespace sluice {

struct FileEntry {
  std::string path;
  int64_t size = 0;
  std::string version;  // Changes whenever the file is written or replaced. Empty for "do not check".
  bool is_folder = false;

  bool operator==(const FileEntry&) const = default;
  static auto Fields(auto& self) { return std::tie(self.path, self.size, self.version, self.is_folder); }
};

struct FolderItem {
  std::string name;
  bool is_folder = false;
  bool is_link = false;  // A symbolic link; `is_folder` then describes what it leads to.
};

// Whether a file will be read again soon and then removed, or synced and kept.
enum class Lifetime : uint8_t { kTemporary, kLasting };

// For one thread. What it holds counts only after Close.
class OutputFile : public ByteSink {
 public:
  virtual void Close() = 0;
};

// Thread-safe. Paths are absolute, or URLs, and never end in a slash.
class FileStore {
 public:
  virtual ~FileStore() = default;

  // Follows symbolic links.
  virtual std::optional<FileEntry> Find(const std::string& path) const = 0;
  // In no order. A folder that does not exist is empty.
  virtual std::vector<FolderItem> List(const std::string& folder) const = 0;
  // Opening and reading throw unless the file is still as `entry` says.
  virtual std::unique_ptr<InputFile> Open(const FileEntry& entry) const = 0;

  // With its ancestors; nothing where folders are only a part of names.
  virtual void MakeFolder(const std::string& folder) const = 0;
  // Both replace what is there. A copy may share its storage with the original, so neither may be changed later.
  virtual std::unique_ptr<OutputFile> Create(const std::string& path, Lifetime lifetime) const = 0;
  virtual void Copy(const FileEntry& from, const std::string& to) const = 0;
  // It is no fault if there is nothing to remove.
  virtual void RemoveFile(const std::string& path) const = 0;
  virtual void RemoveTree(const std::string& folder) const = 0;
};

// The local file system, which syncs nothing by itself.
std::shared_ptr<const FileStore> LocalStore();

// `how` completes the sentence that starts with the path: "was deleted".
[[noreturn]] void ThrowInputChanged(std::string_view path, std::string_view how);

// Throws unless `count` bytes from `offset` are there.
void CopyBytes(InputFile& from, int64_t offset, int64_t count, ByteSink& to);

// The same between two files of a store.
void CopyThroughMemory(const FileStore& store, const FileEntry& from, const std::string& to);

std::string JoinPath(std::string_view folder, std::string_view name);
std::string ParentOf(std::string_view path);
std::string_view NameOf(std::string_view path);

}  // namespace sluice
