// DIS      (a, b) -> union -> filter      becomes      (a -> filter, b -> filter) -> union
//          (a, b) -> join -> filter       becomes      (a, b -> filter) -> join
//
// It would be wrong for an activity that treats rows together, for one that is not deterministic, on the side of a
// join that NULLs stand in for, and for work that can fail where the join was its guard.
#include <algorithm>

#include "master/optimizer/transitions/transitions.h"

namespace sluice::optimizer {
namespace {

// From a union's columns to those of one input.
ColumnMap OntoInput(const State& state, NodeId binary, size_t side) {
  ColumnMap map{*state.workflow().columns};
  for (const ColumnLink& link : state[binary].activity->links()) {
    if (link.inputs[side] != 0) map.ids[link.output] = link.inputs[side];
  }
  return map;
}

// From the keys on one side of a join to those on the other.
ColumnMap AcrossJoin(const State& state, NodeId binary, size_t side) {
  ColumnMap map{*state.workflow().columns};
  for (const ColumnLink& link : state[binary].activity->links()) map.ids[link.inputs[side]] = link.inputs[1 - side];
  return map;
}

bool Maps(const ColumnMap& map, const ColumnSet& ids) {
  return std::ranges::all_of(ids, [&](ColumnId id) { return map.ids.contains(id); });
}

bool FitsUnion(const State& state, NodeId binary, const Unit& unit) {
  const ColumnSet& united = state[binary].activity->makes();
  return std::ranges::all_of(unit.passages, [&](const Passage& passage) {
    const Traits& traits = passage.activity.traits();
    const ColumnSet reads = Intersection(passage.activity.reads(), united);
    return passage.activity.expression() && traits.deterministic && Maps(OntoInput(state, binary, 0), reads) &&
           Maps(OntoInput(state, binary, 1), reads);
  });
}

// Rows of the other input whose keys fail the filter can match nothing, so they can go, unless they are output anyway.
bool MayCopyAcross(const State& state, NodeId binary, const Unit& unit, size_t side) {
  const Passage& filter = unit.passages.front();
  const Traits& traits = filter.activity.traits();
  const auto& inputs = state[binary].activity->traits().inputs;
  if (unit.nodes.size() > 1 || !traits.is_filter() || traits.can_fail || traits.rejects) return false;
  if (inputs[side].padded || inputs[1 - side].checked || filter.profile.implied_by) return false;
  const auto is_its_copy = [&](NodeId id) {
    const Profile& copy = state.ProfileOf(id);
    return copy.first == filter.profile.first && copy.implied_by == state.ProfileOf(binary).first;
  };
  const ColumnSet& reads = filter.activity.reads();
  return !reads.empty() && Maps(AcrossJoin(state, binary, side), reads) && EqualMeansSame(filter.columns, reads) &&
         std::ranges::none_of(state.implied(), is_its_copy);
}

// Puts a copy of `original` on one input of the binary activity.
ActivityPtr InsertBefore(Rewrite& rewrite, NodeId binary, size_t side, Node original, ActivityPtr activity) {
  original.activity = activity;
  original.input_slots[0] = rewrite[binary].input_slots[side];
  const NodeId id = rewrite.Add(std::move(original));
  rewrite[binary].input_slots[side] = id;
  return activity;
}

std::vector<ActivityPtr> OverUnion(Rewrite& rewrite, const State& state, NodeId binary, const Unit& unit) {
  ColumnTable& columns = *state.workflow().columns;
  const Activity& united = *state[binary].activity;
  std::vector<ColumnLink> links(united.links().begin(), united.links().end());
  std::array maps = {OntoInput(state, binary, 0), OntoInput(state, binary, 1)};
  std::vector<ActivityPtr> copies(2);
  for (const NodeId id : unit.nodes) {
    for (const ColumnId made : state[id].activity->makes()) {
      ColumnLink& link = links.emplace_back(made);
      for (const size_t side : {0, 1}) {
        link.inputs[side] = maps[side].ids[made] = columns.Add(columns[made].name, columns[made].type).id;
      }
    }
    for (const size_t side : {0, 1}) {
      const ActivityPtr copy = state.space().Admit(state[id].activity->Remapped(maps[side]), state.ProfileOf(id));
      copies[side] = InsertBefore(rewrite, binary, side, state[id], copy);
    }
  }
  if (links.size() > united.links().size()) {
    rewrite[binary].activity = state.space().Admit(united.WithLinks(std::move(links)), state.ProfileOf(binary));
  }
  rewrite.Log("DIS", "{} moves onto both inputs of {}", state[unit.back()], state[binary]);
  return copies;
}

std::vector<ActivityPtr> OverJoin(Rewrite& rewrite, const State& state, NodeId binary, const Unit& unit, size_t side,
                                  bool also_other) {
  for (const NodeId id : unit.nodes) InsertBefore(rewrite, binary, side, state[id], state[id].activity);
  const Node& last = state[unit.back()];
  std::vector<ActivityPtr> moved = {last.activity};
  if (also_other) {
    Profile profile = state.ProfileOf(unit.back());
    profile.implied_by = state.ProfileOf(binary).first;
    const ActivityPtr copy = state.space().Admit(last.activity->Remapped(AcrossJoin(state, binary, side)), profile);
    moved.push_back(InsertBefore(rewrite, binary, 1 - side, last, copy));
  }
  rewrite.Log("DIS",
              also_other  ? "{} moves onto both inputs of {}, whose keys are equal"
              : side == 0 ? "{} moves onto the first input of {}"
                          : "{} moves onto the second input of {}",
              last, state[binary]);
  return moved;
}

}  // namespace

bool MayDistribute(const State& state, NodeId binary, const Unit& unit, size_t side, bool also_other) {
  if (unit.pinned || state[binary].unit != 0) return false;
  if (state[binary].activity->traits().parallel_inputs)
    return side == 0 && !also_other && FitsUnion(state, binary, unit);
  const Passage join(state, binary, side);
  const auto crosses = [&](const Passage& passage) {
    const bool sifts_second = side == 1 && !also_other && IsSieve(passage.activity);
    return (passage.activity.arity() == 1 || sifts_second) && MayExchange(join, passage);
  };
  return std::ranges::all_of(unit.passages, crosses) && (!also_other || MayCopyAcross(state, binary, unit, side));
}

std::optional<Moved> Distribute(const State& state, NodeId binary, const Unit& unit, size_t side, bool also_other) {
  // A sieve may have the binary activity as its second input.
  const bool follows = state.OnlyConsumer(binary) == unit.front() && state[unit.front()].input_slots[0] == binary;
  if (!follows || !MayDistribute(state, binary, unit, side, also_other)) return std::nullopt;
  Rewrite rewrite = state.rewrite();
  rewrite.Remove(unit.nodes);
  auto moved = state[binary].activity->traits().parallel_inputs
                   ? OverUnion(rewrite, state, binary, unit)
                   : OverJoin(rewrite, state, binary, unit, side, also_other);
  return Moved{{state.space(), std::move(rewrite)}, std::move(moved)};
}

}  // namespace sluice::optimizer
