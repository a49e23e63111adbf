#include "master/scheduler/ledger.h"

#include <algorithm>
#include <iterator>

namespace sluice::scheduler {
namespace {

Range RangeOf(const Portion& portion) { return portion.range; }
Range RangeOf(const Accepted& entry) { return entry.result.covered; }

// The first entry that holds `unit` or lies after it.
template <typename Map>
auto From(Map& entries, int64_t unit) {
  auto entry = entries.upper_bound(unit);
  if (entry != entries.begin() && RangeOf(std::prev(entry)->second).end > unit) --entry;
  return entry;
}

}  // namespace

Ledger::Ledger(int64_t units) : end_(units) { AddPending({}, {0, units}); }

Portion Ledger::Take(int64_t most_units) {
  Portion& next = pending_.begin()->second;
  Portion taken = next;
  if (!taken.whole) taken.range.end = taken.range.begin + std::clamp<int64_t>(most_units, 1, taken.range.size());
  if (next.sharers > 1) --next.sharers;
  RemovePending(taken.range);
  taken.sharers = 0;
  return taken;
}

std::optional<Portion> Ledger::TryTake(Range range) {
  const auto found = From(pending_, range.begin);
  if (range.empty() || found == pending_.end()) return std::nullopt;
  Portion taken = found->second;
  if (taken.range.begin > range.begin || taken.range.end < range.end) return std::nullopt;
  if (taken.whole && taken.range != range) return std::nullopt;
  RemovePending(range);
  taken.range = range;
  return taken;
}

void Ledger::Return(const Portion& portion) {
  Range rest{portion.range.begin, std::min(portion.range.end, end_)};
  for (auto entry = From(accepted_, rest.begin); entry != accepted_.end() && entry->first < rest.end; ++entry) {
    AddPending(portion, {rest.begin, entry->first});
    rest.begin = RangeOf(entry->second).end;
  }
  AddPending(portion, rest);
}

bool Ledger::IsOpen(Range range) const {
  if (range.empty() || range.begin < 0 || range.end > end_) return false;
  const auto entry = From(accepted_, range.begin);
  return entry == accepted_.end() || entry->first >= range.end;
}

void Ledger::Accept(Accepted entry) {
  const Range range = RangeOf(entry);
  SLUICE_CHECK(IsOpen(range));
  RemovePending(range);
  accepted_units_ += range.size();
  accepted_.emplace(range.begin, std::move(entry));
}

Accepted Ledger::Revoke(int64_t begin) {
  Accepted entry = std::move(accepted_.extract(begin).mapped());
  accepted_units_ -= RangeOf(entry).size();
  proven_ = std::min(proven_, begin);
  return entry;
}

const Accepted* Ledger::Prove() {
  for (auto next = accepted_.find(proven_); next != accepted_.end(); next = accepted_.find(proven_)) {
    const AttemptResult& result = next->second.result;
    if (GuessedWrongly(next->second) || result.failure) return &next->second;
    proven_ = result.covered.end;
    if (result.ended_early) {
      EndAt(proven_);
    } else if (result.seams) {
      seams_[proven_] = result.seams->end;
    }
  }
  return nullptr;
}

bool Ledger::GuessedWrongly(const Accepted& entry) const {
  const std::optional<int64_t> seam = KnownSeam(entry.result.covered.begin);
  return seam && entry.result.seams && entry.result.seams->begin != *seam;
}

std::optional<int64_t> Ledger::KnownSeam(int64_t unit) const {
  const auto found = seams_.find(unit);
  return found == seams_.end() ? std::nullopt : std::optional(found->second);
}

void Ledger::AddPending(Portion portion, Range range) {
  if (range.empty()) return;
  portion.range = range;
  pending_units_ += range.size();
  SLUICE_CHECK(pending_.emplace(range.begin, portion).second);
}

void Ledger::RemovePending(Range range) {
  for (auto entry = From(pending_, range.begin); entry != pending_.end() && entry->first < range.end;) {
    const Portion portion = entry->second;
    pending_units_ -= portion.range.size();
    entry = pending_.erase(entry);
    AddPending(portion, {portion.range.begin, range.begin});
    AddPending(portion, {range.end, portion.range.end});
  }
}

void Ledger::EndAt(int64_t end) {
  RemovePending({end, end_});
  while (accepted_.rbegin()->first >= end) Revoke(accepted_.rbegin()->first);
  end_ = end;
}

}  // namespace sluice::scheduler
