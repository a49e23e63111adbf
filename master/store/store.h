// The master's metadata: a versioned key-value store in RocksDB, in a folder that only its owner can read.
// Values are encrypted, since plans hold passwords and RocksDB keeps an erased value on disk until it compacts.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "master/store/record.h"

namespace sluice {

// Thread-safe. Calls throw an Error if the store is damaged, full, or from a newer version; it never starts afresh.
class Store {
 public:
  enum class Sharing : uint8_t {
    kExclusive,  // For a master: opens at once, and throws if another process has the folder.
    kInTurns,    // For embedded runs: opens in the background, and is closed while idle so that others get a turn.
  };

  enum class Durability : uint8_t { kSurvivesKill, kSurvivesPowerLoss };

  // Makes the state folder if it is missing.
  Store(const std::string& state_folder, Sharing sharing);
  ~Store();

  std::optional<std::string> Get(const std::string& key);
  // In key order.
  std::vector<Record> Scan(std::string_view prefix);
  // All or nothing. A durable write makes the earlier ones durable too.
  void Write(std::span<const Record> records, Durability durability = Durability::kSurvivesPowerLoss);

  // Says that a call will come soon, so that opening overlaps the caller's other work.
  void OpenAhead();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
