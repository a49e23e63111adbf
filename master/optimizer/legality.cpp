#include "master/optimizer/legality.h"

#include <algorithm>

namespace sluice::optimizer {
namespace {

const Traits& TraitsOf(const Passage& passage) { return passage.activity.traits(); }
bool IsBinary(const Passage& passage) { return passage.other_input != nullptr; }
bool IsKeyed(const Passage& passage) { return !IsBinary(passage) && !TraitsOf(passage).row_wise; }

bool Disjoint(const ColumnSet& left, const ColumnSet& right) {
  if (left.size() > right.size()) return Disjoint(right, left);
  return std::ranges::none_of(left, [&](ColumnId id) { return Contains(right, id); });
}

bool PassesAll(const Passage& passage, const ColumnSet& ids) {
  return std::ranges::all_of(ids, [&](ColumnId id) { return passage.activity.Passes(passage.side, id); });
}

bool ColumnsAllow(const Passage& first, const Passage& second) {
  return Disjoint(second.activity.reads(second.side), first.makes) &&
         PassesAll(second, first.activity.reads(first.side)) && PassesAll(second, first.makes) &&
         PassesAll(first, second.makes) && (!IsBinary(first) || Disjoint(*first.other_input, second.makes));
}

// Work that can fail must not meet rows that were dropped before it as written. It may return past what came later.
bool LosesGuard(const Passage& first, const Passage& second) {
  return TraitsOf(second).can_fail && first.drops_rows && second.profile.last >= first.profile.first;
}

bool ChangesRows(const Passage& passage) {
  return passage.drops_rows || passage.repeats_rows || passage.sets_rows_aside || passage.checks || IsKeyed(passage);
}

bool MayCrossKeyed(const Passage& keyed, const Passage& other) {
  if (IsBinary(other) || !TraitsOf(other).deterministic || other.sets_rows_aside) return false;
  if (TraitsOf(other).is_map()) return true;
  // A filter on the keys keeps or drops whole groups. Without keys, no rows still make one group.
  const ColumnSet& keys = TraitsOf(keyed).keys;
  const ColumnSet& reads = other.activity.reads();
  return TraitsOf(other).is_filter() && !keys.empty() && Includes(keys, reads) && EqualMeansSame(other.columns, reads);
}

bool MayCrossBinary(const Passage& binary, const Passage& other) {
  const InputTraits& input = TraitsOf(binary).inputs[binary.side];
  if (IsKeyed(other) || !TraitsOf(other).deterministic) return false;
  // A bad row is located by its place in the first input.
  if (binary.side != 0 && TraitsOf(other).can_fail) return false;
  if (IsBinary(other) || ChangesRows(other)) return input.takes_filter && !input.padded;
  return input.takes_map && (!input.padded || TraitsOf(other).null_in_null_out);
}

// Whether `one` behaves the same on either side of `other`.
bool Tolerates(const Passage& one, const Passage& other) {
  if (one.activity.arity() == 0 || TraitsOf(one).writes || TraitsOf(one).parallel_inputs) return false;
  if (one.checks && ChangesRows(other)) return false;
  // A repeated row would get several random values, or be rejected several times.
  if (one.repeats_rows && (!TraitsOf(other).deterministic || other.sets_rows_aside)) return false;
  if (IsKeyed(one)) return MayCrossKeyed(one, other);
  return !IsBinary(one) || MayCrossBinary(one, other);
}

bool EqualMeansSame(const Type& type) {
  return !type.is_floating() && !type.is(TypeKind::kInterval) &&
         std::ranges::all_of(type.fields(), [](const Field& field) { return EqualMeansSame(field.type); });
}

}  // namespace

Passage::Passage(const State& state, NodeId id, size_t side)
    : activity(*state[id].activity),
      profile(state.ProfileOf(id)),
      columns(*state.workflow().columns),
      side(side),
      makes(activity.makes()),
      drops_rows(activity.traits().drops_rows),
      repeats_rows(activity.traits().repeats_rows),
      sets_rows_aside(activity.traits().can_fail && state.space().keeps_rejects()),
      checks(activity.traits().rejects) {
  if (activity.arity() < 2) return;
  const InputTraits& input = activity.traits().inputs[side];
  drops_rows = input.drops_rows;
  repeats_rows = input.repeats_rows;
  checks = checks || input.checked;
  other_input = &state.outputs(state[id].input_slots[1 - side]);
  makes = Union(makes, Intersection(*other_input, state.outputs(id)));
}

bool IsSieve(const Activity& activity) {
  const Traits& traits = activity.traits();
  return activity.arity() == 2 && !traits.parallel_inputs && traits.drops_rows && !traits.repeats_rows;
}

bool MayExchange(const Passage& first, const Passage& second) {
  return Tolerates(first, second) && Tolerates(second, first) && !LosesGuard(first, second) &&
         ColumnsAllow(first, second);
}

bool EqualMeansSame(const ColumnTable& columns, const ColumnSet& ids) {
  return std::ranges::all_of(ids, [&](ColumnId id) { return EqualMeansSame(columns[id].type); });
}

}  // namespace sluice::optimizer
