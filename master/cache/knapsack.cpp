#include "master/cache/knapsack.h"

#include <algorithm>
#include <cstdint>

namespace sluice::cache {
namespace {

constexpr size_t kMostSelections = 2000;
constexpr size_t kNothing = SIZE_MAX;

struct Pick {
  size_t offer = 0;
  size_t previous = kNothing;
};

struct Selection {
  Offer total;
  size_t last_pick = kNothing;
  bool is_new = false;  // It also takes the offer at hand, for which it has no Pick yet.
};

// Ascending in both bytes and gain: any other selection is beaten by one of these.
using Frontier = std::vector<Selection>;

Frontier Extended(const Frontier& frontier, const Offer& offer, double room_bytes) {
  Frontier all = frontier;
  for (const auto& [total, last_pick, is_new] : frontier) {
    if (total.bytes + offer.bytes > room_bytes) break;
    all.push_back({{total.bytes + offer.bytes, total.gain + offer.gain}, last_pick, true});
  }
  std::ranges::inplace_merge(all, all.begin() + std::ssize(frontier), {},
                             [](const Selection& selection) { return selection.total.bytes; });
  const double least_step = frontier.size() > kMostSelections ? frontier.back().total.gain / kMostSelections : 0;
  Frontier best;
  for (const Selection& selection : all) {
    if (best.empty() || selection.total.gain > best.back().total.gain + least_step) best.push_back(selection);
  }
  return best;
}

}  // namespace

std::vector<size_t> Knapsack(std::span<const Offer> offers, double room_bytes) {
  std::vector<size_t> chosen;
  double bytes = 0;
  for (size_t index = 0; index < offers.size(); ++index) {
    if (offers[index].gain <= 0 || offers[index].bytes > room_bytes) continue;
    chosen.push_back(index);
    bytes += offers[index].bytes;
  }
  if (bytes <= room_bytes) return chosen;

  Frontier frontier(1);
  std::vector<Pick> picks;
  for (const size_t index : chosen) {
    frontier = Extended(frontier, offers[index], room_bytes);
    for (Selection& selection : frontier) {
      if (!selection.is_new) continue;
      picks.push_back({index, selection.last_pick});
      selection = {selection.total, picks.size() - 1};
    }
  }
  chosen.clear();
  for (size_t pick = frontier.back().last_pick; pick != kNothing; pick = picks[pick].previous) {
    chosen.push_back(picks[pick].offer);
  }
  std::ranges::reverse(chosen);
  return chosen;
}

}  // namespace sluice::cache
