// Decides what is worth keeping. It takes the runs so far as the forecast of those to come.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "master/cache/trace.h"

namespace sluice::cache {

struct Worth {
  int64_t uses = 0;
  double gain = 0;  // What computing cost those uses, less reading their columns at each and writing all once.
};

// For each entry.
std::vector<Worth> WorthOf(std::span<const Entry> entries, std::span<const Trace> traces, int64_t now_microseconds);

// A new entry.
struct Fill {
  uint32_t spot = 0;
  SpotColumns columns;  // Of a source, also those that other plans use.
  double bytes = 0;
};

struct Choice {
  std::vector<const Entry*> hits;  // For each spot of the job; null where it is not read from the cache.
  std::vector<Fill> fills;
  std::vector<const Entry*> evicted;
};

struct Situation {
  std::span<const Trace> traces;  // The job's own is the last, and counts the run that is being planned.
  std::span<const Entry> entries;
  std::map<uint64_t, double> holders;  // As in CompileContext.
  double room_bytes = 0;
  int64_t now_microseconds = 0;
  bool by_recency = false;
};

Choice Choose(const Situation& situation);

}  // namespace sluice::cache
