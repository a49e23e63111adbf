// FAC      (a -> derive, b -> derive) -> union      becomes      (a, b) -> union -> derive
//          (a, b -> derive) -> join                 becomes      (a, b) -> join -> derive
//
// It would be wrong where the two only look alike and read columns that the union keeps apart, and for a filter on the
// side of a join whose rows decide what is missing, as on the right of a difference.
#include <algorithm>

#include "master/optimizer/transitions/transitions.h"

namespace sluice::optimizer {
namespace {

// The columns that an activity reads, in the order in which its expression names them.
void AppendOperands(const Expr& expr, std::vector<ColumnId>& operands) {
  if (expr.kind == Expr::Kind::kColumn) operands.push_back(expr.column);
  for (const ExprPtr& argument : expr.arguments) AppendOperands(*argument, operands);
}

// Which column of the second input stands for which of the first, as far as the two units read or make them.
using Pairing = std::map<ColumnId, ColumnId>;

bool MayUnite(const Passage& left, const Passage& right) {
  const Traits& traits = left.activity.traits();
  if (!left.activity.expression() || !right.activity.expression() || !traits.deterministic) return false;
  // A rejected row names its dataset and step, and one activity has only one of each.
  const bool same_step = left.profile.first == right.profile.first && left.profile.last == right.profile.last;
  return left.profile.implied_by == right.profile.implied_by && (same_step || !(left.checks || left.sets_rows_aside));
}

std::optional<Pairing> Pair(const State& state, const Unit& left, const Unit& right) {
  if (left.nodes.size() != right.nodes.size() || left.pinned || right.pinned) return std::nullopt;
  ColumnMap to_right{*state.workflow().columns};
  for (size_t i = 0; i < left.nodes.size(); ++i) {
    if (!MayUnite(left.passages[i], right.passages[i])) return std::nullopt;
    const Activity& one = left.passages[i].activity;
    const Activity& other = right.passages[i].activity;
    std::vector<ColumnId> ones = one.makes();
    std::vector<ColumnId> others = other.makes();
    AppendOperands(*one.expression(), ones);
    AppendOperands(*other.expression(), others);
    if (ones.size() != others.size()) return std::nullopt;
    for (size_t k = 0; k < ones.size(); ++k) {
      const bool same_type = to_right.table[ones[k]].type == to_right.table[others[k]].type;
      if (!same_type || to_right.ids.try_emplace(ones[k], others[k]).first->second != others[k]) return std::nullopt;
    }
    if (!one.Remapped(to_right)->SameOperation(other)) return std::nullopt;
  }
  return std::move(to_right.ids);
}

ColumnSet MadeBy(const Unit& unit) {
  ColumnSet made;
  for (const Passage& passage : unit.passages) made = Union(made, passage.makes);
  return made;
}

// What the units make must reach the union only as pairs, and each pair once, since one column will stand for it.
bool LinksAllow(const Activity& united, const Pairing& pairing, const ColumnSet& left_made,
                const ColumnSet& right_made) {
  // The columns that order an input's rows must stay in that input.
  if (!Intersection(united.traits().keys, Union(left_made, right_made)).empty()) return false;
  ColumnSet linked;
  for (const ColumnLink& link : united.links()) {
    const auto [one, other] = link.inputs;
    if (!Contains(left_made, one) && !Contains(right_made, other)) continue;
    if (!Contains(left_made, one) || pairing.at(one) != other || Contains(linked, one)) return false;
    linked = Union(linked, {one});
  }
  return true;
}

// Puts `node` between `input` and its consumers, and returns where it stands.
NodeId InsertAfter(Rewrite& rewrite, NodeId input, Node node) {
  rewrite.Redirect(input, static_cast<NodeId>(rewrite.workflow.nodes.size()));
  node.input_slots[0] = input;
  return rewrite.Add(std::move(node));
}

Profile United(const State& state, NodeId left, NodeId right) {
  const auto rows_in = [&](NodeId id) { return state.costs(state[id].input_slots[0]).rows; };
  const Profile& one = state.ProfileOf(left);
  const Profile& other = state.ProfileOf(right);
  return {std::min(one.first, other.first), std::max(one.last, other.last),
          (one.share * rows_in(left) + other.share * rows_in(right)) / (rows_in(left) + rows_in(right)),
          one.implied_by};
}

bool Ends(const State& state, NodeId binary, size_t side, const Unit& unit) {
  return state[binary].input_slots[side] == unit.back() && state.OnlyConsumer(unit.back()) == binary;
}

}  // namespace

bool MayFactorize(const State& state, NodeId join, const Unit& unit) {
  if (unit.pinned || state[join].unit != 0) return false;
  const Passage across(state, join, 1);
  return std::ranges::all_of(unit.passages, [&](const Passage& passage) {
    return passage.activity.arity() == 1 && passage.profile.implied_by != across.profile.first &&
           MayExchange(passage, across);
  });
}

std::optional<Moved> Factorize(const State& state, NodeId join, const Unit& unit) {
  if (!Ends(state, join, 1, unit) || !MayFactorize(state, join, unit)) return std::nullopt;
  Rewrite rewrite = state.rewrite();
  rewrite.Remove(unit.nodes);
  NodeId last = join;
  for (const NodeId id : unit.nodes) last = InsertAfter(rewrite, last, state[id]);
  rewrite.Log("FAC", "{} moves after {}", state[unit.back()], state[join]);
  return Moved{{state.space(), std::move(rewrite)}, {state[unit.back()].activity}};
}

bool AreHomologous(const State& state, NodeId binary, const Unit& left, const Unit& right) {
  if (state[binary].unit != 0) return false;
  const auto pairing = Pair(state, left, right);
  return pairing && LinksAllow(*state[binary].activity, *pairing, MadeBy(left), MadeBy(right));
}

std::optional<Moved> Factorize(const State& state, NodeId binary, const Unit& left, const Unit& right) {
  if (!Ends(state, binary, 0, left) || !Ends(state, binary, 1, right) || !AreHomologous(state, binary, left, right)) {
    return std::nullopt;
  }
  ColumnTable& columns = *state.workflow().columns;
  const Activity& united = *state[binary].activity;
  std::vector<ColumnLink> links(united.links().begin(), united.links().end());
  ColumnMap to_output{columns};
  const Pairing pairing = Pair(state, left, right).value();
  for (const auto& [one, other] : pairing) {
    auto link = std::ranges::find(links, std::array{one, other}, &ColumnLink::inputs);
    if (link == links.end())
      link = links.insert(link, {columns.Add(columns[one].name, columns[one].type).id, {one, other}});
    to_output.ids[one] = link->output;
  }
  const ColumnSet made = MadeBy(left);
  std::erase_if(links, [&](const ColumnLink& link) { return Contains(made, link.inputs[0]); });

  Rewrite rewrite = state.rewrite();
  rewrite.Remove(left.nodes);
  rewrite.Remove(right.nodes);
  rewrite[binary].activity = state.space().Admit(united.WithLinks(std::move(links)), state.ProfileOf(binary));
  NodeId last = binary;
  for (size_t i = 0; i < left.nodes.size(); ++i) {
    Node node = state[left.nodes[i]];
    node.activity =
        state.space().Admit(node.activity->Remapped(to_output), United(state, left.nodes[i], right.nodes[i]));
    last = InsertAfter(rewrite, last, std::move(node));
  }
  rewrite.Log("FAC", "{}, done on both inputs of {}, is done once after it", state[left.back()], state[binary]);
  ActivityPtr moved = rewrite[last].activity;
  return Moved{{state.space(), std::move(rewrite)}, {std::move(moved)}};
}

}  // namespace sluice::optimizer
