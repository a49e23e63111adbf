#include "common/plan/sifting.h"

#include <algorithm>

namespace sluice {
namespace {

// Whether leaving out some of its rows changes nothing for the others, and hides no check.
bool TakesRowsApart(const Operation& operation) {
  if (const auto* select = std::get_if<SelectOp>(&operation.op)) return select->on_fail == OnFail::kDrop;
  return std::holds_alternative<LoadOp>(operation.op) || std::holds_alternative<ComputeOp>(operation.op) ||
         std::holds_alternative<JoinOp>(operation.op);
}

bool IsCounted(const Type& type) {
  return type.is_integer() || type.is(TypeKind::kDate) || type.is(TypeKind::kTimestamp);
}

bool Sifts(const JoinOp& join) {
  return (join.kind == JoinKind::kInner || join.kind == JoinKind::kSemi) && join.probe_keys.size() == 1;
}

}  // namespace

std::vector<SiftingJoin> SiftingJoins(const Stage& stage) {
  const ScanInput* scan = stage.SourceScan();
  // A server's query is settled when the job is planned.
  if (scan == nullptr || !stage.deterministic) return {};
  std::vector<int> consumers(stage.operations.size() + 1);
  for (const Operation& operation : stage.operations) ++consumers[operation.input + 1];
  std::vector<SiftingJoin> joins;
  for (size_t place = 0; place < stage.operations.size() && consumers[place] == 1; ++place) {
    const Operation& operation = stage.operations[place];
    if (operation.input + 1 != static_cast<int32_t>(place) || !TakesRowsApart(operation)) break;
    const auto* join = std::get_if<JoinOp>(&operation.op);
    if (join == nullptr || !Sifts(*join)) continue;
    const auto is_key = [&](const ScanColumn& read) { return read.column.id == join->probe_keys[0]; };
    const auto key = std::ranges::find_if(scan->request.columns, is_key);
    if (key != scan->request.columns.end() && IsCounted(key->column.type)) {
      joins.push_back({place, key->column});
    }
  }
  return joins;
}

}  // namespace sluice
