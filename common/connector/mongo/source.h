// A collection as a source. Each unit is one query, so a row's position is its unit and its place in that result.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/connector/binding.h"
#include "common/connector/incremental.h"
#include "common/connector/mongo/access.h"
#include "common/connector/mongo/decoder.h"
#include "common/connector/mongo/grouping.h"

namespace sluice::mongo {

// Stored in plans, in the order of kGroupings.
enum class ServerGrouping : uint8_t { kAuto, kAlways, kNever };
inline constexpr std::string_view kGroupings = "auto|always|never";

struct SourceState {
  Collection collection;
  Lesson known;
  ServerGrouping server_grouping = ServerGrouping::kAuto;
  std::optional<Incremental> incremental;
  bool started = false;

  // Once it is narrowed.
  std::vector<Condition> conditions;
  Access access;
  std::vector<std::string> grouped_by;  // Whether or not the server does it.
  std::optional<Grouping> grouping;

  static auto Fields(auto& self) {
    return std::tie(self.collection, self.known, self.server_grouping, self.incremental, self.started, self.conditions,
                    self.access, self.grouped_by, self.grouping);
  }
};

// The collection that some options name. Throws a Mistake if there is none.
Collection FindCollection(Client& client, const Option& options, const Place& place);

std::vector<OptionSpec> ReadOptions();
std::shared_ptr<const Source> BindCollectionSource(const Option& read, const std::string& url,
                                                   const BindContext& context);
std::shared_ptr<const Source> OpenCollectionSource(std::string_view state);

}  // namespace sluice::mongo
