// Ordering rows in memory, by turning their keys into unsigned words that compare as the keys do.
#pragma once

#include <cstdint>
#include <vector>

#include "common/data/compare.h"
#include "worker/operators/batches.h"

namespace sluice::exec {

struct Ordering {
  Places places;
  std::vector<Direction> directions;

  void Add(size_t place, Direction direction = {}) {
    places.push_back(place);
    directions.push_back(direction);
  }
  void Add(const Layout& layout, std::span<const SortKey> keys) {
    for (const SortKey& key : keys) Add(IndexOf(layout, key.column), {key.descending, key.nulls_first});
  }
};

// Replaces `prefixes` with a word for each row. A row with a lower one sorts earlier; equal ones say nothing.
void OrderPrefixes(const Column& column, Direction direction, std::vector<uint64_t>& prefixes);

// The batch's row numbers after a stable sort.
std::vector<uint32_t> SortedRows(const Batch& batch, const Ordering& ordering);
// The memory that this takes for each row.
inline constexpr size_t kSortBytesPerRow = 36;

}  // namespace sluice::exec
