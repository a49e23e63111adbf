// Joins whose keys can spare a scan some of its work.
#pragma once

#include <vector>

#include "common/plan/plan.h"

namespace sluice {

// A scanned row reaches nothing unless its `column` is among the join's build keys.
struct SiftingJoin {
  size_t operation = 0;
  ColumnRef column;
};

// Those of a scan of files. All rows meet them in turn, with no check and no branch before.
std::vector<SiftingJoin> SiftingJoins(const Stage& stage);

}  // namespace sluice
