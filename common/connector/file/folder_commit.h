// Puts a staged tree of parts in a folder target's place, and keeps whatever sluice did not write there.
//
// A part is known as sluice's by its name alone, so no list has to be kept in step with the folder.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/connector/file/output.h"

namespace sluice::files {

// Empty, and there only while the folder is whole.
inline constexpr std::string_view kSuccessName = "_SUCCESS";

// "part-000012-sluice-0123456789ab.csv". The letters differ from run to run, so a new part never overwrites an old one.
std::string NameOfPart(int64_t number, const StagingId& staging, std::string_view extension);

// What a folder holds, by relative path, without the success mark.
struct FolderContent {
  std::vector<std::string> parts;
  std::vector<std::string> other_files;
  std::vector<std::string> partitions;     // The key=value folders, each after those inside it.
  std::vector<std::string> other_folders;  // Not looked into.
  int64_t next_number = 0;                 // Above that of every part.
};
FolderContent ReadFolder(const FileStore& store, const std::string& folder);

// Throws if readers could not tell the new parts from what stays beside them.
void CheckFolderFits(const OutputState& state, const FolderContent& content);

struct StagedTree {
  std::vector<std::string> parts;  // Relative paths.
  uint64_t inode = 0;              // Of a local tree, which keeps it when it takes the target's place.

  static auto Fields(auto& self) { return std::tie(self.parts, self.inode); }
};

// `root` is where the tree is staged. Can be repeated.
void CommitFolder(const StagedTarget& target, const StagingId& staging, const std::string& root,
                  const StagedTree& tree);

// Makes files or folders durable, with the folders from `root` down to them.
void SyncTree(const std::string& root, const std::vector<std::string>& files);

}  // namespace sluice::files
