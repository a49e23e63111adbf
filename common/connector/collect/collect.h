// A target that keeps its rows for the client, as `preview` needs, and writes nothing.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "common/connector/target.h"

namespace sluice {

inline constexpr std::string_view kCollectConnector = "collect";

// `notes` come back with the rows: what was guessed about the sources.
std::shared_ptr<const Target> MakeCollectTarget(const Schema& schema, std::vector<std::string> notes = {});
std::shared_ptr<const Target> OpenCollectTarget(std::string_view state);

struct Collected {
  Schema schema;
  std::vector<std::string> notes;
  std::vector<Batch> batches;
};

// From what the target's Assemble returned.
Collected CollectedRows(std::string_view assembled);

}  // namespace sluice
