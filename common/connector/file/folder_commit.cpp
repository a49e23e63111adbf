#include "common/connector/file/folder_commit.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "common/base/strings.h"
#include "common/connector/file/partition_names.h"
#include "common/io/local_files.h"

namespace sluice::files {
namespace {

constexpr size_t kMostSingleSyncs = 64;
constexpr std::string_view kPartPrefix = "part-";
constexpr int kLockTries = 100;
constexpr uint64_t kLongestLockPauseMicroseconds = 500'000;

std::optional<int64_t> NumberOfPart(const std::string& name) {
  constexpr const char* kPattern = "part-+([0-9])-sluice-+([0-9a-f]).+([a-z])?(.gz|.zst)";
  int64_t number = 0;
  if (!name.starts_with(kPartPrefix) || fnmatch(kPattern, name.c_str(), FNM_EXTMATCH) != 0) return std::nullopt;
  const std::string_view rest = std::string_view(name).substr(kPartPrefix.size());
  return absl::SimpleAtoi(rest.substr(0, rest.find('-')), &number) ? std::optional(number) : std::nullopt;
}

void ReadInto(const FileStore& store, const std::string& root, const std::string& relative, FolderContent& content) {
  for (const FolderItem& item : store.List(JoinPath(root, relative))) {
    const std::string path = JoinPath(relative, item.name);
    if (item.is_folder && !item.is_link) {
      const bool is_partition = ParsePartitionFolder(item.name).has_value();
      if (is_partition) ReadInto(store, root, path, content);
      (is_partition ? content.partitions : content.other_folders).push_back(path);
    } else if (const std::optional<int64_t> number = item.is_link ? std::nullopt : NumberOfPart(item.name)) {
      content.parts.push_back(path);
      content.next_number = std::max(content.next_number, *number + 1);
    } else if (path != kSuccessName) {
      content.other_files.push_back(path);
    }
  }
}

// Holds off other publishers of one S3 folder. S3 has no locks, but a listing shows every finished write: whoever sees
// only their own claim has the turn.
class ObjectLock {
 public:
  ObjectLock(const FileStore& store, const std::string& folder, const StagingId& staging)
      : store_(store), folder_(JoinPath(folder, std::string(kStagingPrefix) + "lock")), staging_(staging) {
    std::string holder;
    for (int tries = 0; tries < kLockTries; ++tries) {
      store.Create(JoinPath(folder_, staging), Lifetime::kTemporary)->Close();
      holder.clear();
      for (const FolderItem& claim : store.List(folder_)) {
        if (claim.name != staging) holder = JoinPath(folder_, claim.name);
      }
      if (holder.empty()) return;
      Release();
      usleep(Stamp::New().id % kLongestLockPauseMicroseconds);
    }
    Throw(ErrorKind::kFailed, "another job is publishing {}; if none is, delete {}", folder, holder);
  }

  // Not in a destructor: after a failure the folder is half changed, and the same job's next try finishes it.
  void Release() const { store_.RemoveFile(JoinPath(folder_, staging_)); }

 private:
  const FileStore& store_;
  std::string folder_;
  StagingId staging_;
};

class FolderCommit {
 public:
  FolderCommit(const StagedTarget& target, std::string root, const StagedTree& tree)
      : store_(target.store()),
        state_(target.state()),
        root_(std::move(root)),
        tree_(tree),
        new_parts_(tree.parts.begin(), tree.parts.end()) {
    for (const std::string& part : tree.parts) new_partitions_.insert(ParentOf(part));
  }

  void CommitLocally() const {
    const std::string parent = ParentOf(state_.path);
    MakeFolders(parent, Durability::kNow);
    const Descriptor lock = LockFolder(state_.staging_parent == state_.path ? state_.path : parent);
    if (InodeOf(root_) == tree_.inode) {
      if (!Exists(state_.path)) {
        Rename(root_, state_.path);
      } else if (!TrySwap()) {
        return MovePartByPart();
      }
    }
    if (Exists(root_)) RescueLatecomers();
    lock.Sync();
  }

  // A reader can meet old and new parts together, but not while the success mark is there.
  void MovePartByPart() const {
    const std::string success = JoinPath(state_.path, kSuccessName);
    store_.RemoveFile(success);
    Sync({});
    for (const std::string& part : tree_.parts) {
      const std::string path = JoinPath(state_.path, part);
      // A staged part that is gone was moved by an earlier try.
      if (const std::optional<FileEntry> staged = store_.Find(JoinPath(root_, part))) {
        store_.MakeFolder(ParentOf(path));
        state_.s3 ? store_.Copy(*staged, path) : Rename(staged->path, path);
      }
    }
    Sync(tree_.parts);
    RemoveOldParts();
    store_.Create(success, Lifetime::kTemporary)->Close();
    Sync({std::string(kSuccessName)});
  }

 private:
  bool Stays(const std::string& part) const {
    if (state_.mode == WriteMode::kAppend || new_parts_.contains(part)) return true;
    return state_.mode == WriteMode::kReplacePartitions && !new_partitions_.contains(ParentOf(part));
  }

  void Sync(const std::vector<std::string>& files) const {
    if (!state_.s3) SyncTree(state_.path, files);
  }

  // Completes the staged tree with links to all that stays, and swaps it with the folder in one step.
  bool TrySwap() const {
    // Without the first part, an earlier try has begun to move them one by one.
    const bool untouched = tree_.parts.empty() || Exists(JoinPath(root_, tree_.parts[0]));
    const FolderContent old = ReadFolder(store_, state_.path);
    if (state_.staging_parent == state_.path || !untouched || !old.other_folders.empty()) return false;
    DropEarlierLinks();
    std::vector<std::string> kept = old.other_files;
    std::ranges::copy_if(old.parts, std::back_inserter(kept), [this](const std::string& part) { return Stays(part); });
    for (const std::string& file : kept) {
      const std::string path = JoinPath(root_, file);
      store_.MakeFolder(ParentOf(path));
      if (link(JoinPath(state_.path, file).c_str(), path.c_str()) != 0) return false;
    }
    for (const std::string& folder : old.partitions) {
      if (Exists(JoinPath(root_, folder))) CopyPermissions(JoinPath(state_.path, folder), JoinPath(root_, folder));
    }
    CopyPermissions(state_.path, root_);
    // Only the links are new, so only their folders need a sync.
    std::ranges::transform(kept, kept.begin(), ParentOf);
    SyncTree(root_, kept);
    return TryExchange(root_, state_.path);
  }

  // The folder may have changed since a try that was cut short.
  void DropEarlierLinks() const {
    const FolderContent staged = ReadFolder(store_, root_);
    for (const std::string& file : staged.other_files) store_.RemoveFile(JoinPath(root_, file));
    for (const std::string& part : staged.parts) {
      if (!new_parts_.contains(part)) store_.RemoveFile(JoinPath(root_, part));
    }
  }

  // The old folder now stands in the staging. Others may have added to it just before the swap.
  void RescueLatecomers() const {
    FolderContent old = ReadFolder(store_, root_);
    std::ranges::move(old.other_folders, std::back_inserter(old.other_files));
    for (const std::string& name : old.other_files) {
      const std::string path = JoinPath(state_.path, name);
      if (Exists(path)) continue;
      MakeFolders(ParentOf(path), Durability::kNow);
      Rename(JoinPath(root_, name), path);
      SyncPath(ParentOf(path));
    }
  }

  void RemoveOldParts() const {
    const FolderContent content = ReadFolder(store_, state_.path);
    std::set<std::string> thinned;
    for (const std::string& part : content.parts) {
      if (Stays(part)) continue;
      store_.RemoveFile(JoinPath(state_.path, part));
      thinned.insert(ParentOf(part));
    }
    for (const std::string& folder : content.partitions) {
      const std::string path = JoinPath(state_.path, folder);
      if (!thinned.contains(folder) || !store_.List(path).empty()) continue;
      state_.s3 ? store_.RemoveTree(path) : void(rmdir(path.c_str()));
      thinned.insert(ParentOf(folder));
    }
    std::erase_if(thinned,
                  [this](const std::string& folder) { return state_.s3 || !Exists(JoinPath(state_.path, folder)); });
    Sync({thinned.begin(), thinned.end()});
  }

  const FileStore& store_;
  const OutputState& state_;
  std::string root_;
  const StagedTree& tree_;
  std::set<std::string> new_parts_;
  std::set<std::string> new_partitions_;
};

}  // namespace

std::string NameOfPart(int64_t number, const StagingId& staging, std::string_view extension) {
  return Format("{}{:06}-sluice-{:012x}{}", kPartPrefix, number, Checksum(staging) >> 16, extension);
}

FolderContent ReadFolder(const FileStore& store, const std::string& folder) {
  FolderContent content;
  ReadInto(store, folder, "", content);
  return content;
}

void CheckFolderFits(const OutputState& state, const FolderContent& content) {
  const std::string_view format = std::string_view(state.extension).substr(0, state.extension.find('.', 1));
  const auto is_of_format = [&](std::string_view name) {
    TakeCompressionSuffix(name);
    return absl::EndsWithIgnoreCase(name, format);
  };
  const auto stranger = std::ranges::find_if(content.other_files, [&](const std::string& file) {
    const bool replaced = state.mode == WriteMode::kReplace;
    return replaced && is_of_format(file) && !NameOf(file).starts_with('.');
  });
  if (stranger != content.other_files.end()) {
    Throw(ErrorKind::kFailed,
          "cannot replace {}: sluice did not write {} and will not delete it, and readers would mix it with the new "
          "parts; move it, write to another folder, or use 'mode: append'",
          state.path, *stranger);
  }
  if (state.mode == WriteMode::kReplace) return;
  for (const std::string& part : content.parts) {
    const bool same_keys = std::ranges::equal(PartitionKeysOf(part), state.keys, {}, &PartitionKey::name, &Field::name);
    if (same_keys && is_of_format(part)) continue;
    Throw(ErrorKind::kFailed, "cannot add to {}: its part {} has another {}; use 'mode: replace' or another folder",
          state.path, part, same_keys ? "format" : "'partition_by'");
  }
}

void SyncTree(const std::string& root, const std::vector<std::string>& files) {
  std::set<std::string> paths = {""};
  for (std::string path : files) {
    if (paths.size() > kMostSingleSyncs) return SyncFileSystem(root);
    while (paths.insert(path).second) path = ParentOf(path);
  }
  for (const std::string& path : paths) SyncPath(JoinPath(root, path));
}

void CommitFolder(const StagedTarget& target, const StagingId& staging, const std::string& root,
                  const StagedTree& tree) {
  const FolderCommit commit(target, root, tree);
  if (target.is_local()) return commit.CommitLocally();
  const ObjectLock lock(target.store(), target.state().path, staging);
  commit.MovePartByPart();
  lock.Release();
}

}  // namespace sluice::files
