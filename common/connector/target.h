// What every target provides. Workers stage, and the master publishes:
//
//   master: Prepare -> workers: Write..., Finish -> master: Assemble -> (the commit is journalled) -> Publish -> Clean
//
// Nothing is visible before Publish. The master may crash anywhere and repeat a step, so each one is idempotent.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/base/memory_budget.h"
#include "common/connector/source.h"
#include "common/data/column.h"

namespace sluice {

// Names one target's staging, uniquely among all jobs: lower-case letters, digits and '_', at most 40 bytes.
using StagingId = std::string;

struct WriteContext {
  StagingId staging;
  uint64_t attempt = 0;  // Never repeated within a staging.
  // Where the attempt's rows stand in the target: after those of earlier stages, and of earlier ranges of this stage.
  uint32_t stage = 0;
  const RangeTracker& range;
  MemoryBudget& memory;
};

// Stages one attempt's rows privately. For one thread. Destroyed before Finish, it leaves nothing that counts.
class Writer {
 public:
  virtual ~Writer() = default;

  // A row that the target cannot hold is left out and becomes an error.
  virtual void Write(const Batch& batch, RowErrors& errors) = 0;

  // Returns the receipt: the connector's own bytes, saying what was staged.
  virtual std::string Finish() = 0;
};

// Thrown by Assemble when what a receipt names is gone or damaged, as after a power loss. Those ranges run again.
class StagedOutputLost : public Error {
 public:
  StagedOutputLost(const std::string& message, std::vector<size_t> receipts)
      : Error(ErrorKind::kTransient, message), receipts_(std::move(receipts)) {}
  const std::vector<size_t>& receipts() const { return receipts_; }

 private:
  std::vector<size_t> receipts_;
};

// Immutable and thread-safe. The master binds it, and workers open it again from its spec.
class Target {
 public:
  virtual ~Target() = default;

  virtual ConnectorSpec spec() const = 0;
  // The canonical path or table, for messages and to tell that two jobs write one target. Holds no password.
  virtual std::string Describe() const = 0;
  // Whether it keeps the order of its rows, as a file does and a table does not.
  virtual bool keeps_order() const = 0;

  virtual void Prepare(const StagingId& staging) const = 0;

  // A folder that Prepare makes and Clean removes, which all workers see. Empty if the target has none.
  virtual std::string ScratchFolder(const StagingId& /*staging*/) const { return {}; }

  // The context's references outlive the writer.
  virtual std::unique_ptr<Writer> Open(const WriteContext& context) const = 0;

  // Builds the whole output, durable but not visible, from the winning attempts' receipts in row order (perhaps none).
  // Everything that can refuse the data does so here. Returns what Publish needs.
  virtual std::string Assemble(const StagingId& staging, std::span<const std::string> receipts) const = 0;

  // Makes it visible, atomically and durably.
  virtual void Publish(const StagingId& staging, const std::string& assembled) const = 0;

  // Removes the staging, after Publish or in its place.
  virtual void Clean(const StagingId& staging) const = 0;
};

}  // namespace sluice
