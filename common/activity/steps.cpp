// The table of steps.

#include "common/activity/step.h"

namespace sluice {
namespace {

void BindTogether(StepContext& context, Relation& relation, const Option& option) {
  Draft& draft = context.draft();
  const uint32_t outer = draft.unit;
  if (outer == 0) draft.unit = ++draft.units;
  context.Attempt(option.location, [&] { context.Apply(option, relation); });
  draft.unit = outer;
}

constexpr Step kTogetherStep{
    .name = "together", .help = "Steps that the optimiser keeps adjacent and in order.", .bind = BindTogether};

}  // namespace

extern const Step kFilterStep, kDeriveStep, kSelectStep, kDropStep, kRenameStep, kCastStep, kSplitStep, kUnnestStep,
    kNotNullStep, kCheckStep, kUniqueStep, kForeignKeyStep, kLookupStep, kSurrogateKeyStep, kJoinStep, kUnionStep,
    kDifferenceStep, kIntersectStep, kAggregateStep, kDistinctStep, kDedupeStep, kSortStep, kLimitStep;

std::span<const Step* const> Steps() {
  static constexpr const Step* kSteps[] = {
      &kFilterStep,    &kDeriveStep,       &kSelectStep,  &kDropStep,  &kRenameStep,     &kCastStep,
      &kSplitStep,     &kUnnestStep,       &kNotNullStep, &kCheckStep, &kUniqueStep,     &kForeignKeyStep,
      &kLookupStep,    &kSurrogateKeyStep, &kJoinStep,    &kUnionStep, &kDifferenceStep, &kIntersectStep,
      &kAggregateStep, &kDistinctStep,     &kDedupeStep,  &kSortStep,  &kLimitStep,      &kTogetherStep};
  return kSteps;
}

}  // namespace sluice
