// What the executor works out about each stage before any attempt runs.
#pragma once

#include <vector>

#include "common/plan/plan.h"

namespace sluice::exec {

struct OperationShape {
  // As planned; and before a LoadOp, also each row's number in its block, as the column kBlockRowId.
  Layout output;
  bool feeds_load = false;
  // An activity may be many operations, even in several stages. Its first counts its rows in, and its last those out.
  bool counts_in = false;
  bool counts_out = false;
};

struct StageShape {
  OperationShape input;
  std::vector<OperationShape> operations;

  const OperationShape& at(int32_t operation) const { return operation < 0 ? input : operations[operation]; }
  OperationShape& at(int32_t operation) { return operation < 0 ? input : operations[operation]; }
};

std::vector<StageShape> ShapesOf(const Plan& plan);

}  // namespace sluice::exec
