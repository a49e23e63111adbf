#include "master/statistics/sample.h"

#include <algorithm>
#include <future>
#include <numeric>

#include "common/activity/relation.h"
#include "common/data/column_builder.h"
#include "common/data/hash.h"
#include "common/expr/evaluator.h"

namespace sluice {
namespace {

// Start, middle and end, since files are often in the order of a date or a key.
constexpr double kPlaces[] = {0, 0.45, 0.9};
constexpr size_t kRowsAtEachPlace = 1024;
constexpr double kPlaceShare = 0.1;
// A source of less than both is sampled throughout. It takes a millisecond or so, and such tables decide most joins.
constexpr double kSmallBytes = 3 << 20;
constexpr double kSmallRows = 100'000;
constexpr int64_t kReaderMemoryBytes = 64 << 20;

// What a column is computed from: a map's operands, or the column behind it in a union's first input.
ColumnSet SourcesOf(const Activity& maker, ColumnId column) {
  if (maker.expression()) return maker.reads();
  for (const ColumnLink& link : maker.links()) {
    if (link.output == column) return SetOf({link.inputs[0]});
  }
  return {};
}

// Takes rows from the first block of the range; or, given the rows that the range has, some from each of its blocks.
std::vector<Batch> ReadSample(const Source& source, const ScanRequest& request, Range range,
                              std::optional<double> all_rows) {
  RangeTracker tracker(range);
  MemoryBudget memory(kReaderMemoryBytes);
  Counters counters;
  const ReadContext context{tracker, std::nullopt, memory, counters};
  const auto reader = source.Open(request, context);
  std::vector<BadRecord> bad_records;
  std::vector<Batch> sample;
  while (const size_t count = reader->Next(bad_records).value_or(0)) {
    const double share = all_rows ? static_cast<double>(count) / *all_rows : 0;
    const size_t wanted =
        all_rows ? static_cast<size_t>(share * std::size(kPlaces) * kRowsAtEachPlace) + 1 : kRowsAtEachPlace;
    std::vector<uint32_t> rows(std::min(count, wanted));
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<uint32_t>(i * count / rows.size());
    Batch& batch = sample.emplace_back(rows.size());
    RowErrors errors;
    for (size_t i = 0; i < request.columns.size(); ++i) {
      ColumnBuilder copy(request.columns[i].column.type);
      copy.AppendAll(reader->Load(i, rows, errors));
      batch.columns.push_back(copy.Finish());
    }
    if (!all_rows) break;
  }
  return sample;
}

}  // namespace

Samples::Samples(const Workflow& workflow) : workflow_(workflow) {
  for (NodeId id = static_cast<NodeId>(workflow.nodes.size()); id-- > 0;) {
    const Activity& activity = *workflow.nodes[id].activity;
    for (const ColumnId made : activity.makes()) {
      makers_[made] = id;
      if (Contains(of_interest_, made)) of_interest_ = Union(of_interest_, SourcesOf(activity, made));
    }
    if (activity.traits().is_filter() || AsJoin(activity) != nullptr) {
      of_interest_ = Union(of_interest_, Union(activity.reads(0), activity.reads(1)));
    } else if (activity.arity() == 1) {
      of_interest_ = Union(of_interest_, activity.traits().keys);
    }
  }
}

void Samples::Read(NodeId read) {
  const ReadSpec& spec = *AsRead(*workflow_.nodes[read].activity);
  const Source& source = *spec.source;
  ScanRequest request;
  std::vector<ColumnBuilder> builders;
  columns_[spec.position];
  for (uint32_t field = 0; field < spec.fields.size(); ++field) {
    columns_[spec.fields[field]];
    if (!Contains(of_interest_, spec.fields[field])) continue;
    request.columns.push_back({.field = field, .column = (*workflow_.columns)[spec.fields[field]], .keeps_type = true});
    builders.emplace_back(request.columns.back().column.type);
  }
  // A source without a fingerprint is a server, which should not be asked twice.
  if (source.Fingerprint().empty() || TryBorrow(read, request)) return;
  reads_.push_back(read);
  const bool is_small = source.bytes() < kSmallBytes && source.rows() < kSmallRows;
  std::vector<std::future<std::vector<Batch>>> samples;
  for (const double place : std::span(kPlaces, is_small ? 1 : std::size(kPlaces))) {
    // Short of the next place, so that a reader that must look far for its first row gives up early.
    const auto at = [&](double share) { return static_cast<int64_t>(share * static_cast<double>(source.units())); };
    const Range range{at(place), std::max(at(place) + 1, at(is_small ? 1 : place + kPlaceShare))};
    samples.push_back(std::async(samples.empty() ? std::launch::deferred : std::launch::async, ReadSample,
                                 std::cref(source), std::cref(request), range,
                                 is_small ? std::optional(std::max(1.0, source.rows())) : std::nullopt));
  }
  for (auto& sample : samples) {
    try {
      for (const Batch& batch : sample.get()) {
        for (size_t i = 0; i < builders.size(); ++i) builders[i].AppendAll(batch.columns[i]);
      }
    } catch (const Error&) {
      continue;
    }
  }
  for (size_t i = 0; i < builders.size(); ++i) {
    if (builders[i].size() > 0) columns_[request.columns[i].column.id] = {read, builders[i].Finish()};
  }
}

// A query may scan one file several times.
bool Samples::TryBorrow(NodeId read, const ScanRequest& request) {
  const Source& source = *AsRead(*workflow_.nodes[read].activity)->source;
  for (const NodeId earlier : reads_) {
    const ReadSpec& other = *AsRead(*workflow_.nodes[earlier].activity);
    const auto has = [&](const ScanColumn& wanted) { return columns_[other.fields[wanted.field]].has_value(); };
    if (other.source.get() != &source || !std::ranges::all_of(request.columns, has)) continue;
    for (const ScanColumn& wanted : request.columns)
      columns_[wanted.column.id] = {read, columns_[other.fields[wanted.field]]->values};
    return true;
  }
  return false;
}

const Samples::Sampled* Samples::ValuesOf(ColumnId column) {
  if (!columns_.contains(column)) {
    const NodeId maker = makers_.at(column);
    const Activity& activity = *workflow_.nodes[maker].activity;
    const ColumnSet sources = SourcesOf(activity, column);
    if (activity.arity() == 0) {
      Read(maker);
    } else if (const ExprPtr value = activity.expression()) {
      columns_[column] = Evaluate(value);
    } else if (const Sampled* linked = sources.empty() ? nullptr : ValuesOf(sources.front())) {
      columns_[column] = *linked;
    }
  }
  const std::optional<Sampled>& sampled = columns_[column];
  return sampled ? &*sampled : nullptr;
}

std::optional<Samples::Sampled> Samples::Evaluate(const ExprPtr& expr) {
  std::optional<NodeId> read;
  Layout layout;
  Batch batch;
  for (const ColumnId column : ColumnsOf(*expr)) {
    const Sampled* sampled = ValuesOf(column);
    if (sampled == nullptr || read.value_or(sampled->read) != sampled->read) return std::nullopt;
    read = sampled->read;
    layout.push_back((*workflow_.columns)[column]);
    batch.rows = sampled->values.size;
    batch.columns.push_back(sampled->values);
  }
  if (!read || !TraitsOf(*expr).deterministic) return std::nullopt;
  RowErrors errors;
  return Sampled{*read, Evaluator(expr, layout).Evaluate(batch, errors)};
}

std::optional<double> Samples::Selectivity(const ExprPtr& condition) {
  const std::optional<Sampled> result = Evaluate(condition);
  if (!result) return std::nullopt;
  const Column& truths = result->values;
  double kept = 0;
  for (size_t row = 0; row < truths.size; ++row) kept += !truths.IsNull(row) && truths.data<uint8_t>()[row] != 0;
  // A file that cannot be cut shows only its first rows, and in a sorted one those all go the same way.
  const bool is_uniform = kept == 0 || kept == static_cast<double>(truths.size);
  const double source_rows = AsRead(*workflow_.nodes[result->read].activity)->source->rows();
  if (is_uniform && truths.size <= kRowsAtEachPlace && source_rows > 4 * kRowsAtEachPlace) return std::nullopt;
  // Seeing none, or nothing else, does not make it certain.
  return (kept + 0.5) / (static_cast<double>(truths.size) + 1);
}

double Samples::Distinct(ColumnId column) {
  const auto [known, is_new] = distinct_.try_emplace(column);
  if (is_new) known->second = CountDistinct(column);
  return known->second;
}

double Samples::CountDistinct(ColumnId column) {
  const Sampled* sampled = ValuesOf(column);
  if (sampled == nullptr) return 0;
  const size_t rows = sampled->values.size;
  std::vector<uint64_t> hashes;
  HashRows(std::span(&sampled->values, 1), rows, hashes);
  // Equal neighbours are one draw: the lines of one order say nothing about how many orders there are.
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  const double draws = AsRead(*workflow_.nodes[sampled->read].activity)->source->rows() *
                       static_cast<double>(hashes.size()) / static_cast<double>(rows);
  std::ranges::sort(hashes);
  double seen = 0;
  double once = 0;
  double twice = 0;
  for (auto run = hashes.begin(); run != hashes.end(); ++seen) {
    const auto end = std::upper_bound(run, hashes.end(), *run);
    once += end - run == 1;
    twice += end - run == 2;
    run = end;
  }
  if (once == static_cast<double>(hashes.size())) return std::max(seen, draws);
  // Chao's estimator of the values that were not seen.
  return std::max(seen, std::min(draws, seen + once * (once - 1) / (2 * (twice + 1))));
}

}  // namespace sluice
