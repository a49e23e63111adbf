#include "common/io/glob.h"

#include <absl/strings/str_split.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "common/base/error.h"
#include "common/io/local_files.h"

namespace sluice {
namespace {

constexpr int kMaxDepth = 32;
constexpr size_t kMaxFiles = 1'000'000;

bool HasWildcard(std::string_view name) { return name.find_first_of("*?[") != std::string_view::npos; }

bool IsBookkeeping(std::string_view folder) {
  constexpr std::string_view kKnown[] = {"_temporary", "_delta_log", "_spark_metadata", "__MACOSX"};
  return folder.starts_with('.') || std::ranges::count(kKnown, folder) > 0;
}

class Walk {
 public:
  explicit Walk(const FileStore& store) : store_(store) {}

  void Match(const std::string& folder, std::span<const std::string> names, int depth) {
    if (depth > kMaxDepth) Throw(ErrorKind::kFailed, "{} lies more than {} folders deep", folder, kMaxDepth);
    if (names.front() != "**" && !HasWildcard(names.front())) {
      const std::string path = JoinPath(folder, names.front());
      if (const auto entry = store_.Find(path)) Enter(path, entry->is_folder, names.subspan(1), depth);
      return;
    }
    const bool any_depth = names.front() == "**";
    const auto here = any_depth ? names.subspan(1) : names;
    for (const FolderItem& item : store_.List(folder)) {
      const std::string path = JoinPath(folder, item.name);
      if (item.is_folder && item.is_link && (ResolvePath(folder) + "/").starts_with(ResolvePath(path) + "/")) continue;
      const bool is_wanted_folder = item.is_folder && !IsBookkeeping(item.name);
      if (any_depth && is_wanted_folder) Match(path, names, depth + 1);
      if (item.is_folder && !is_wanted_folder && here.front().starts_with('*')) continue;
      // Below `**`, the last name is for files: their folders are visited anyway.
      if (item.is_folder && any_depth && here.size() == 1) continue;
      if (item.name == here.front() || fnmatch(here.front().c_str(), item.name.c_str(), FNM_PERIOD) == 0) {
        Enter(path, item.is_folder, here.subspan(1), depth);
      }
    }
  }

  void MatchAll(const std::string& folder, int depth) {
    static const std::vector<std::string> everything = {"**", "*"};
    Match(folder, everything, depth);
  }

  std::vector<std::string> Take() {
    std::ranges::sort(paths_,
                      [](const auto& left, const auto& right) { return strverscmp(left.c_str(), right.c_str()) < 0; });
    paths_.erase(std::unique(paths_.begin(), paths_.end()), paths_.end());
    return std::move(paths_);
  }

 private:
  void Enter(const std::string& path, bool is_folder, std::span<const std::string> rest, int depth) {
    if (is_folder) {
      rest.empty() ? MatchAll(path, depth + 1) : Match(path, rest, depth + 1);
    } else if (rest.empty()) {
      if (paths_.size() == kMaxFiles) Throw(ErrorKind::kFailed, "one read can take at most {} files", kMaxFiles);
      paths_.push_back(path);
    }
  }

  const FileStore& store_;
  std::vector<std::string> paths_;
};

}  // namespace

void Glob::ExtendBase(const FileStore& store) {
  while (!pattern.empty()) {
    const std::string name = pattern.substr(0, pattern.find('/'));
    const std::string extended = name == "." ? base : JoinPath(base, name);
    if (HasWildcard(name) && !store.Find(extended)) return;
    base = extended;
    pattern.erase(0, name.size() + 1);
  }
}

std::vector<std::string> FindFiles(const FileStore& store, const Glob& glob) {
  std::vector<std::string> names = absl::StrSplit(glob.pattern, '/', absl::SkipEmpty());
  const auto both_any_depth = [](const auto& left, const auto& right) { return left == "**" && right == "**"; };
  names.erase(std::unique(names.begin(), names.end(), both_any_depth), names.end());
  if (!names.empty() && names.back() == "**") names.emplace_back("*");
  Walk walk(store);
  names.empty() ? walk.MatchAll(glob.base, 0) : walk.Match(glob.base, names, 0);
  return walk.Take();
}

}  // namespace sluice
