// The operators at a stage's edges, which read from its source or hand rows to a target or an exchange.
#pragma once

#include <functional>
#include <memory>

#include "common/connector/target.h"
#include "worker/cache/part_file.h"
#include "worker/operators/operator.h"

namespace sluice::exec {

// Its input has the column kBlockRowId, and is part of the reader's current block.
std::unique_ptr<Operator> MakeLoad(const LoadOp& op, const ScanRequest& request, const std::unique_ptr<Reader>& reader,
                                   const OperatorContext& context);

// Adds the rows that the writer takes to `rows_written`.
std::unique_ptr<Operator> MakeWrite(Writer& writer, int64_t& rows_written, const OperatorContext& context);

// Passes batches of the output's columns to `send`.
std::unique_ptr<Operator> MakeSend(std::function<void(const Batch&)> send, const OperatorContext& context);

std::unique_ptr<Operator> MakeKeep(PartWriter& writer, const OperatorContext& context);

}  // namespace sluice::exec
