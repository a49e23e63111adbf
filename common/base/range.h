// Ranges of work. One integer range serves CSV bytes, Parquet row groups, table pages and shuffle buckets.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <optional>
#include <tuple>

namespace sluice {

// The units from `begin` up to, and not including, `end`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  auto operator<=>(const Range&) const = default;
  static auto Fields(auto& self) { return std::tie(self.begin, self.end); }
};

// The range of one attempt. Its reader claims units before it emits their rows, and only an unclaimed tail can be
// given away, so every unit has one owner. Thread-safe.
class RangeTracker {
 public:
  explicit RangeTracker(Range range) : range_(range), claimed_(range.begin) {}

  // A view of the units of `whole` that lie in `window`, counted from the window's start: one file among many.
  // It claims from `whole`, which outlives it, and is never split itself.
  RangeTracker(RangeTracker& whole, Range window) : whole_(&whole), range_(window), claimed_(0) {}

  // Claims the units below `wanted_end` that are still this attempt's, and returns the end of all claimed so far.
  int64_t Claim(int64_t wanted_end) {
    if (whole_ != nullptr) return InWindow(whole_->Claim(range_.begin + std::min(wanted_end, range_.size())));
    const std::scoped_lock lock(mutex_);
    claimed_ = std::max(claimed_, std::min(wanted_end, range_.end));
    return claimed_;
  }

  // Gives up about `share` (0 to 1) of the unclaimed units, from the end. The attempt keeps at least one unit.
  std::optional<Range> TrySplit(double share) {
    const std::scoped_lock lock(mutex_);
    const auto given = static_cast<int64_t>(static_cast<double>(range_.end - claimed_) * share);
    const Range tail{std::max({range_.end - given, claimed_, range_.begin + 1}), range_.end};
    if (tail.empty()) return std::nullopt;
    range_.end = tail.begin;
    return tail;
  }

  Range range() const {
    if (whole_ != nullptr) {
      const Range whole = whole_->range();
      return {InWindow(whole.begin), InWindow(whole.end)};
    }
    const std::scoped_lock lock(mutex_);
    return range_;
  }

  int64_t claimed() const {
    if (whole_ != nullptr) return InWindow(whole_->claimed());
    const std::scoped_lock lock(mutex_);
    return claimed_;
  }

 private:
  int64_t InWindow(int64_t unit) const { return std::clamp(unit, range_.begin, range_.end) - range_.begin; }

  RangeTracker* whole_ = nullptr;
  mutable std::mutex mutex_;
  Range range_;
  int64_t claimed_;
};

}  // namespace sluice
