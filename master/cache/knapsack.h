// What keeping rows costs, and which of several offers to take. Costs are about nanoseconds of one core.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sluice::cache {

inline double ReadCost(double bytes) { return 20'000 + 0.15 * bytes; }
inline double WriteCost(double bytes) { return 50'000 + 0.8 * bytes; }

struct Offer {
  double bytes = 0;
  double gain = 0;
};

// The ascending indexes of the offers that together gain most within the room. Exact, unless thousands of selections
// are each the best of their size; it then keeps to an even spread of them.
std::vector<size_t> Knapsack(std::span<const Offer> offers, double room_bytes);

}  // namespace sluice::cache
