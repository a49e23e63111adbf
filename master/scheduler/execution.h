// One run of a plan: which stages can run, what they have finished, and what must be made again when it is lost.
// It knows nothing of running attempts, or of time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "master/scheduler/events.h"
#include "master/scheduler/journal.h"
#include "master/scheduler/ledger.h"
#include "master/scheduler/spread.h"
#include "master/scheduler/tuning.h"

namespace sluice::scheduler {

// Why a run cannot go on.
struct Setback {
  enum class Kind : uint8_t {
    kFailure,
    kSchemaOutgrown,
    kBroadcastOutgrown,
    kCacheLost,
    kInconsistent,  // Rows are lost that others have read, and that would come out differently a second time.
  };

  Kind kind = Kind::kFailure;
  StageId stage = 0;
  AttemptFailure failure;
};

// Adds a line for the user, unless it is there already or there are very many.
void AddNote(JobStatus& status, std::string note);

class Execution {
 public:
  // Notes go to `status`, and records to `journal` unless that is null. The references outlive this.
  Execution(std::shared_ptr<const Plan> plan, SavedWork saved, const Tuning& tuning, JobStatus& status,
            Effects* journal);

  const Plan& plan() const { return *plan_; }
  const Ledger& ledger(StageId stage) const { return stages_[stage].ledger; }
  // Whether all that it reads is there, and it is not complete.
  bool IsRunnable(StageId stage) const { return stages_[stage].runnable; }
  bool WasComplete(StageId stage) const { return stages_[stage].was_complete; }
  bool IsSpread(StageId stage) const { return !stages_[stage].spread.slices.empty(); }
  double bytes(StageId stage) const { return stages_[stage].bytes; }
  bool complete() const;
  const std::optional<Setback>& setback() const { return setback_; }
  std::vector<ExchangeId> DroppedExchanges() const;

  Portion Take(StageId stage, int64_t most_units);
  std::optional<Portion> TryTake(StageId stage, Range range) { return stages_[stage].ledger.TryTake(range); }
  void Return(StageId stage, const Portion& portion) { stages_[stage].ledger.Return(portion); }
  // Returns a portion whose attempt came to nothing, or gives up if that has happened too often.
  void Strike(StageId stage, Portion portion, const std::string& cause);
  // What a worker needs in order to run a range of the ledger. Its `range` is in the stage's own units.
  Assignment Assign(StageId stage, Range range) const;
  // Whether an attempt over this range can still be of use.
  bool Wants(StageId stage, Range range) const;

  // Requires ledger(stage).IsOpen(entry.result.covered).
  void Accept(StageId stage, Accepted entry);
  // Returns how many outputs must be made again now.
  int64_t LoseWorker(WorkerId worker);
  // A reader could not have this attempt's output. Returns its worker, unless the loss was known.
  std::optional<WorkerId> LoseOutput(AttemptId attempt, const std::string& cause);
  // Indexes are into Results().
  void LoseStagedOutputs(std::span<const size_t> indexes, const std::string& cause);

  // Whether, since the last call, a stage has ended or lost work, so that attempts may be unwanted and exchanges done.
  bool TakeChanged() { return std::exchange(changed_, false); }
  // Attempts, with their workers, whose outputs have been turned down since the last call.
  std::vector<std::pair<WorkerId, AttemptId>> TakeDiscarded() { return std::exchange(discarded_, {}); }

  // By stage, and then by range.
  std::vector<AttemptResult> Results() const;
  // "input range 0 to 100 (of 800) of dataset 'sales'"
  std::string Describe(StageId stage, Range range) const;

 private:
  struct StageState {
    explicit StageState(int64_t units) : ledger(units) {}

    Ledger ledger;
    Spread spread;
    std::vector<ExchangeId> reads;
    std::vector<ExchangeId> writes;
    std::vector<InputPart> inputs;
    double bytes = 0;
    bool begun = false;
    bool runnable = false;
    bool was_complete = false;  // So its outputs may have been read.
    bool keeps_ranges = false;  // Its readers depend on where it was cut.
    bool has_lost_output = false;
  };

  struct ExchangeState {
    std::vector<StageId> producers;
    int64_t bytes = 0;
    bool dropped = false;
  };

  void Restore(SavedWork saved);
  void Prove(StageId stage);
  void CountBytes(const AttemptResult& result, int sign);
  // Takes back an accepted range, and returns it to be run again.
  Portion Revoke(StageId stage, int64_t begin);

  // Follows the lineage back from the incomplete stages. Returns how many outputs must be made again.
  int64_t Reconcile();
  int64_t RemakeLostOutputs(StageId stage, const std::vector<bool>& needed);
  bool IsProduced(ExchangeId exchange) const;
  void GatherInputs(StageId stage);
  void SpreadHotBuckets(StageId stage, const std::vector<int64_t>& bucket_bytes);
  void ApplySpread(StageId stage, Spread spread);

  void Journal(Record record);
  void SetBack(Setback setback);

  std::shared_ptr<const Plan> plan_;
  const Tuning& tuning_;
  JobStatus& status_;
  Effects* journal_;
  std::vector<StageState> stages_;
  std::vector<ExchangeState> exchanges_;
  std::optional<Setback> setback_;
  bool changed_ = false;
  std::vector<std::pair<WorkerId, AttemptId>> discarded_;
};

}  // namespace sluice::scheduler
