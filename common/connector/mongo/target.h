// A collection as a target.
//
// Attempts insert {a: attempt, d: document} into a staging collection, and only the documents of those that won go
// further. Each has its _id from then on, so a merge that is repeated adds nothing.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/connector/mongo/client.h"
#include "common/connector/target.h"

namespace sluice::mongo {

// Stored in plans, in the order of kModes.
enum class Mode : uint8_t { kAppend, kReplace, kUpsert };
inline constexpr std::string_view kModes = "append|replace|upsert";

struct Destination {
  Place place;
  Mode mode = Mode::kAppend;
  std::vector<std::string> names;  // Of the columns.
  std::vector<std::string> keys;
  std::string latest_by;
  std::vector<std::string> object_ids;
  Bson shard_key;  // Null for none.
  bool exists = false;

  bool has_id() const;
  std::string Staging(const StagingId& staging) const { return "sluice_" + staging; }
  // Where a collection is built that takes the target's name as a whole.
  std::string StandIn(const StagingId& staging) const { return Staging(staging) + "_new"; }

  static auto Fields(auto& self) {
    return std::tie(self.place, self.mode, self.names, self.keys, self.latest_by, self.object_ids, self.shard_key,
                    self.exists);
  }
};

std::vector<OptionSpec> WriteOptions();
std::shared_ptr<const Target> BindCollectionTarget(const Option& write, const Schema& schema, const std::string& url);
std::shared_ptr<const Target> OpenCollectionTarget(std::string_view state);

// The names in an index's or a shard key's pattern.
std::vector<std::string> FieldsOfKey(View pattern);

}  // namespace sluice::mongo
