// Finds views by the words of their names, descriptions and columns. A view's score is the cosine between its words and
// those sought, where rare words weigh more.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/wire/catalog.h"
#include "master/catalog/clustering.h"

namespace sluice {

// Thread-safe, once it is clustered.
class ViewIndex {
 public:
  struct Query {
    std::string text;
    size_t count = 10;
    int64_t level = INT64_MAX;  // Views above it are passed over.
  };

  explicit ViewIndex(std::span<const View> views);

  // The names of the best views, from a look at every one. Ties go to the view that came first.
  std::vector<std::string> Scan(const Query& query) const;

  void Cluster();
  // The same names, from only those clusters in which a view can score high enough. Needs Cluster.
  std::vector<std::string> Find(const Query& query) const;

 private:
  struct Entry {
    uint32_t view = 0;
    int64_t level = 0;
    size_t begin = 0;  // In components_.
    size_t end = 0;
  };

  // The most that a word weighs in any view of a cluster.
  struct Peak {
    uint32_t cluster = 0;
    float weight = 0;
  };

  class Search;

  SparseVector VectorOf(const Entry& entry) const { return {&components_[entry.begin], entry.end - entry.begin}; }

  std::vector<std::string> names_;
  std::unordered_map<std::string, uint32_t> axes_;  // By word.
  std::vector<float> rarities_;                     // By axis.
  std::vector<Entry> entries_;                      // Cluster by cluster.
  std::vector<Component> components_;               // Entry by entry, and in each by axis.
  std::vector<size_t> cluster_starts_;              // In entries_, and then their end.
  std::vector<std::vector<Peak>> peaks_;            // By axis.
};

}  // namespace sluice
