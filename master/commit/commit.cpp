#include "master/commit/commit.h"

#include <future>

#include "common/connector/registry/registry.h"
#include "common/log/log.h"
#include "common/plan/staging.h"
#include "master/catalog/hiding.h"
#include "master/commit/rejects.h"

namespace sluice {
namespace {

// Targets mostly wait for their disk or server, so several are assembled at once.
constexpr size_t kConcurrentTargets = 4;

size_t TargetCount(const Plan& plan) { return plan.targets.size() + (plan.rejects ? 1 : 0); }

std::shared_ptr<const Target> TargetAt(const Plan& plan, size_t index) {
  return OpenTarget(index < plan.targets.size() ? plan.targets[index].spec : plan.rejects.value().target);
}

std::string AssembleTarget(const Plan& plan, std::string_view run, size_t index,
                           std::span<const AttemptResult> results) {
  const auto target = TargetAt(plan, index);
  const StagingId staging = StagingIdOf(run, index);
  std::vector<std::string> receipts;
  if (index == plan.targets.size()) {
    receipts.push_back(WriteRejects(plan, *target, staging, results));
    return target->Assemble(staging, receipts);
  }
  std::vector<size_t> owners;
  for (size_t i = 0; i < results.size(); ++i) {
    for (const TargetReceipt& receipt : results[i].receipts) {
      if (receipt.target != index) continue;
      receipts.push_back(receipt.receipt);
      owners.push_back(i);
    }
  }
  try {
    return target->Assemble(staging, receipts);
  } catch (const StagedOutputLost& lost) {
    std::vector<size_t> lost_results;
    for (const size_t receipt : lost.receipts()) lost_results.push_back(owners.at(receipt));
    throw StagedOutputLost(lost.what(), std::move(lost_results));
  }
}

}  // namespace

void PrepareTargets(const Plan& plan, std::string_view run) {
  for (size_t i = 0; i < TargetCount(plan); ++i) TargetAt(plan, i)->Prepare(StagingIdOf(run, i));
}

Assembled AssembleTargets(const Plan& plan, std::string_view run, std::span<const AttemptResult> results) {
  if (plan.rejects) CheckRejectLimit(plan, results);
  // A snapshot's lock would keep its table from being written.
  for (const auto& release : plan.releases) release();
  std::vector<size_t> apart;
  std::vector<size_t> in_transactions;
  for (size_t i = 0; i < TargetCount(plan); ++i) {
    (std::dynamic_pointer_cast<const TransactionalTarget>(TargetAt(plan, i)) ? in_transactions : apart).push_back(i);
  }
  Assembled assembled(TargetCount(plan));
  const auto assemble = [&](size_t i) { assembled[i] = AssembleTarget(plan, run, i, results); };
  for (size_t next = 0; next < apart.size();) {
    std::vector<std::future<void>> running;
    for (; next < apart.size() && running.size() < kConcurrentTargets; ++next) {
      running.push_back(
          std::async(running.empty() ? std::launch::deferred : std::launch::async, assemble, apart[next]));
    }
    for (auto& target : running) target.get();
  }
  // Tables come last, since they hold locks from here on, and in order, since one may refer to another.
  try {
    for (const size_t i : in_transactions) assemble(i);
  } catch (const Error&) {
    for (const size_t i : in_transactions) {
      dynamic_cast<const TransactionalTarget&>(*TargetAt(plan, i)).Rollback(StagingIdOf(run, i));
    }
    throw;
  }
  return assembled;
}

void PublishTargets(const Plan& plan, std::string_view run, const Assembled& assembled) {
  // The rejects go first, so that whoever sees a target can also see what it lacks.
  for (size_t turn = 0; turn < TargetCount(plan); ++turn) {
    const size_t i = (plan.targets.size() + turn) % TargetCount(plan);
    TargetAt(plan, i)->Publish(StagingIdOf(run, i), assembled.at(i));
  }
}

void CleanTargets(const Plan& plan, std::string_view run) {
  // Backwards, so that a folder made for an earlier target is empty by its turn.
  for (size_t i = TargetCount(plan); i-- > 0;) {
    try {
      TargetAt(plan, i)->Clean(StagingIdOf(run, i));
    } catch (const std::exception& error) {
      LogWarning("cannot remove the staging of run {}: {}", run, error.what());
    }
  }
}

std::string DescribeFailure(const Plan& plan, const AttemptFailure& failure) {
  const bool hides = HidesViews(plan);
  if (failure.kind != AttemptFailure::Kind::kBadRow) {
    return hides ? Format("a task failed; {}", kHiddenReason) : failure.message;
  }
  std::string text = hides || failure.message == failure.bad_row.reason ? "" : failure.message + "\n";
  text += DescribeBadRow(plan, failure.bad_row);
  if (!plan.rejects)
    text +=
        "\nTo set bad rows aside and go on, give `sluice run` or `sluice copy` --rejects FILE, or a YAML workflow:\n"
        "  rejects: {write: rejects.jsonl}";
  return text;
}

}  // namespace sluice
