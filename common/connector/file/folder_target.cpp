// The Target that is a folder of parts: one for each attempt or, with partitions, one for each partition.
#include <algorithm>
#include <map>

#include "common/base/codec.h"
#include "common/connector/file/folder_commit.h"
#include "common/connector/file/part_writer.h"
#include "common/connector/file/partition_names.h"
#include "common/io/local_files.h"

namespace sluice::files {
namespace {

constexpr std::string_view kTreeName = "tree";
constexpr int64_t kPartBytes = 1 << 30;  // A partition goes on in another part after this.
constexpr size_t kMostOpenFiles = 32;

std::string ReadBytes(InputFile& file, int64_t offset, int64_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.ReadAt(offset, bytes.data(), bytes.size()));
  return bytes;
}

// Writes the parts of one staged tree.
class TreeBuilder {
 public:
  TreeBuilder(const StagedTarget& target, const StagingId& staging, int64_t first_number)
      : target_(target), staging_(staging), root_(target.Staged(staging, kTreeName)), first_number_(first_number) {
    target.store().RemoveTree(root_);
    target.store().MakeFolder(root_);
  }

  void AddWholePart(const FileEntry& staged) { target_.store().Copy(staged, NewPart("", std::ssize(tree_.parts))); }

  // False if the file's indexes are damaged.
  bool AddFragments(const FileEntry& staged, std::span<const Extent> indexes) {
    staged_.push_back(staged);
    for (const Extent& extent : indexes) {
      const std::string index = ReadBytes(Input(staged_.size() - 1), extent.offset, extent.size);
      if (!extent.Describes(index)) return false;
      for (PartitionFragment& fragment : Decode<std::vector<PartitionFragment>>(index)) {
        partitions_[std::exchange(fragment.folder, {})].push_back({staged_.size() - 1, fragment});
      }
    }
    return true;
  }

  StagedTree Finish(bool needs_a_part) {
    for (const auto& [folder, pieces] : partitions_) WritePartition(folder, pieces);
    if (tree_.parts.empty() && needs_a_part) {
      // A part without rows still tells readers the columns.
      std::string folder;
      for (const Field& key : target_.state().keys) folder = JoinPath(folder, PartitionFolder(key.name, std::nullopt));
      WritePart(NewPart(folder, 0), {});
    }
    if (target_.is_local()) {
      Touch(JoinPath(root_, kSuccessName));
      SyncTree(root_, tree_.parts);
      tree_.inode = InodeOf(root_);
    }
    return std::move(tree_);
  }

 private:
  struct Piece {
    size_t file = 0;  // In `staged_`.
    PartitionFragment fragment;
  };

  std::string NewPart(const std::string& folder, int64_t number) {
    target_.store().MakeFolder(JoinPath(root_, folder));
    tree_.parts.push_back(JoinPath(folder, NameOfPart(first_number_ + number, staging_, target_.state().extension)));
    return JoinPath(root_, tree_.parts.back());
  }

  InputFile& Input(size_t file) {
    if (!open_.contains(file)) {
      // Files are read in rounds, so the last one opened is needed again the latest.
      if (open_.size() == kMostOpenFiles) open_.erase(std::prev(open_.end()));
      open_[file] = target_.store().Open(staged_[file]);
    }
    return *open_[file];
  }

  void WritePartition(const std::string& folder, std::span<const Piece> pieces) {
    for (int64_t number = 0; !pieces.empty(); ++number) {
      size_t count = 0;
      for (int64_t bytes = 0; count < pieces.size() && bytes < kPartBytes;) bytes += pieces[count++].fragment.size;
      WritePart(NewPart(folder, number), pieces.first(count));
      pieces = pieces.subspan(count);
    }
  }

  void WritePart(const std::string& path, std::span<const Piece> pieces) {
    std::vector<Fragment> fragments;
    for (const auto& [file, fragment] : pieces) {
      fragments.push_back({fragment.size, fragment.plain_size});
    }
    const auto out = target_.store().Create(path, Lifetime::kLasting);
    target_.WriteJoined(fragments, 0, *out, [&](size_t i) {
      const auto& [file, fragment] = pieces[i];
      CopyBytes(Input(file), fragment.offset, fragment.size, *out);
      fragments[i].summary = ReadBytes(Input(file), fragment.offset + fragment.size, fragment.summary_size);
    });
    out->Close();
  }

  const StagedTarget& target_;
  const StagingId& staging_;
  std::string root_;
  int64_t first_number_;
  std::vector<FileEntry> staged_;
  std::map<size_t, std::unique_ptr<InputFile>> open_;
  std::map<std::string, std::vector<Piece>> partitions_;
  StagedTree tree_;
};

class FolderTarget : public StagedTarget {
 public:
  using StagedTarget::StagedTarget;

  void Prepare(const StagingId& staging) const override {
    CheckFolderFits(state(), ReadFolder(store(), state().path));
    StagedTarget::Prepare(staging);
  }

  std::unique_ptr<Writer> Open(const WriteContext& context) const override { return OpenPartWriter(*this, context); }

  std::string Assemble(const StagingId& staging, std::span<const std::string> receipts) const override {
    const FolderContent old = ReadFolder(store(), state().path);
    CheckFolderFits(state(), old);
    const bool replaces = state().mode == WriteMode::kReplace;
    TreeBuilder builder(*this, staging, replaces ? 0 : old.next_number);
    std::vector<size_t> lost;
    for (size_t i = 0; i < receipts.size(); ++i) {
      if (!TryAdd(staging, Decode<PartReceipt>(receipts[i]), builder)) lost.push_back(i);
    }
    ThrowIfLost(std::move(lost));
    const StagedTree tree = builder.Finish(replaces || old.parts.empty());
    MarkPending(staging);
    return Encode(tree);
  }

  void Publish(const StagingId& staging, const std::string& assembled) const override {
    if (!IsPending(staging)) return;
    CommitFolder(*this, staging, Staged(staging, kTreeName), Decode<StagedTree>(assembled));
    MarkPublished(staging);
  }

 private:
  bool TryAdd(const StagingId& staging, const PartReceipt& receipt, TreeBuilder& builder) const {
    if (receipt.size == 0) return true;
    const FileEntry staged{Staged(staging, PartName(receipt.stamp.id)), receipt.size};
    if (!Survived(receipt.stamp) || !HasSize(staged.path, staged.size)) return false;
    if (!state().keys.empty()) return builder.AddFragments(staged, receipt.indexes);
    builder.AddWholePart(staged);
    return true;
  }
};

}  // namespace

std::shared_ptr<const Target> MakeFolderTarget(OutputState state, std::unique_ptr<FileEncoder> encoder) {
  return std::make_shared<FolderTarget>(std::move(state), std::move(encoder));
}

}  // namespace sluice::files
