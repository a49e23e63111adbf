// Changes a plan so that it reads the entries chosen, and fills the new ones. All that follows a hit stays as it was,
// so the targets get the same rows in the same order.
#pragma once

#include "master/cache/choice.h"

namespace sluice::cache {

// KeepOp::fill is the index in the choice's fills.
void Rewrite(const Survey& survey, const Choice& choice, Plan& plan);

}  // namespace sluice::cache
