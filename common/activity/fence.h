// A point in a workflow that the optimiser moves nothing across.
#pragma once

#include "common/activity/relation.h"

namespace sluice {

// Gives the relation's columns new ids, and drops all others. Later work then meets exactly the relation's rows, and
// knows its columns only under the names that they have here.
void AddFence(Draft& draft, Relation& relation);

}  // namespace sluice
