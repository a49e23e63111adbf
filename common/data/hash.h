// Hashes of rows, the same on every machine. Values that SameValue calls equal hash alike: all NULLs, all NaNs, and
// both zeros.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/data/column.h"

namespace sluice {

// Spreads every bit of `bits` over the whole result.
inline uint64_t MixBits(uint64_t bits) {
  const UInt128 product = static_cast<UInt128>(bits ^ 0x2D358DCCAA6C78A5ULL) * 0x9E3779B97F4A7C15ULL;
  const uint64_t folded =
      (static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64)) * 0xD6E8FEB86659FD93ULL;
  return folded ^ (folded >> 32);
}

// Replaces `hashes` with one for each of the `rows` rows of the key columns.
void HashRows(std::span<const Column> keys, size_t rows, std::vector<uint64_t>& hashes);

// From the high bits, which leaves the low ones to the tables that are built from one bucket.
inline uint32_t BucketOf(uint64_t hash, uint32_t buckets) {
  return static_cast<uint32_t>((hash >> 32) * buckets >> 32);
}

}  // namespace sluice
