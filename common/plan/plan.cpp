#include "common/plan/plan.h"

#include <set>

#include "common/base/codec.h"

namespace sluice {

const ScanInput* Stage::SourceScan() const {
  const auto* scan = std::get_if<ScanInput>(&input);
  return scan != nullptr && !scan->cached ? scan : nullptr;
}

const CachedInput* Stage::Cached() const {
  const auto* scan = std::get_if<ScanInput>(&input);
  return scan != nullptr && scan->cached ? &*scan->cached : nullptr;
}

std::vector<ExchangeId> Stage::Reads(const std::vector<Exchange>& exchanges) const {
  std::set<ExchangeId> ids;
  if (const auto* from = std::get_if<ExchangeInput>(&input)) ids.insert(from->exchange);
  for (const Operation& operation : operations) {
    if (const auto* join = std::get_if<JoinOp>(&operation.op)) ids.insert(join->build);
  }
  for (const ExchangeId written : Writes()) {
    if (exchanges[written].kind == Exchange::Kind::kRange) ids.insert(exchanges[written].sample);
  }
  return {ids.begin(), ids.end()};
}

std::vector<ExchangeId> Stage::Writes() const {
  std::set<ExchangeId> ids;
  for (const Operation& operation : operations) {
    if (const auto* send = std::get_if<ExchangeOp>(&operation.op)) ids.insert(send->exchange);
  }
  return {ids.begin(), ids.end()};
}

void ScanTally::Add(int64_t rows, const Counters& more) {
  rows_read += rows;
  for (const auto& [name, count] : more) counters[name] += count;
}

Schema RejectSchema() {
  return {{"dataset", TypeKind::kText}, {"step", TypeKind::kText},   {"file", TypeKind::kText},
          {"line", TypeKind::kBigint},  {"column", TypeKind::kText}, {"reason", TypeKind::kText},
          {"raw", TypeKind::kText}};
}

std::string EncodePlan(const Plan& plan) { return Encode(plan); }

Plan DecodePlan(std::string_view bytes) { return Decode<Plan>(bytes); }

}  // namespace sluice
