// Partial aggregates as a $group.
//
// The server sums doubles in another order, skips what is no number, and takes 1 and 1.0 for one key. So only exact
// types are grouped there, and each group also reports the types that it met. At any other, the job starts over
// without the $group.
#pragma once

#include <optional>
#include <vector>

#include "common/connector/mongo/conditions.h"
#include "common/connector/narrowing.h"

namespace sluice::mongo {

struct Grouping {
  Pipeline stages;
  Shape result;                       // Its last field, _id, is no column.
  std::vector<std::string> expected;  // For each checked field, the names of its types, between spaces.

  // Whether the server made the group as we would have.
  bool Holds(View group) const;

  static auto Fields(auto& self) { return std::tie(self.stages, self.result, self.expected); }
};

// Nothing unless all the request's filters and all the calls mean the same to the server.
std::optional<Grouping> TryGroup(const Translator& translator, const ScanRequest& request,
                                 const ScanAggregate& aggregate);

}  // namespace sluice::mongo
