#include "master/cache/choice.h"

#include <gtest/gtest.h>

#include <random>

#include "master/cache/knapsack.h"

namespace sluice::cache {
namespace {

Offer TotalOf(std::span<const Offer> offers, const std::vector<size_t>& chosen) {
  Offer total;
  for (const size_t index : chosen) total = {total.bytes + offers[index].bytes, total.gain + offers[index].gain};
  return total;
}

double BestByBruteForce(std::span<const Offer> offers, double room_bytes) {
  double best = 0;
  for (uint32_t set = 0; set < 1U << offers.size(); ++set) {
    std::vector<size_t> chosen;
    for (size_t index = 0; index < offers.size(); ++index) {
      if ((set >> index & 1) != 0) chosen.push_back(index);
    }
    const Offer total = TotalOf(offers, chosen);
    if (total.bytes <= room_bytes) best = std::max(best, total.gain);
  }
  return best;
}

std::vector<Offer> RandomOffers(size_t count, uint64_t most, std::mt19937_64& random) {
  std::vector<Offer> offers(count);
  for (Offer& offer : offers) offer = {static_cast<double>(random() % most), static_cast<double>(random() % most) - 3};
  return offers;
}

TEST(KnapsackTest, EqualsBruteForce) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    std::mt19937_64 random(seed);
    const uint64_t most = seed % 2 == 0 ? 12 : 1'000'000'000;
    const std::vector<Offer> offers = RandomOffers(random() % 13, most, random);
    const auto room_bytes = static_cast<double>(random() % (4 * most));
    const Offer total = TotalOf(offers, Knapsack(offers, room_bytes));
    EXPECT_LE(total.bytes, room_bytes) << seed;
    EXPECT_EQ(total.gain, BestByBruteForce(offers, room_bytes)) << seed;
  }
}

// With gains equal to sizes, no selection beats another.
TEST(KnapsackTest, NearlyFillsTheRoomWhereItCannotBeExact) {
  const uint64_t seed = 1;
  std::mt19937_64 random(seed);
  std::vector<Offer> offers = RandomOffers(500, 1'000'000'000, random);
  for (Offer& offer : offers) offer.gain = offer.bytes;
  const Offer total = TotalOf(offers, Knapsack(offers, 1e11));
  EXPECT_LE(total.bytes, 1e11);
  EXPECT_GT(total.gain, 0.99e11);
}

// A source of 8 MB that takes a second, an aggregate of it with 80 bytes, and a target.
Trace Summing(const std::string& sum, int64_t runs) {
  const SpotColumns columns{{"x", {8}}};
  return {.spots = {{"source", true, false, {}, columns, true, 1e6, 1e9},
                    {sum, false, false, {0}, columns, true, 10, 1e7},
                    {"", false, true, {1}, {}, true, 10, 1e5}},
          .runs = runs};
}

std::vector<uint32_t> FilledSpots(const std::vector<Trace>& traces, double room_bytes) {
  std::vector<uint32_t> spots;
  for (const Fill& fill : Choose({.traces = traces, .room_bytes = room_bytes}).fills) spots.push_back(fill.spot);
  return spots;
}

TEST(ChoiceTest, WaitsForTheThirdUse) { EXPECT_TRUE(FilledSpots({Summing("a", 2)}, 1e9).empty()); }

TEST(ChoiceTest, LeavesOutASourceThatALaterEntryMakesUseless) {
  EXPECT_EQ(FilledSpots({Summing("a", 3)}, 1e9), std::vector<uint32_t>{1});
}

TEST(ChoiceTest, KeepsASourceThatSeveralPlansShareIfItFits) {
  const std::vector<Trace> traces{Summing("a", 1), Summing("b", 1), Summing("c", 1)};
  EXPECT_EQ(FilledSpots(traces, 1e9), std::vector<uint32_t>{0});
  EXPECT_TRUE(FilledSpots(traces, 1e6).empty());
}

}  // namespace
}  // namespace sluice::cache
