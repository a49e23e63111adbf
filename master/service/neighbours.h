// Embedded runs that share a state folder: they take turns at a target, and tidy up after those that have died.
#pragma once

#include <atomic>
#include <span>
#include <string>

#include "common/net/file_lock.h"
#include "master/store/store.h"

namespace sluice {

// One job's hold on its targets, until it is destroyed.
struct TargetClaim {
  explicit TargetClaim(const std::string& lock_path) : locks(lock_path) {}

  FileLocks locks;
  std::atomic<bool> given_up = false;  // Ends the wait.
};

// Thread-safe.
class Neighbours {
 public:
  Neighbours(Store& store, const std::string& state_folder);

  // Marks the jobs of this process in the journal.
  const std::string& process() const { return process_; }
  const std::string& lock_path() const { return lock_path_; }

  // Waits until no other run writes any of the targets. Returns whether it had to.
  static bool Claim(TargetClaim& claim, std::span<const std::string> targets);

  // Finishes the commits of dead runs, and removes their staging. Returns whether it has published anything.
  bool TidyUp();

 private:
  Store& store_;
  const std::string lock_path_;
  const std::string process_;
  const FileLocks alive_;
};

}  // namespace sluice
