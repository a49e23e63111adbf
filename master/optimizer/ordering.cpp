// Greedy swaps get stuck with as few as three activities, so this is dynamic programming over the sets of units that
// are done. A map that keeps its rows is best done just before it is needed, so only the other units are choices.
#include "master/optimizer/ordering.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "master/optimizer/cost.h"
#include "master/optimizer/transitions/transitions.h"

namespace sluice::optimizer {
namespace {

using Mask = uint64_t;

constexpr size_t kWindowUnits = 64;
// Bounds the sets that are extended in one window. Past it, those of the best rank are kept.
constexpr size_t kMaxExtensions = 12'000;
constexpr int kMaxSweeps = 4;
// The last bit of a mask of columns stands for all that no unit reads by itself.
constexpr size_t kOtherColumns = 63;

constexpr Mask Bit(size_t place) { return Mask{1} << place; }

struct Item {
  double cost = 0;   // For each row that enters.
  double ratio = 1;  // Rows that leave for each.
  Mask after = 0;    // The items that must come before it.
  Mask loads = 0;    // The source's columns that must be converted before it.
  bool is_map = true;
};

// A way to do a set of items, for one row at the window's start.
struct Prefix {
  Mask done = 0;
  Mask loaded = 0;
  double rows = 1;
  double cost = 0;
  Mask maps = 0;  // The last step: these maps in their old order, and then `item`.
  uint32_t item = 0;
  uint32_t parent = 0;

  // Lower is better: the cost of each row that it drops.
  double Rank() const { return rows < 1 ? cost / (1 - rows) : (cost + 1) * rows * 1e9; }
};

class Window {
 public:
  Window(const State& state, std::span<const Unit> units) {
    const NodeCost& input = state.costs(state[units.front().front()].input_slots[0]);
    std::vector<ColumnId> tracked;
    for (const Unit& unit : units) items_.push_back(ItemOf(state, unit, input.unloaded, tracked));
    for (const ColumnId column : input.unloaded) {
      const auto place = static_cast<size_t>(std::ranges::find(tracked, column) - tracked.begin());
      load_costs_[place < tracked.size() ? place : kOtherColumns] += LoadCost((*state.workflow().columns)[column].type);
    }
    for (size_t second = 0; second < units.size(); ++second) {
      Item& item = items_[second];
      for (size_t first = second; first-- > 0;) {
        if ((item.after & Bit(first)) == 0 && !MayExchange(units[first], units[second])) {
          item.after |= Bit(first) | items_[first].after;
        }
      }
      (item.is_map ? maps_ : choices_) |= Bit(second);
    }
    state.space().work += static_cast<int64_t>(units.size() * units.size() / 16);
  }

  // Old places, in their best order.
  std::vector<size_t> Solve(Space& space) {
    const auto choices = static_cast<size_t>(std::popcount(choices_));
    // The narrow search is quick, and its cost lets the wide one drop most sets at once.
    Search(1);
    if (choices > 2) Search(std::max<size_t>(kMaxExtensions / choices, 1) / std::max<size_t>(choices / 8, 1));
    space.work += static_cast<int64_t>(extensions_ / 16);
    return best_order_;
  }

 private:
  static Item ItemOf(const State& state, const Unit& unit, const ColumnSet& unloaded, std::vector<ColumnId>& tracked) {
    Item item;
    const double entering = state.costs(state[unit.front()].input_slots[0]).rows;
    item.ratio = state.costs(unit.back()).rows / entering;
    for (const NodeId id : unit.nodes) {
      const Activity& activity = *state[id].activity;
      item.cost += (state.costs(id).cost - (activity.arity() > 1 ? CostWithRows(state, id, 0) : 0)) / entering;
      item.is_map = item.is_map && activity.arity() == 1 && activity.traits().is_map();
      if (EndsLateLoading(activity)) item.loads = ~Mask{0};
      for (const ColumnId column : Intersection(activity.ReadsFor(0, state.wanted(id)), unloaded)) {
        const auto place = static_cast<size_t>(std::ranges::find(tracked, column) - tracked.begin());
        if (place == tracked.size() && place < kOtherColumns) tracked.push_back(column);
        item.loads |= Bit(place);
      }
    }
    return item;
  }

  void Load(Prefix& prefix, Mask columns) const {
    for (Mask rest = columns & ~prefix.loaded; rest != 0; rest &= rest - 1) {
      prefix.cost += prefix.rows * load_costs_[std::countr_zero(rest)];
    }
    prefix.loaded |= columns;
  }

  void Do(Prefix& prefix, Mask items) const {
    for (Mask rest = items; rest != 0; rest &= rest - 1) {
      const Item& item = items_[std::countr_zero(rest)];
      Load(prefix, item.loads);
      prefix.cost += prefix.rows * item.cost;
      prefix.rows *= item.ratio;
    }
    prefix.done |= items;
  }

  // The maps that wait for no other choice than those done.
  Mask ReadyMaps(Mask done) const {
    Mask ready = 0;
    for (Mask rest = maps_ & ~done; rest != 0; rest &= rest - 1) {
      const auto place = static_cast<size_t>(std::countr_zero(rest));
      if ((items_[place].after & choices_ & ~done) == 0) ready |= Bit(place);
    }
    return ready;
  }

  void Extend(uint32_t parent, std::vector<Prefix>& layer) {
    const Prefix& from = prefixes_[parent];
    for (Mask rest = choices_ & ~from.done; rest != 0; rest &= rest - 1) {
      const auto place = static_cast<uint32_t>(std::countr_zero(rest));
      const Mask needed = items_[place].after & ~from.done;
      if ((needed & choices_) != 0) continue;
      const auto add = [&](Mask maps) {
        Prefix next{from.done, from.loaded, from.rows, from.cost, maps, place, parent};
        Do(next, maps);
        Do(next, Bit(place));
        ++extensions_;
        if (next.cost < best_cost_) layer.push_back(next);
      };
      add(needed);
      // Before rows multiply, it may pay to do the maps that could wait.
      if (items_[place].ratio > 1 && ReadyMaps(from.done) != needed) add(ReadyMaps(from.done));
    }
  }

  void Search(size_t width) {
    prefixes_.assign(1, {});
    size_t layer_begin = 0;
    for (int steps = std::popcount(choices_); steps > 0; --steps) {
      std::vector<Prefix> layer;
      for (size_t i = layer_begin; i < prefixes_.size(); ++i) Extend(static_cast<uint32_t>(i), layer);
      std::ranges::stable_sort(layer, {}, [](const Prefix& prefix) { return std::pair(prefix.done, prefix.cost); });
      layer.erase(std::ranges::unique(layer, {}, &Prefix::done).begin(), layer.end());
      if (layer.size() > width) {
        std::ranges::stable_sort(layer, {}, &Prefix::Rank);
        layer.resize(std::max<size_t>(width, 1));
      }
      layer_begin = prefixes_.size();
      prefixes_.insert(prefixes_.end(), layer.begin(), layer.end());
    }
    for (size_t i = layer_begin; i < prefixes_.size(); ++i) Finish(i);
  }

  void Finish(size_t index) {
    Prefix whole = prefixes_[index];
    const Mask last_maps = maps_ & ~whole.done;
    Do(whole, last_maps);
    Load(whole, ~Mask{0});
    if (!best_order_.empty() && !(whole.cost < best_cost_)) return;
    best_cost_ = whole.cost;
    best_order_.clear();
    const auto append_backwards = [&](Mask items) {
      for (; items != 0; items &= ~Bit(best_order_.back())) best_order_.push_back(std::bit_width(items) - 1U);
    };
    append_backwards(last_maps);
    for (; index != 0; index = prefixes_[index].parent) {
      best_order_.push_back(prefixes_[index].item);
      append_backwards(prefixes_[index].maps);
    }
    std::ranges::reverse(best_order_);
  }

  std::vector<Item> items_;
  std::array<double, 64> load_costs_{};
  Mask maps_ = 0;
  Mask choices_ = 0;
  std::vector<Prefix> prefixes_;
  size_t extensions_ = 0;
  double best_cost_ = INFINITY;
  std::vector<size_t> best_order_;
};

std::optional<State> OrderWindow(const State& state, const Chain& chain, size_t begin) {
  const size_t count = std::min(kWindowUnits, chain.units.size() - begin);
  const std::vector<size_t> solved = Window(state, {&chain.units[begin], count}).Solve(state.space());
  if (std::ranges::is_sorted(solved)) return std::nullopt;
  std::vector<size_t> order(chain.units.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = 0; i < count; ++i) order[begin + i] = begin + solved[i];
  State next = Swap(state, chain, order);
  return next.CheaperThan(state) ? std::optional(std::move(next)) : std::nullopt;
}

}  // namespace

State OrderChain(const State& state, NodeId member) {
  const ActivityPtr anchor = state[member].activity;
  State best = state;
  Chain chain = ChainThrough(best, member);
  const size_t units = chain.units.size();
  if (units < 2) return best;
  // A longer chain is swept from its end in windows that overlap, which carry a good filter all the way to its start.
  for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
    bool improved = false;
    for (size_t begin = units - std::min(units, kWindowUnits);; begin -= std::min(begin, kWindowUnits / 2)) {
      if (auto next = OrderWindow(best, chain, begin)) {
        best = std::move(*next);
        if (units <= kWindowUnits) return best;
        chain = ChainThrough(best, best.Find(anchor).value());
        improved = true;
      }
      if (begin == 0) break;
    }
    if (!improved) break;
  }
  return best;
}

}  // namespace sluice::optimizer
