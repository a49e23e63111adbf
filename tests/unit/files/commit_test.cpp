// Commits that are cut short at each system call, and what a power loss would leave of one that has returned.
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/io/file_store.h"
#include "common/io/local_files.h"
#include "tests/unit/files/fixture.h"

namespace sluice {
namespace {

constexpr int kCrashed = 42;

// Keeps of each file and folder only what it held when it was last synced.
class Disk {
 public:
  void Sync(const std::string& path) {
    Node& node = nodes_[InodeOf(path)] = {};
    if (!LocalStore()->Find(path)->is_folder) {
      node.content = ReadFile(path);
      return;
    }
    for (const FolderItem& item : LocalStore()->List(path)) {
      node.entries[item.name] = {InodeOf(JoinPath(path, item.name)), item.is_folder};
    }
  }

  void SyncAll(const std::string& folder) {
    Sync(folder);
    for (const FolderItem& item : LocalStore()->List(folder)) {
      item.is_folder ? SyncAll(JoinPath(folder, item.name)) : Sync(JoinPath(folder, item.name));
    }
  }

  void Survivors(uint64_t folder, const std::string& path, Files& files) {
    for (const auto& [name, entry] : nodes_[folder].entries) {
      if (name.starts_with('.')) continue;
      const auto [inode, is_folder] = entry;
      is_folder ? Survivors(inode, JoinPath(path, name), files)
                : void(files[JoinPath(path, name)] = nodes_[inode].content);
    }
  }

 private:
  struct Node {
    std::string content;
    std::map<std::string, std::pair<uint64_t, bool>> entries;
  };
  std::map<uint64_t, Node> nodes_;
};

struct Faults {
  int steps_left = -1;  // Until the process dies; negative for never.
  bool can_exchange = true;
  Disk* disk = nullptr;
  std::string root;
} faults;

template <typename... Arguments>
int Step(long call, Arguments... arguments) {
  if (faults.steps_left >= 0 && faults.steps_left-- == 0) _exit(kCrashed);
  return static_cast<int>(syscall(call, arguments...));
}

}  // namespace
}  // namespace sluice

// These take the place of the C library's for the whole test program. Syncs are only modelled, which saves their time.
extern "C" {
using sluice::faults;
using sluice::Step;

int fsync(int file) {
  if (faults.disk != nullptr) faults.disk->Sync(sluice::ResolvePath(sluice::Format("/proc/self/fd/{}", file)));
  return Step(SYS_fcntl, file, F_GETFD) < 0 ? -1 : 0;
}
int syncfs(int file) noexcept {
  if (faults.disk != nullptr) faults.disk->SyncAll(faults.root);
  return Step(SYS_fcntl, file, F_GETFD) < 0 ? -1 : 0;
}
int rename(const char* from, const char* to) noexcept { return Step(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0); }
int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) noexcept {
  errno = EINVAL;
  return faults.can_exchange ? Step(SYS_renameat2, from_folder, from, to_folder, to, flags) : -1;
}
int link(const char* from, const char* to) noexcept { return Step(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0); }
int unlink(const char* path) noexcept { return Step(SYS_unlinkat, AT_FDCWD, path, 0); }
}

namespace sluice {
namespace {

struct Case {
  Settings write;
  Files before;
  // Each file's folder and content, since the names of parts are sluice's to choose.
  std::vector<std::string> after;
  bool can_exchange = true;
};

std::vector<Case> Cases() {
  const std::string part = "part-000000-sluice-0123456789ab.csv";
  const Files old_file = {{"out/a.csv", "key,line\no,old\n"}};
  const Files old_folder = {{"out/_SUCCESS", ""},
                            {"out/notes.txt", "mine"},
                            {"out/key=a/" + part, "line\naged\n"},
                            {"out/key=o/" + part, "line\nold\n"}};
  const auto folder = [](const char* mode) {
    return Settings{{"path", "out/"}, {"format", "csv"}, {"partition_by", "key"}, {"mode", mode}};
  };
  const std::string ant = "out/key=a line\nant\n";
  const std::string bee = "out/key=b line\nbee\n";
  const std::string old = "out/key=o line\nold\n";
  std::vector<Case> cases = {
      {{{"path", "out/new/a.csv"}}, {}, {"out/new key,line\na,ant\nb,bee\n"}},
      {{{"path", "out/a.csv"}}, old_file, {"out key,line\na,ant\nb,bee\n"}},
      {{{"path", "out/a.csv"}, {"mode", "append"}}, old_file, {"out key,line\no,old\na,ant\nb,bee\n"}},
      {{{"path", "out/"}, {"format", "csv"}}, {}, {"out ", "out key,line\na,ant\n", "out key,line\nb,bee\n"}},
  };
  for (const bool exchange : {true, false}) {
    cases.push_back({folder("replace"), old_folder, {"out ", "out mine", ant, bee}, exchange});
    cases.push_back({folder("replace_partitions"), old_folder, {"out ", "out mine", ant, bee, old}, exchange});
    cases.push_back(
        {folder("append"), old_folder, {"out ", "out mine", "out/key=a line\naged\n", ant, bee, old}, exchange});
  }
  return cases;
}

std::vector<std::string> Contents(const Files& files) {
  std::vector<std::string> contents;
  for (const auto& [path, content] : files) contents.push_back(ParentOf(path) + " " + content);
  std::ranges::sort(contents);
  return contents;
}

class CommitTest : public FilesTest {
 protected:
  ~CommitTest() override { faults = {}; }

  void Begin(const Case& test) {
    Empty();
    faults = {.can_exchange = test.can_exchange, .root = folder_};
    for (const auto& [name, content] : test.before) WriteFile(name, content);
  }

  void StageAndAssemble(const Case& test) {
    target_ = BindWrite(test.write);
    const std::vector<std::string> receipts = {Stage(*target_, {0, 1}, {"ant"}), Stage(*target_, {1, 2}, {"bee"})};
    assembled_ = target_->Assemble(kStaging, receipts);
  }

  void PublishAndClean() const {
    target_->Publish(kStaging, assembled_);
    target_->Clean(kStaging);
  }

  bool CrashesAtStep(int step) const {
    const pid_t child = fork();
    if (child == 0) {
      faults.steps_left = step;
      PublishAndClean();
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_TRUE(status == 0 || WEXITSTATUS(status) == kCrashed);
    return status != 0;
  }

  std::shared_ptr<const Target> target_;
  std::string assembled_;
};

TEST_F(CommitTest, ACommitThatIsCutShortAnywhereIsFinishedOnce) {
  for (const Case& test : Cases()) {
    int step = 0;
    for (bool crashed = true; crashed; ++step) {
      SCOPED_TRACE(testing::PrintToString(test.write) + Format(" step {}, exchange {}", step, test.can_exchange));
      Begin(test);
      StageAndAssemble(test);
      EXPECT_EQ(ReadTree(folder_), test.before);
      crashed = CrashesAtStep(step);

      const Files seen = ReadTree(folder_);
      const bool is_marked_unfinished = !test.can_exchange && !seen.contains("out/_SUCCESS");
      EXPECT_TRUE(seen == test.before || Contents(seen) == test.after || is_marked_unfinished);
      PublishAndClean();
      ASSERT_EQ(Contents(ReadTree(folder_)), test.after);
      EXPECT_FALSE(Exists(target_->ScratchFolder(kStaging)));
    }
    EXPECT_GT(step, 3);
  }
}

TEST_F(CommitTest, WhatIsPublishedSurvivesAPowerLoss) {
  for (const Case& test : Cases()) {
    SCOPED_TRACE(testing::PrintToString(test.write) + Format(" exchange {}", test.can_exchange));
    Begin(test);
    Disk disk;
    disk.SyncAll(folder_);
    faults.disk = &disk;
    StageAndAssemble(test);
    target_->Publish(kStaging, assembled_);
    Files survivors;
    disk.Survivors(InodeOf(folder_), "", survivors);
    EXPECT_EQ(Contents(survivors), test.after);
    faults.disk = nullptr;
  }
}

}  // namespace
}  // namespace sluice
