// Keeps the inside of views from those who may only read them: their sources, steps, row counts and bad rows.
//
// The binder names the datasets inside a view by a prefix, and puts a fence after the view. HideViews then marks the
// plan, and whatever puts a plan's failures or counts into words looks at the marks.
#pragma once

#include <string>
#include <string_view>

#include "common/plan/explanation.h"
#include "common/wire/status.h"

namespace sluice {

inline constexpr std::string_view kViewDatasetPrefix = "view:";

// Stands for any reason that may quote what a view hides.
inline constexpr std::string_view kHiddenReason =
    "the reason is not shown, since it may quote what a view hides; an admin who runs the workflow sees it";

inline bool IsInView(std::string_view dataset) { return dataset.starts_with(kViewDatasetPrefix); }

// Does nothing to a plan that reads no view.
void HideViews(Plan& plan, Explanation& explanation);

bool IsHidden(const ActivityLabel& activity);
bool HidesViews(const Plan& plan);

// What the owner of a job is told, unless an admin.
JobStatus AsOwnerSees(JobStatus status);

}  // namespace sluice
