// Puts a plan into words.
#pragma once

#include "common/plan/explanation.h"
#include "common/plan/plan.h"
#include "master/optimizer/optimizer.h"

namespace sluice {

// `plan` is that of `optimized.best`.
Explanation Explain(const Optimized& optimized, const Plan& plan);

}  // namespace sluice
