#include "master/cache/choice.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "master/cache/knapsack.h"

namespace sluice::cache {
namespace {

constexpr int64_t kLeastUses = 3;
// A run counts half after a week, so that what nobody needs any more makes room.
constexpr double kHalfLifeMicroseconds = 7 * 24 * 3600e6;
constexpr int kMostRounds = 4;

double BytesOf(const SpotColumns& columns, const Spot& spot) {
  double row_bytes = 0;
  for (const auto& column : columns) row_bytes += column.second.bytes;
  return row_bytes * spot.rows * spot.size_factor;
}

double ReadCostOf(const Spot& spot) { return ReadCost(BytesOf(spot.columns, spot)); }

bool Includes(const SpotColumns& whole, const SpotColumns& part) {
  return std::ranges::all_of(part, [&](const auto& column) { return whole.contains(column.first); });
}

// For each spot, its own cost with that of all before it. Spots that share an input share its cost.
std::vector<double> ComputeCosts(const Trace& trace) {
  std::vector<int> consumers(trace.spots.size());
  for (const Spot& spot : trace.spots) {
    for (const uint32_t input : spot.inputs) ++consumers[input];
  }
  std::vector<double> costs;
  for (const Spot& spot : trace.spots) {
    double cost = spot.nanoseconds;
    for (const uint32_t input : spot.inputs) cost += costs[input] / consumers[input];
    costs.push_back(cost);
  }
  return costs;
}

struct Use {
  size_t trace = 0;
  uint32_t spot = 0;
};

// An entry that exists, or one that could.
struct Candidate {
  const Entry* entry = nullptr;
  SpotColumns columns;  // If it has no entry.
  double bytes = 0;
  std::vector<Use> uses;
  Worth worth;

  // Writing an entry that exists costs nothing more.
  double write_cost() const { return entry != nullptr ? 0 : WriteCost(bytes); }
  double gain_from_now() const { return worth.gain + WriteCost(bytes) - write_cost(); }
};

class Market {
 public:
  Market(std::span<const Trace> traces, int64_t now_microseconds) : traces_(traces) {
    for (size_t index = 0; index < traces.size(); ++index) {
      const Trace& trace = traces[index];
      const auto age = static_cast<double>(std::max<int64_t>(0, now_microseconds - trace.run_microseconds));
      weights_.push_back(static_cast<double>(trace.runs) * std::exp2(-age / kHalfLifeMicroseconds));
      costs_.push_back(ComputeCosts(trace));
      for (uint32_t spot = 0; spot < trace.spots.size(); ++spot) {
        if (!trace.spots[spot].key.empty()) uses_[trace.spots[spot].key].push_back({index, spot});
      }
    }
  }

  const Spot& SpotOf(Use use) const { return traces_[use.trace].spots[use.spot]; }
  double ComputeCost(Use use) const { return costs_[use.trace][use.spot]; }

  Candidate Held(const Entry& entry) const {
    Candidate held{.entry = &entry, .bytes = static_cast<double>(entry.bytes())};
    if (const auto found = uses_.find(entry.key); found != uses_.end()) {
      std::ranges::copy_if(found->second, std::back_inserter(held.uses),
                           [&](Use use) { return entry.Serves(SpotOf(use)); });
    }
    return Valued(std::move(held));
  }

  // All that are used often enough, and that no entry holds.
  std::vector<Candidate> Wanted(std::span<const Entry> entries) const {
    std::multimap<Digest, const Entry*> held;
    for (const Entry& entry : entries) held.emplace(entry.key, &entry);
    std::vector<Candidate> wanted;
    for (const auto& [key, uses] : uses_) {
      const auto [first, last] = held.equal_range(key);
      for (SpotColumns& columns : ColumnSets(uses)) {
        const Spot whole{.key = key, .columns = columns};
        if (std::any_of(first, last, [&](const auto& entry) { return entry.second->Serves(whole); })) continue;
        Candidate candidate = Proposed(std::move(columns), uses);
        if (candidate.worth.uses >= kLeastUses) wanted.push_back(std::move(candidate));
      }
    }
    return wanted;
  }

  // The knapsack takes gains to be independent, but rows that are kept make those before them useless. So it runs again
  // without the candidates that add nothing to the others.
  std::vector<const Candidate*> Best(std::vector<const Candidate*> candidates, double room_bytes) const {
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::bytes);
    for (int round = 1;; ++round) {
      std::vector<Offer> offers;
      offers.reserve(candidates.size());
      for (const Candidate* candidate : candidates) offers.push_back({candidate->bytes, candidate->gain_from_now()});
      std::vector<const Candidate*> chosen;
      for (const size_t index : Knapsack(offers, room_bytes)) chosen.push_back(candidates[index]);
      const std::set<const Candidate*> useless = Useless(chosen);
      const auto is_useless = [&](const Candidate* candidate) { return useless.contains(candidate); };
      std::erase_if(chosen, is_useless);
      if (useless.empty() || round == kMostRounds) return chosen;
      std::erase_if(candidates, is_useless);
    }
  }

 private:
  // A source is scanned for all the columns that anyone uses; other rows come with those of their plan.
  std::vector<SpotColumns> ColumnSets(const std::vector<Use>& uses) const {
    std::vector<SpotColumns> sets;
    for (const Use use : uses) {
      const Spot& spot = SpotOf(use);
      if (spot.has_bad_rows || !(spot.is_measured || spot.is_source)) continue;
      const auto is_same = [&](const SpotColumns& set) {
        return set.size() == spot.columns.size() && Includes(set, spot.columns);
      };
      if (spot.is_source && !sets.empty()) {
        sets[0].insert(spot.columns.begin(), spot.columns.end());
      } else if (std::ranges::none_of(sets, is_same)) {
        sets.push_back(spot.columns);
      }
    }
    return sets;
  }

  Candidate Proposed(SpotColumns columns, const std::vector<Use>& uses) const {
    Candidate candidate{.columns = std::move(columns)};
    for (const Use use : uses) {
      const Spot& spot = SpotOf(use);
      if (spot.has_bad_rows || !Includes(candidate.columns, spot.columns)) continue;
      candidate.uses.push_back(use);
      candidate.bytes = std::max(candidate.bytes, BytesOf(candidate.columns, spot));
    }
    return Valued(std::move(candidate));
  }

  Candidate Valued(Candidate candidate) const {
    candidate.worth.gain = -WriteCost(candidate.bytes);
    for (const Use use : candidate.uses) {
      candidate.worth.uses += traces_[use.trace].runs;
      candidate.worth.gain += weights_[use.trace] * std::max(0.0, ComputeCost(use) - ReadCostOf(SpotOf(use)));
    }
    return candidate;
  }

  // `servers` counts, for each spot, the candidates that could serve it.
  double CostOfRuns(size_t index, const std::vector<int>& servers) const {
    const Trace& trace = traces_[index];
    const std::vector<bool> served(servers.begin(), servers.end());
    const std::vector<bool> needed = trace.Needed(served);
    double cost = 0;
    for (size_t spot = 0; spot < needed.size(); ++spot) {
      if (needed[spot]) cost += served[spot] ? ReadCostOf(trace.spots[spot]) : trace.spots[spot].nanoseconds;
    }
    return weights_[index] * cost;
  }

  std::set<const Candidate*> Useless(const std::vector<const Candidate*>& chosen) const {
    std::vector<std::vector<int>> servers;
    for (const Trace& trace : traces_) servers.emplace_back(trace.spots.size());
    const auto count = [&](const Candidate& candidate, int change) {
      for (const Use use : candidate.uses) servers[use.trace][use.spot] += change;
    };
    for (const Candidate* candidate : chosen) count(*candidate, 1);
    std::set<const Candidate*> useless;
    for (const Candidate* candidate : chosen) {
      std::set<size_t> users;
      for (const Use use : candidate->uses) users.insert(use.trace);
      double benefit = -candidate->write_cost();
      for (const size_t trace : users) benefit -= CostOfRuns(trace, servers[trace]);
      count(*candidate, -1);
      for (const size_t trace : users) benefit += CostOfRuns(trace, servers[trace]);
      benefit > 0 ? count(*candidate, 1) : void(useless.insert(candidate));
    }
    return useless;
  }

  std::span<const Trace> traces_;
  std::vector<double> weights_;
  std::vector<std::vector<double>> costs_;
  std::map<Digest, std::vector<Use>> uses_;
};

class Chooser {
 public:
  explicit Chooser(const Situation& situation)
      : situation_(situation),
        own_(situation.traces.size() - 1),
        trace_(situation.traces.back()),
        market_(situation.traces, situation.now_microseconds) {
    for (const Entry& entry : situation.entries) held_.push_back(market_.Held(entry));
  }

  Choice Run() {
    FindHits();
    const std::vector<Candidate> wanted = market_.Wanted(situation_.entries);
    std::vector<const Candidate*> chosen;
    if (std::ranges::any_of(wanted, [&](const Candidate& candidate) { return FillOf(candidate).has_value(); })) {
      for (const Candidate& candidate : wanted) chosen.push_back(&candidate);
      if (!situation_.by_recency) {
        for (const Candidate& candidate : held_) chosen.push_back(&candidate);
        chosen = market_.Best(std::move(chosen), situation_.room_bytes);
      }
    }
    MakeRoomAndFill(chosen);
    return std::move(choice_);
  }

 private:
  double SlowestHolder(const Entry& entry) const {
    double speed = 1;
    for (const CachePart& part : entry.parts) speed = std::min(speed, situation_.holders.at(part.holder));
    return speed;
  }

  void FindHits() {
    choice_.hits.resize(trace_.spots.size());
    for (const Candidate& held : held_) {
      const double speed = SlowestHolder(*held.entry);
      for (const Use use : held.uses) {
        const Spot& spot = market_.SpotOf(use);
        const bool is_faster = !spot.is_measured || ReadCostOf(spot) < speed * market_.ComputeCost(use);
        if (use.trace == own_ && speed > 0 && is_faster) choice_.hits[use.spot] = held.entry;
      }
    }
    needed_ = trace_.Needed({choice_.hits.begin(), choice_.hits.end()});
    for (size_t spot = 0; spot < needed_.size(); ++spot) {
      if (!needed_[spot]) choice_.hits[spot] = nullptr;
    }
  }

  // If this job computes the candidate's rows.
  std::optional<Fill> FillOf(const Candidate& candidate) const {
    if (candidate.entry != nullptr || candidate.bytes > situation_.room_bytes) return std::nullopt;
    if (!situation_.by_recency && candidate.worth.gain <= 0) return std::nullopt;
    for (const Use use : candidate.uses) {
      if (use.trace != own_ || !needed_[use.spot] || choice_.hits[use.spot] != nullptr) continue;
      const Spot& spot = market_.SpotOf(use);
      if (spot.is_source || Includes(spot.columns, candidate.columns))
        return Fill{use.spot, candidate.columns, candidate.bytes};
    }
    return std::nullopt;
  }

  // Entries that are not chosen go only when their room is needed, the least valuable first.
  void MakeRoomAndFill(const std::vector<const Candidate*>& chosen) {
    double free_bytes = situation_.room_bytes;
    double spare_bytes = 0;
    std::vector<const Candidate*> spare;
    for (const Candidate& held : held_) {
      free_bytes -= held.bytes;
      if (std::ranges::count(chosen, &held) > 0 || std::ranges::count(choice_.hits, held.entry) > 0) continue;
      spare.push_back(&held);
      spare_bytes += held.bytes;
    }
    for (const Candidate* candidate : chosen) {
      std::optional<Fill> fill = FillOf(*candidate);
      if (!fill || fill->bytes > free_bytes + spare_bytes) continue;
      free_bytes -= fill->bytes;
      choice_.fills.push_back(std::move(*fill));
    }
    std::ranges::stable_sort(spare, {}, [&](const Candidate* held) {
      return situation_.by_recency ? static_cast<double>(held->entry->used_microseconds)
                                   : held->worth.gain / (held->bytes + 1);
    });
    for (auto next = spare.begin(); next != spare.end() && free_bytes < 0; ++next) {
      choice_.evicted.push_back((*next)->entry);
      free_bytes += (*next)->bytes;
    }
  }

  const Situation& situation_;
  const size_t own_;
  const Trace& trace_;
  const Market market_;
  std::vector<Candidate> held_;
  std::vector<bool> needed_;
  Choice choice_;
};

}  // namespace

std::vector<Worth> WorthOf(std::span<const Entry> entries, std::span<const Trace> traces, int64_t now_microseconds) {
  const Market market(traces, now_microseconds);
  std::vector<Worth> worths;
  for (const Entry& entry : entries) worths.push_back(market.Held(entry).worth);
  return worths;
}

Choice Choose(const Situation& situation) { return Chooser(situation).Run(); }

}  // namespace sluice::cache
