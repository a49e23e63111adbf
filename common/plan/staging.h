// What workers and the master agree on about a run's staging.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/connector/target.h"
#include "common/plan/attempt.h"

namespace sluice {

// The rejects count as the target after the plan's last.
StagingId StagingIdOf(std::string_view run, size_t target);

// Keeps one attempt's bad rows until the master locates and writes them. Memory stays bounded.
class RejectStager {
 public:
  // Many rows go to a file in `folder`, the rejects target's ScratchFolder, if it has one.
  RejectStager(std::string folder, uint64_t attempt);
  ~RejectStager();

  void Add(BadRow row);
  // Returns AttemptResult::rejects_receipt.
  std::string Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Passes the staged rows in chunks. Throws a transient Error if their file is gone or damaged.
void ReadStagedRejects(std::string_view receipt, const std::function<void(std::vector<BadRow>)>& take);

}  // namespace sluice
