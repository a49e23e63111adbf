// The phases of Simitsis, Vassiliadis and Sellis: SWA in each group, then FAC, then DIS, and SWA again wherever those
// changed something. A unit takes along what it depends on, and a move that gains nothing by itself is followed
// further, since the gain may lie beyond the next binary activity.
#include <algorithm>
#include <numeric>

#include "master/optimizer/ordering.h"
#include "master/optimizer/search.h"
#include "master/optimizer/transitions/transitions.h"

namespace sluice::optimizer {
namespace {

constexpr int kMaxRounds = 6;
constexpr int kMaxCrossings = 4;  // Binary activities that one unit passes in a row.

ActivityPtr LastActivity(const State& state, const Unit& unit) { return state[unit.back()].activity; }

Unit UnitOf(const State& state, const ActivityPtr& activity) {
  const NodeId id = state.Find(activity).value();
  Chain chain = ChainThrough(state, id);
  return std::move(chain.units[chain.PlaceOf(id)]);
}

// The chain that feeds one input of a binary activity and nothing else.
std::optional<Chain> ChainInto(const State& state, NodeId binary, size_t side) {
  const NodeId input = state[binary].input_slots[side];
  if (!IsInChain(state, input) || state.OnlyConsumer(input) != binary) return std::nullopt;
  return ChainThrough(state, input);
}

// The unit at `place`, and those from `begin` on that must stay before it; in their order.
std::vector<size_t> WithPrerequisites(const Chain& chain, size_t begin, size_t place) {
  std::vector<size_t> places = {place};
  for (size_t i = place; i-- > begin;) {
    const auto blocks = [&](size_t later) { return !MayExchange(chain.units[i], chain.units[later]); };
    if (std::ranges::any_of(places, blocks)) places.insert(places.begin(), i);
  }
  return places;
}

// The unit at `place`, and those that must stay after it; in their order.
std::vector<size_t> WithDependents(const Chain& chain, size_t place) {
  std::vector<size_t> places = {place};
  for (size_t i = place + 1; i < chain.units.size(); ++i) {
    const auto blocks = [&](size_t earlier) { return !MayExchange(chain.units[earlier], chain.units[i]); };
    if (std::ranges::any_of(places, blocks)) places.push_back(i);
  }
  return places;
}

// Moves some units of those from `begin` on to the front of them, or to the back.
State Gather(const State& state, const Chain& chain, size_t begin, const std::vector<size_t>& places, bool to_front) {
  std::vector<size_t> order(chain.units.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin() + static_cast<ptrdiff_t>(begin), order.end(),
                        [&](size_t place) { return std::ranges::binary_search(places, place) == to_front; });
  return std::ranges::is_sorted(order) ? state : Swap(state, chain, order);
}

// DIS of a unit and its prerequisites over the binary activity that stands before the chain's unit at `begin`.
std::optional<Moved> Sink(const State& state, const Chain& chain, size_t begin, size_t place, size_t side, bool both) {
  const NodeId binary = begin == 0 ? chain.source : chain.units[begin - 1].back();
  if (state[binary].activity->arity() < 2 || !state.OnlyConsumer(binary)) return std::nullopt;
  if (!MayDistribute(state, binary, chain.units[place], side, both)) return std::nullopt;
  const std::vector<size_t> places = WithPrerequisites(chain, begin, place);
  const auto side_of = [&](size_t i) { return MayDistribute(state, binary, chain.units[i], side, false) ? side : 0; };
  for (const size_t i : places) {
    if (!MayDistribute(state, binary, chain.units[i], side_of(i), false)) return std::nullopt;
  }
  std::optional<Moved> moved = Moved{Gather(state, chain, begin, places, true)};
  for (size_t i = 0; moved && i < places.size(); ++i) {
    const State& now = moved->state;
    const Unit unit = UnitOf(now, LastActivity(state, chain.units[places[i]]));
    moved = Distribute(now, now[unit.front()].input_slots[0], unit, side_of(places[i]), both && places[i] == place);
  }
  return moved;
}

// FAC of the unit that ends one input of a binary activity; over a union, with its like from the other input.
std::optional<Moved> RaiseLast(const State& state, const ActivityPtr& activity) {
  const Unit unit = UnitOf(state, activity);
  const NodeId binary = state.OnlyConsumer(unit.back()).value();
  if (!state[binary].activity->traits().parallel_inputs) return Factorize(state, binary, unit);
  const size_t side = state[binary].input_slots[0] == unit.back() ? 0 : 1;
  const auto other = ChainInto(state, binary, 1 - side);
  for (size_t i = other ? other->units.size() : 0; i-- > 0;) {
    const Unit& like = other->units[i];
    if (!AreHomologous(state, binary, side == 0 ? unit : like, side == 0 ? like : unit)) continue;
    if (WithDependents(*other, i).size() > 1) continue;
    const State gathered = Gather(state, *other, 0, {i}, false);
    std::array pair = {UnitOf(gathered, activity), UnitOf(gathered, LastActivity(state, like))};
    return Factorize(gathered, gathered.OnlyConsumer(pair[0].back()).value(), pair[side], pair[1 - side]);
  }
  return std::nullopt;
}

// Whether a unit of the chain could move after the binary activity that the chain feeds, were it the last.
bool MayRaise(const State& state, NodeId binary, size_t side, const Unit& unit, const std::optional<Chain>& other) {
  if (!state[binary].activity->traits().parallel_inputs) return MayFactorize(state, binary, unit);
  return other && std::ranges::any_of(other->units, [&](const Unit& like) {
           return AreHomologous(state, binary, side == 0 ? unit : like, side == 0 ? like : unit);
         });
}

// FAC of a unit and its dependents over the binary activity that their chain feeds.
std::optional<Moved> Raise(const State& state, const Chain& chain, size_t place) {
  const auto binary = state.OnlyConsumer(chain.units.back().back());
  if (!binary || state[*binary].activity->arity() < 2) return std::nullopt;
  const size_t side = state[*binary].input_slots[0] == chain.units.back().back() ? 0 : 1;
  const auto other =
      state[*binary].activity->traits().parallel_inputs ? ChainInto(state, *binary, 1 - side) : std::nullopt;
  const std::vector<size_t> places = WithDependents(chain, place);
  for (const size_t i : places) {
    if (!MayRaise(state, *binary, side, chain.units[i], other)) return std::nullopt;
  }
  std::optional<Moved> moved = Moved{Gather(state, chain, 0, places, false)};
  for (size_t i = places.size(); moved && i-- > 0;) {
    moved = RaiseLast(moved->state, LastActivity(state, chain.units[places[i]]));
  }
  return moved;
}

// Orders the chains that hold these activities, or that border on them.
State OrderAround(State state, const std::vector<ActivityPtr>& activities) {
  std::vector<ActivityPtr> done;
  for (const ActivityPtr& activity : activities) {
    const auto id = state.Find(activity);
    if (!id || !IsInChain(state, *id) || std::ranges::count(done, activity) > 0) continue;
    for (const Unit& unit : ChainThrough(state, *id).units) done.push_back(LastActivity(state, unit));
    state = OrderChain(state, *id);
  }
  return state;
}

class Heuristic {
 public:
  explicit Heuristic(const State& start) : space_(start.space()), max_work_(space_.work + space_.work_allowed) {}

  State Run(State best) {
    best = OrderAround(best, Activities(best));
    for (int round = 0; round < kMaxRounds && HasTime(); ++round) {
      const State before = best;
      best = SwapJoinInputs(std::move(best));
      for (const bool upwards : {true, false}) {
        for (const ActivityPtr& activity : Activities(best)) {
          if (HasTime()) best = Cross(best, activity, upwards, kMaxCrossings);
        }
      }
      // The chains' own costs leave out how wide rows are, which single transitions can still mend.
      best = GreedySearch(std::move(best), max_work_);
      if (!best.CheaperThan(before)) break;
    }
    return best;
  }

 private:
  bool HasTime() const { return space_.work < max_work_; }

  // Those that drop the most rows come first, in case time runs out.
  static std::vector<ActivityPtr> Activities(const State& state) {
    std::vector<std::pair<double, ActivityPtr>> ranked;
    for (NodeId id = 0; id < state.size(); ++id) {
      if (IsInChain(state, id)) {
        ranked.emplace_back(state.costs(id).rows - state.costs(state[id].input_slots[0]).rows, state[id].activity);
      }
    }
    std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
    std::vector<ActivityPtr> activities;
    for (auto& entry : ranked) activities.push_back(std::move(entry.second));
    return activities;
  }

  State SwapJoinInputs(State best) {
    for (const ActivityPtr& activity : Activities(best)) {
      const NodeId id = best.Find(activity).value();
      if (activity->arity() < 2 || !HasTime()) continue;
      if (auto swapped = SwapInputs(best, id)) {
        const auto [left, right] = best[id].input_slots;
        std::vector<ActivityPtr> near = {best[left].activity, best[right].activity};
        if (const auto next = best.OnlyConsumer(id)) near.push_back(best[*next].activity);
        if (State next = OrderAround(*swapped, near); next.CheaperThan(best)) best = std::move(next);
      }
    }
    return best;
  }

  // The cheapest of `state` and those in which an activity's unit has passed up to `crossings` binary activities.
  State Cross(const State& state, const ActivityPtr& activity, bool upwards, int crossings) {
    const auto id = state.Find(activity);
    if (!id || crossings == 0 || (activity->arity() != 1 && (upwards || !IsSieve(*activity)))) return state;
    const Chain chain = ChainThrough(state, *id);
    const size_t place = chain.PlaceOf(*id);
    if (chain.units[place].back() != *id) return state;
    State best = state;
    const auto consider = [&](std::optional<Moved> moved) {
      if (!moved) return;
      std::vector<ActivityPtr> near = moved->activities;
      for (const Unit& unit : chain.units) near.push_back(LastActivity(state, unit));
      State next = OrderAround(moved->state, near);
      for (const ActivityPtr& copy : moved->activities) {
        if (HasTime()) next = Cross(next, copy, upwards, crossings - 1);
      }
      if (next.CheaperThan(best)) best = std::move(next);
    };
    if (upwards) {
      consider(Raise(state, chain, place));
      return best;
    }
    consider(Sink(state, chain, 0, place, 0, false));
    for (size_t begin = 0; begin <= place; ++begin) {
      consider(Sink(state, chain, begin, place, 1, false));
      for (const size_t side : {0, 1}) consider(Sink(state, chain, begin, place, side, true));
    }
    return best;
  }

  Space& space_;
  int64_t max_work_;
};

}  // namespace

State HeuristicSearch(const State& start) { return Heuristic(start).Run(start); }

}  // namespace sluice::optimizer
