// Things that are made once on a worker and then shared by its attempts.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "worker/operators/workspace.h"

namespace sluice::exec {

// Thread-safe.
template <typename T>
class SharedCache {
 public:
  // One thread makes the value while others that want it wait. If that throws, the next one tries.
  std::shared_ptr<const T> Get(uint64_t key, const Workspace& workspace,
                               const std::function<std::shared_ptr<const T>()>& make) {
    Entry& entry = EntryOf(key);
    std::unique_lock lock(entry.mutex, std::defer_lock);
    while (!lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(50))) workspace.Tick();
    if (!entry.value) entry.value = make();
    return entry.value;
  }

  // Forgets the values that nobody is using, for the keys that are picked.
  void Evict(const std::function<bool(uint64_t)>& picks) {
    const std::scoped_lock lock(mutex_);
    for (auto& [key, entry] : entries_) {
      const std::unique_lock entry_lock(entry.mutex, std::try_to_lock);
      if (entry_lock && entry.value.use_count() == 1 && picks(key)) entry.value.reset();
    }
  }

 private:
  struct Entry {
    std::timed_mutex mutex;
    std::shared_ptr<const T> value;
  };

  Entry& EntryOf(uint64_t key) {
    const std::scoped_lock lock(mutex_);
    return entries_[key];
  }

  std::mutex mutex_;
  std::map<uint64_t, Entry> entries_;
};

}  // namespace sluice::exec
