// The range ledger of one stage: which units are pending, which are accepted, and how far the seams are proven.
//
// Every unit is pending, or accepted, or taken by an attempt that will give it back or have it accepted.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "common/wire/messages.h"
#include "common/wire/status.h"

namespace sluice::scheduler {

// A range of work, and its past.
struct Portion {
  Range range;
  AttemptSpan::Origin origin = AttemptSpan::Origin::kFirst;
  int32_t strikes = 0;  // Attempts at these units that have failed or vanished.
  bool whole = false;   // It must run as one attempt, over exactly this range.
  int32_t sharers = 0;  // If positive, it was split off for this many idle threads.
};

// A finished attempt that owns its range. The journal stores it.
struct Accepted {
  AttemptId attempt = 0;
  WorkerId worker = 0;
  std::string address;
  int32_t strikes = 0;
  AttemptResult result;
  bool output_lost = false;  // Not stored: a restarted master finds that out again.

  static auto Fields(auto& self) {
    return std::tie(self.attempt, self.worker, self.address, self.strikes, self.result);
  }
};

class Ledger {
 public:
  explicit Ledger(int64_t units);

  // The lowest pending portion, or null.
  const Portion* Next() const { return pending_.empty() ? nullptr : &pending_.begin()->second; }
  // The start of Next(), or all of it if it is whole.
  Portion Take(int64_t most_units);
  // Takes a range if one pending portion holds it all.
  std::optional<Portion> TryTake(Range range);
  // Makes those of its units pending that are not accepted, and still wanted.
  void Return(const Portion& portion);

  // Whether a result over this range could be accepted.
  bool IsOpen(Range range) const;
  // Requires IsOpen(entry.result.covered).
  void Accept(Accepted entry);
  // Takes back the accepted range that begins there. The caller returns it.
  Accepted Revoke(int64_t begin);

  // Proves accepted ranges in order, as far as they go. Returns the one at which it must stop, if that has guessed its
  // first seam wrongly or, having guessed rightly, has failed.
  const Accepted* Prove();
  bool GuessedWrongly(const Accepted& entry) const;
  std::optional<int64_t> KnownSeam(int64_t unit) const;

  bool complete() const { return proven_ >= end_; }
  int64_t units() const { return end_; }
  int64_t pending_units() const { return pending_units_; }
  int64_t accepted_units() const { return accepted_units_; }
  std::map<int64_t, Accepted>& accepted() { return accepted_; }
  const std::map<int64_t, Accepted>& accepted() const { return accepted_; }

 private:
  void AddPending(Portion portion, Range range);
  void RemovePending(Range range);
  void EndAt(int64_t end);

  int64_t end_;
  int64_t proven_ = 0;
  int64_t pending_units_ = 0;
  int64_t accepted_units_ = 0;
  // All by their first unit.
  std::map<int64_t, Portion> pending_;
  std::map<int64_t, Accepted> accepted_;
  std::map<int64_t, int64_t> seams_;  // Facts about the input, so they outlast the attempts that proved them.
};

}  // namespace sluice::scheduler
