// Routes an attempt's rows to the buckets of an exchange.
#pragma once

#include <memory>
#include <vector>

#include "common/plan/plan.h"
#include "worker/exec/exchange_io.h"
#include "worker/operators/order.h"
#include "worker/operators/partitioner.h"

namespace sluice::exec {

// The keys at which the buckets of a range exchange begin, from the second on.
struct RangeBounds {
  Batch keys;
  std::vector<uint64_t> prefixes;
};

// Every worker finds the same bounds, as they depend only on the sample's rows.
RangeBounds FindRangeBounds(const Exchange& exchange, ExchangeIo& exchanges, Workspace& workspace);

class ExchangeSender {
 public:
  // `bounds` is for a range exchange.
  ExchangeSender(const Exchange& exchange, std::unique_ptr<ExchangeWriter> writer,
                 std::shared_ptr<const RangeBounds> bounds, const Workspace& workspace);

  // `progress` is the share of its stage's input that lies before these rows: from 0, and below 1.
  void Send(const Batch& batch, double progress);
  // Returns the bytes in each bucket.
  std::vector<int64_t> Finish();
  int64_t disk_bytes() const { return writer_->disk_bytes(); }

 private:
  void RouteByHash(const Batch& keys);
  void RouteByRange(const Batch& keys);

  const Exchange& exchange_;
  std::unique_ptr<ExchangeWriter> writer_;
  std::shared_ptr<const RangeBounds> bounds_;
  Ordering ordering_;
  Partitioner partitioner_;
  std::vector<uint64_t> words_;
  std::vector<uint32_t> buckets_;
};

}  // namespace sluice::exec
