#include "master/catalog/hiding.h"

#include <algorithm>

namespace sluice {
namespace {

constexpr std::string_view kHiddenStep = "hidden";

// Of an ActivityLabel or an ExplainedActivity.
template <typename Activity>
void HideIfInView(Activity& activity) {
  if (!IsInView(activity.dataset)) return;
  activity.dataset = "(view)";
  activity.step = kHiddenStep;
  activity.text.clear();
}

}  // namespace

void HideViews(Plan& plan, Explanation& explanation) {
  for (ActivityLabel& label : plan.activities) HideIfInView(label);
  if (!HidesViews(plan)) return;
  // Estimates come from samples of the sources.
  for (auto* activities : {&explanation.as_written, &explanation.optimized}) {
    for (ExplainedActivity& activity : *activities) {
      HideIfInView(activity);
      activity.rows = activity.cost = 0;
    }
  }
  explanation.cost = explanation.cost_as_written = 0;
  for (ExplainedTransition& transition : explanation.transitions) transition.text = kHiddenStep;
  for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
    const auto* scan = std::get_if<ScanInput>(&plan.stages[stage].input);
    if (scan != nullptr && IsHidden(plan.activities[scan->activity])) explanation.stages[stage].input = "reads a view";
    explanation.stages[stage].notes.clear();
  }
}

bool IsHidden(const ActivityLabel& activity) { return activity.step == kHiddenStep; }

bool HidesViews(const Plan& plan) { return std::ranges::any_of(plan.activities, IsHidden); }

JobStatus AsOwnerSees(JobStatus status) {
  const auto is_hidden = [](const ActivityStatus& activity) { return IsHidden(activity.label); };
  // Without its activities, a status does not tell whether the job reads a view.
  if (!status.activities.empty() && std::ranges::none_of(status.activities, is_hidden)) return status;
  for (ActivityStatus& activity : status.activities) {
    if (is_hidden(activity)) activity.counts = {};
    activity.label.statistics_key.clear();
  }
  status.rows_read = status.spilled_bytes = status.shuffled_bytes = status.read_bytes = status.pending_bytes = 0;
  status.counters.clear();
  status.notes.clear();
  status.timeline.clear();
  return status;
}

}  // namespace sluice
