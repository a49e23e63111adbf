// How a scan gets at its documents: through an index, by one pass over the collection, or in ranges of _id.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/connector/mongo/client.h"
#include "common/connector/mongo/conditions.h"

namespace sluice::mongo {

inline constexpr int64_t kMaxRanges = 1 << 12;

// Stored in plans, in the order of kWays.
enum class Way : uint8_t { kAuto, kIndex, kScan, kRanges };
inline constexpr std::string_view kWays = "auto|index|scan|ranges";

// A collection to read, as it was bound.
struct Collection {
  Place place;
  bool is_view = false;  // Or a time series: it has no indexes of its own.
  bool collated = false;
  bool sharded = false;  // It is reached through a router.
  double documents = 0;
  double bytes = 0;
  Way way = Way::kAuto;
  int64_t ranges = 0;  // 0 to go by its size.

  static auto Fields(auto& self) {
    return std::tie(self.place, self.is_view, self.collated, self.sharded, self.documents, self.bytes, self.way,
                    self.ranges);
  }
};

struct Access {
  Way way = Way::kScan;
  Bson hint;         // Null for none.
  std::string path;  // Whose values `cuts` are.
  // Ascending, and of one bracket. The first range also takes all other brackets, so that no document is left out.
  std::vector<Bson> cuts;
  std::vector<std::string> pure;  // As in QueryOf.
  std::string reason;

  int64_t units() const { return static_cast<int64_t>(cuts.size()) + 1; }
  // Nothing if there is just one.
  std::optional<Bson> QueryOfUnit(int64_t unit) const;

  static auto Fields(auto& self) { return std::tie(self.way, self.hint, self.path, self.cuts, self.pure, self.reason); }
};

// Estimates from a sample. It changes no index.
Access ChooseAccess(Client& client, const Collection& collection, std::span<const Condition> conditions, int slots);

// About the server's nanoseconds for each document of a collection, when that share of them is wanted.
double ScanCost(double share);
// `scattered`, from 0 to 1, is how little the index follows the order in which the documents are stored.
double IndexCost(double share, double scattered);

}  // namespace sluice::mongo
