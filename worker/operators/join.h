// The hash join: its build side, which threads may share, and the operator that probes it.
#pragma once

#include <functional>
#include <memory>

#include "worker/operators/operator.h"

namespace sluice::exec {

// A table in memory or, if that does not fit, the build rows on disk. Immutable.
struct BuildSide;

struct BuildRequest {
  const Layout& columns;
  // Passes the rows' batches until the callback returns false. May be called twice.
  std::function<void(const std::function<bool(const Batch&)>&)> read;
  bool shared = false;  // By all the threads, so that it may take all their shares of memory.
  // A join that spills holds back its probe rows. Where that is not allowed, the table is kept whatever its size.
  bool may_spill = true;
};

// `context` is that of the join; the result does not refer to it.
std::shared_ptr<const BuildSide> BuildJoin(const JoinOp& op, const BuildRequest& request,
                                           const OperatorContext& context);

// The lowest and highest key of a table in memory, if that is one integer.
std::optional<std::pair<int64_t, int64_t>> KeySpanOf(const BuildSide& build);

std::unique_ptr<Operator> MakeJoin(const JoinOp& op, std::shared_ptr<const BuildSide> build,
                                   const OperatorContext& context);

}  // namespace sluice::exec
