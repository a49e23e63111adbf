// The Target that is one file.
#include <mutex>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/file/output.h"
#include "common/connector/file/spool.h"
#include "common/io/decoded_file.h"
#include "common/io/local_files.h"
#include "common/io/sequential_file.h"
#include "common/text/encodings.h"

namespace sluice::files {
namespace {

constexpr std::string_view kJoinedName = "joined";
constexpr std::string_view kAppendedName = "appended";
constexpr std::string_view kAppendingName = "appending";

struct Receipt {
  Stamp stamp;
  Fragment fragment;

  static auto Fields(auto& self) { return std::tie(self.stamp, self.fragment); }
};

class FragmentStager : public Writer {
 public:
  FragmentStager(const StagedTarget& target, Stamp stamp, std::unique_ptr<OutputFile> file, MemoryBudget& memory)
      : stamp_(std::move(stamp)),
        file_(std::move(file)),
        encoder_(target.encoder(), target.state().compression, *file_, memory) {}

  void Write(const Batch& batch, RowErrors& errors) override { encoder_.Write(batch, errors); }

  std::string Finish() override {
    const Receipt receipt{stamp_, encoder_.Finish()};
    file_->Close();
    return Encode(receipt);
  }

 private:
  Stamp stamp_;
  std::unique_ptr<OutputFile> file_;
  FragmentEncoder encoder_;
};

// The winning fragments that have bytes, and where each is staged.
struct Winners {
  struct Spot {
    std::string path;
    int64_t offset = 0;
  };
  std::vector<Fragment> fragments;
  std::vector<Spot> spots;
};

class OneFileTarget : public StagedTarget {
 public:
  using StagedTarget::StagedTarget;

  std::unique_ptr<Writer> Open(const WriteContext& context) const override {
    const Stamp stamp = Stamp::New();
    auto file = is_local() ? SpoolOf(context.staging).Open(stamp.id, context)
                           : store().Create(Staged(context.staging, PartName(stamp.id)), Lifetime::kTemporary);
    return std::make_unique<FragmentStager>(*this, stamp, std::move(file), context.memory);
  }

  // Returns the name of the whole file in the staging.
  std::string Assemble(const StagingId& staging, std::span<const std::string> receipts) const override {
    Descriptor spool = is_local() ? TrySealSpool(Staged(staging)) : Descriptor();
    const Winners winners = FindWinners(staging, receipts);
    if (state().mode == WriteMode::kAppend && Exists(state().path)) {
      // Or another job that appends could replace the file while it is read.
      const Descriptor lock = LockFolder(ParentOf(state().path));
      CheckOldHeader();
    }
    std::string path = SpoolPath(Staged(staging));
    std::unique_ptr<OutputFile> out;
    size_t kept = CountInPlace(winners, path);
    if (spool && kept > 0) {
      const int64_t size = winners.spots[kept - 1].offset + winners.fragments[kept - 1].size;
      out = std::make_unique<SequentialFile>(std::move(spool), size, Lifetime::kLasting);
    } else {
      kept = 0;
      path = Staged(staging, kJoinedName);
      out = store().Create(path, Lifetime::kLasting);
    }
    WriteJoined(winners.fragments, kept, *out, [&](size_t i) {
      const auto& [from, offset] = winners.spots[i];
      CopyBytes(*store().Open({from, offset + winners.fragments[i].size}), offset, winners.fragments[i].size, *out);
    });
    out->Close();
    if (is_local()) SyncPath(path);
    MarkPending(staging);
    return std::string(NameOf(path));
  }

  void Publish(const StagingId& staging, const std::string& assembled) const override {
    if (!IsPending(staging)) return;
    const std::optional<FileEntry> whole = store().Find(Staged(staging, assembled));
    if (is_local()) {
      const std::string folder = ParentOf(state().path);
      MakeFolders(folder, Durability::kNow);
      const Descriptor lock = LockFolder(folder);
      // Without the staged file, an earlier try has renamed it.
      if (whole) MoveIntoPlace(staging, *whole);
      lock.Sync();
    } else {
      if (!whole) Throw(ErrorKind::kFailed, "the staged copy of {} is gone", state().path);
      store().Copy(*whole, state().path);
    }
    MarkPublished(staging);
  }

 private:
  Spool& SpoolOf(const StagingId& staging) const {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Spool>& spool = spools_[staging];
    if (!spool) spool = Spool::Of(Staged(staging), header(), separator());
    return *spool;
  }

  Winners FindWinners(const StagingId& staging, std::span<const std::string> receipts) const {
    const std::string folder = Staged(staging);
    const auto spooled = is_local() ? ReadSpoolIndex(folder) : std::map<uint64_t, int64_t>();
    const auto spool = spooled.empty() ? std::nullopt : store().Find(SpoolPath(folder));
    Winners winners;
    std::vector<size_t> lost;
    for (size_t i = 0; i < receipts.size(); ++i) {
      auto [stamp, fragment] = Decode<Receipt>(receipts[i]);
      if (fragment.size == 0) continue;
      const auto found = spooled.find(stamp.id);
      const bool in_spool = spool && found != spooled.end() && found->second + fragment.size <= spool->size;
      const std::string path = in_spool ? spool->path : JoinPath(folder, PartName(stamp.id));
      if (!Survived(stamp) || (!in_spool && !HasSize(path, fragment.size))) lost.push_back(i);
      winners.spots.push_back({path, in_spool ? found->second : 0});
      winners.fragments.push_back(std::move(fragment));
    }
    ThrowIfLost(std::move(lost));
    return winners;
  }

  // The leading fragments that stand in the spool file just where they belong; 0 if a later one is in there too.
  size_t CountInPlace(const Winners& winners, const std::string& spool) const {
    size_t count = 0;
    int64_t offset = std::ssize(header());
    for (size_t i = 0; i < winners.spots.size(); ++i) {
      if (winners.spots[i].path != spool) continue;
      if (i != count++ || winners.spots[i].offset != offset) return 0;
      offset += winners.fragments[i].size + std::ssize(separator());
    }
    return count;
  }

  void MoveIntoPlace(const StagingId& staging, const FileEntry& whole) const {
    std::string path = whole.path;
    if (state().mode == WriteMode::kAppend) {
      const std::string appended = Staged(staging, kAppendedName);
      // The mark is made after the file, so the mark alone means that the file has been renamed.
      if (Exists(Staged(staging, kAppendingName)) && !Exists(appended)) return;
      if (const std::optional<FileEntry> old = CheckOldHeader()) {
        WriteAppended(*old, whole, path = appended);
        Touch(Staged(staging, kAppendingName));
        SyncPath(Staged(staging));
      }
    }
    if (Exists(state().path)) {
      CopyPermissions(state().path, path);
      SyncPath(path);
    }
    Rename(path, state().path);
  }

  // The old file is copied, so that a reader or a crash never meets half of the new rows.
  void WriteAppended(const FileEntry& old, const FileEntry& added, const std::string& path) const {
    const auto out = store().Create(path, Lifetime::kLasting);
    CopyBytes(*store().Open(old), 0, old.size, *out);
    if (LastByte(old) != '\n') out->Write(Compressed("\n"));
    CopyBytes(*store().Open(added), std::ssize(header()), added.size - std::ssize(header()), *out);
    out->Close();
  }

  char LastByte(const FileEntry& entry) const {
    const auto file = DecodeFile(store().Open(entry), state().compression, "");
    const Buffer piece(256 << 10);
    char last = '\n';
    int64_t offset = file->seekable() ? entry.size - 1 : 0;
    while (const size_t got = file->ReadAt(offset, piece.data(), piece.size())) {
      last = piece.data()[got - 1];
      offset += static_cast<int64_t>(got);
    }
    return last;
  }

  // Returns the file that rows are appended to, unless it is absent or empty. Throws if its columns are others.
  std::optional<FileEntry> CheckOldHeader() const {
    std::optional<FileEntry> old = store().Find(state().path);
    if (!old || old->size == 0) return std::nullopt;
    const std::string wanted = encoder().Header();
    std::string start(2 * wanted.size() + 100, '\0');
    start.resize(DecodeFile(store().Open(*old), state().compression, "")->ReadAt(0, start.data(), start.size()));
    if (start.empty()) return std::nullopt;
    if (start.starts_with(kByteOrderMark) && !wanted.starts_with(kByteOrderMark)) start.erase(0, kByteOrderMark.size());
    if ((start + "\n").starts_with(wanted)) return old;
    Throw(ErrorKind::kFailed, "cannot append to {}: its header is {}, and that of the new rows is {}", state().path,
          Quoted(start.substr(0, start.find('\n'))), Quoted(wanted.substr(0, wanted.find('\n'))));
  }

  mutable std::mutex mutex_;
  mutable std::map<StagingId, std::shared_ptr<Spool>> spools_;
};

}  // namespace

std::shared_ptr<const Target> MakeOneFileTarget(OutputState state, std::unique_ptr<FileEncoder> encoder) {
  return std::make_shared<OneFileTarget>(std::move(state), std::move(encoder));
}

}  // namespace sluice::files
