// Names rows and columns by how they are made: from which data, by which operations. Column ids and the rest of the
// workflow play no part, so equal signatures in two plans mean equal rows in the same order.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/activity/workflow.h"
#include "common/plan/plan.h"

namespace sluice::cache {

// 16 bytes of BLAKE2, so that nobody can make a workflow collide with another's.
using Digest = std::string;
Digest DigestOf(std::string_view bytes);

struct Signature {
  Digest rows;  // Empty if another run could give others.
  std::map<ColumnId, Digest> columns;
};

// What stands for a source's positions among the columns of its entry.
inline const Digest kPositionColumn = "position";

struct StageSignatures {
  Digest source;                      // Of all the rows of a scan's source; otherwise empty.
  std::vector<Signature> operations;  // Of the stage's input, and then of each operation's output.
};

// The plan must not use the cache yet.
std::vector<StageSignatures> SignPlan(const Workflow& workflow, const Plan& plan);

}  // namespace sluice::cache
