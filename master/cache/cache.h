// The master's side of the cache: its records of uses and entries, and what each step of a job does with them.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/activity/workflow.h"
#include "common/wire/status.h"
#include "master/compile/compile.h"
#include "master/store/store.h"

namespace sluice::cache {

inline std::string EmbeddedCacheFolder(const std::string& state_folder) { return state_folder + "/cache"; }

// Thread-safe. Embedded runs may change the records side by side; at worst a use goes uncounted.
class Cache {
 public:
  // `folder` holds the files of embedded runs. It is empty for a cluster, whose workers have their own.
  Cache(Store& store, std::string folder) : store_(store), folder_(std::move(folder)) {}

  // A job calls these in turn. They do nothing for a plan that Apply has not seen.
  void Apply(const Workflow& optimized, CacheMode mode, const CompileContext& context, Plan& plan);
  void MakeRoom(const Plan& plan, const JobId& job);
  void Learn(const Plan& plan, std::span<const AttemptResult> results);
  void Tidy(const Plan& plan, const JobId& job);

  // With the highest gain first.
  std::vector<CacheEntryStatus> List(int64_t now_microseconds);
  // Returns how many entries there were.
  int64_t Clear();

  // On a cluster: the files of all entries by their holders, at first and after each change.
  std::optional<std::map<uint64_t, std::vector<std::string>>> TakeChangedFiles();

 private:
  // Removes the embedded files that belong neither to an entry nor to a running job other than this one.
  void Sweep(const JobId& job);

  Store& store_;
  const std::string folder_;
  std::mutex mutex_;
  bool has_changed_ = true;
};

}  // namespace sluice::cache
