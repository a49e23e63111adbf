// A job as a client hands it in. The journal stores it, so members are only appended.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

namespace sluice {

enum class OptimizerMode : uint8_t { kHeuristic, kExhaustive, kOff, kGreedy };

// kByRecency keeps whatever was used last, as a baseline for measurements.
enum class CacheMode : uint8_t { kOff, kByGain, kByRecency };

enum class Purpose : uint8_t {
  kRun,
  kAnalyze,  // Runs everything and publishes nothing.
  kPreview,  // Collects the first rows of one dataset, and touches no target.
  kPlan,     // Ends once it is planned, for `check` and `explain`.
};

// A file as the client read it.
struct Document {
  std::string name;  // As typed, for messages. Its extension gives the language.
  std::string text;
  bool is_generated = false;  // A command made it, so its lines mean nothing to the user.

  static auto Fields(auto& self) { return std::tie(self.name, self.text, self.is_generated); }
};

struct Submission {
  Document workflow;
  std::string folder;    // Absolute; where relative paths start.
  Document connections;  // From --connections; empty if not given.
  std::map<std::string, std::string> params;
  // The client's values of the variables that the documents name, and of those that configure S3.
  std::map<std::string, std::string> environment;

  Purpose purpose = Purpose::kRun;
  std::string preview_dataset;
  int64_t preview_rows = 0;  // Negative for all.

  OptimizerMode optimizer = OptimizerMode::kHeuristic;
  bool rebalance = true;
  CacheMode cache = CacheMode::kByGain;
  int64_t split_bytes = 0;      // If positive, scans run in ranges of this many units.
  int64_t max_states = 50'000;  // For exhaustive search.
  std::string rejects;          // From --rejects: a path in place of the workflow's own; empty if not given.

  static auto Fields(auto& self) {
    return std::tie(self.workflow, self.folder, self.connections, self.params, self.environment, self.purpose,
                    self.preview_dataset, self.preview_rows, self.optimizer, self.rebalance, self.cache,
                    self.split_bytes, self.max_states, self.rejects);
  }
};

}  // namespace sluice
