#include "worker/exec/exchange_sender.h"

#include <algorithm>
#include <utility>

#include "common/data/hash.h"
#include "worker/operators/sorter.h"

namespace sluice::exec {

RangeBounds FindRangeBounds(const Exchange& exchange, ExchangeIo& exchanges, Workspace& workspace) {
  Ordering ordering;
  ordering.Add(exchange.columns, exchange.keys);
  ordering.places = ConsecutivePlaces(0, exchange.keys.size());
  Sorter sorter(ordering, workspace);
  size_t rows = 0;
  exchanges.Read(exchange.sample, 0, [&](const Batch& batch) {
    workspace.Tick();
    sorter.Add(Project(batch, ordering.places));
    rows += batch.rows;
    return true;
  });

  BatchBuilder keys;
  size_t passed = 0;
  while (const std::optional<Batch> batch = sorter.Next()) {
    while (keys.rows() + 1 < exchange.buckets) {
      const size_t row = (keys.rows() + 1) * rows / exchange.buckets - passed;
      if (row >= batch->rows) break;
      keys.Append(batch->Slice(row, 1));
    }
    passed += batch->rows;
  }
  RangeBounds bounds{keys.Finish()};
  if (bounds.keys.rows > 0) OrderPrefixes(bounds.keys.columns[0], ordering.directions[0], bounds.prefixes);
  return bounds;
}

ExchangeSender::ExchangeSender(const Exchange& exchange, std::unique_ptr<ExchangeWriter> writer,
                               std::shared_ptr<const RangeBounds> bounds, const Workspace& workspace)
    : exchange_(exchange),
      writer_(std::move(writer)),
      bounds_(std::move(bounds)),
      partitioner_(exchange.buckets, workspace,
                   [this](uint32_t bucket, Batch batch) { writer_->Add(bucket, std::move(batch)); }) {
  ordering_.Add(exchange.columns, exchange.keys);
}

void ExchangeSender::Send(const Batch& batch, double progress) {
  if (exchange_.kind == Exchange::Kind::kSample) {
    HashRows(batch.columns, batch.rows, words_);
    const auto limit = static_cast<uint64_t>(std::min(exchange_.sample_share, 1.0) * 0x1p32);
    partitioner_.Add(batch.Take(RowsWhere(batch.rows, [&](uint32_t row) { return words_[row] >> 32 < limit; })), 0);
  } else if (exchange_.buckets == 1) {
    partitioner_.Add(batch, 0);
  } else if (exchange_.kind == Exchange::Kind::kKeep) {
    partitioner_.Add(batch, std::min(static_cast<uint32_t>(progress * exchange_.buckets), exchange_.buckets - 1));
  } else {
    buckets_.resize(batch.rows);
    const Batch keys = Project(batch, ordering_.places);
    exchange_.kind == Exchange::Kind::kHash ? RouteByHash(keys) : RouteByRange(keys);
    partitioner_.Add(batch, buckets_);
  }
}

void ExchangeSender::RouteByHash(const Batch& keys) {
  HashRows(keys.columns, keys.rows, words_);
  const uint32_t count = exchange_.buckets;
  for (size_t row = 0; row < keys.rows; ++row) buckets_[row] = BucketOf(words_[row], count);
}

// A row's bucket is the number of bounds that are not after it.
void ExchangeSender::RouteByRange(const Batch& keys) {
  const std::vector<uint64_t>& prefixes = bounds_->prefixes;
  if (prefixes.empty()) return buckets_.assign(keys.rows, 0);
  OrderPrefixes(keys.columns[0], ordering_.directions[0], words_);
  const Rows bounds = AllRows(prefixes.size());
  for (size_t row = 0; row < keys.rows; ++row) {
    const uint64_t prefix = words_[row];
    // A binary search without branches, for the first bound whose prefix is not lower.
    size_t first = 0;
    for (size_t left = prefixes.size(); left > 1; left -= left / 2)
      first += prefixes[first + left / 2 - 1] < prefix ? left / 2 : 0;
    first += prefixes[first] < prefix ? 1 : 0;
    if (first < prefixes.size() && prefixes[first] == prefix) {
      const auto not_after = [&](uint32_t bound) {
        return prefixes[bound] == prefix &&
               CompareRows(bounds_->keys.columns, bound, keys.columns, row, ordering_.directions) <= 0;
      };
      first =
          static_cast<size_t>(std::partition_point(bounds.begin() + first, bounds.end(), not_after) - bounds.begin());
    }
    buckets_[row] = static_cast<uint32_t>(first);
  }
}

std::vector<int64_t> ExchangeSender::Finish() {
  partitioner_.Flush();
  return writer_->Finish();
}

}  // namespace sluice::exec
