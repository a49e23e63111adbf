// The accumulators that need all of a group's values. They keep them in a Sorter, so that even one group can spill.
#include <algorithm>
#include <cmath>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "worker/operators/accumulator.h"
#include "worker/operators/sorter.h"

namespace sluice::exec {
namespace {

constexpr size_t kLongestTextBytes = (size_t{2} << 30) - 1;

class Sorted : public Accumulator {
 public:
  Sorted(const AggregateCall& call, Ordering ordering, Workspace& workspace)
      : call_(call), sorter_(std::move(ordering), workspace) {}

  void Resize(size_t groups) override { counts_.resize(groups); }

  void Add(const Batch& inputs, Rows groups) override {
    for (const uint32_t group : groups) ++counts_[group];
    Batch batch = inputs;
    batch.columns.insert(batch.columns.begin(), ColumnOf(TypeKind::kInt, groups));
    sorter_.Add(batch);
  }

  void Emit(size_t first, size_t count, std::vector<Column>& output, RowErrors& /*errors*/) override {
    ColumnBuilder results(call_.result.type);
    for (const size_t rows : std::span(counts_).subspan(first, count))
      rows == 0 ? results.AppendNull() : AppendGroup(rows, results);
    output.push_back(results.Finish());
  }

  size_t bytes() const override { return counts_.capacity() * sizeof(size_t); }

 protected:
  // Must read exactly the group's `rows` values.
  virtual void AppendGroup(size_t rows, ColumnBuilder& results) = 0;

  // Passes the next `count` values, as some rows of a column at a time.
  template <typename Visit>
  void Read(size_t count, Visit visit) {
    while (count > 0) {
      if (taken_ == values_.size) {
        values_ = sorter_.Next()->columns[1];
        taken_ = 0;
      }
      const Rows rows = AllRows(values_.size).subspan(taken_, std::min(count, values_.size - taken_));
      visit(values_, rows);
      taken_ += rows.size();
      count -= rows.size();
    }
  }
  void ReadInto(size_t count, ColumnBuilder& builder) {
    Read(count, [&](const Column& values, Rows rows) { builder.AppendRows(values, rows); });
  }
  void Skip(size_t count) {
    Read(count, [](const Column& /*values*/, Rows /*rows*/) {});
  }

  const AggregateCall& call_;

 private:
  Sorter sorter_;
  std::vector<size_t> counts_;
  Column values_;
  size_t taken_ = 0;
};

class List final : public Sorted {
  using Sorted::Sorted;

  void AppendGroup(size_t rows, ColumnBuilder& results) override {
    ReadInto(rows, results.child(0));
    results.CloseNested();
  }
};

class StringAgg final : public Sorted {
  using Sorted::Sorted;

  void AppendGroup(size_t count, ColumnBuilder& results) override {
    std::string joined;
    std::string_view separator;
    // With all separators from the start, so that a refusal comes as early as it can.
    size_t bytes = (count - 1) * call_.constants[0].text.size();
    Read(count, [&](const Column& values, Rows rows) {
      for (const uint32_t row : rows) {
        const std::string_view value = values.data<Text>()[row].view();
        bytes += value.size();
        if (bytes > kLongestTextBytes) {
          Throw(ErrorKind::kFailed, "string_agg for {} passes 2 GiB, the limit for one text",
                Quoted(call_.result.name));
        }
        joined.append(separator).append(value);
        separator = call_.constants[0].text;
      }
    });
    results.AppendText(joined);
  }
};

class DiscreteQuantile final : public Sorted {
  using Sorted::Sorted;

  void AppendGroup(size_t rows, ColumnBuilder& results) override {
    const auto count = static_cast<double>(rows);
    const auto after = std::min(static_cast<size_t>(count - count * call_.constants[0].real), rows - 1);
    Skip(rows - 1 - after);
    ReadInto(1, results);
    Skip(after);
  }
};

class ContinuousQuantile final : public Sorted {
  using Sorted::Sorted;

  void AppendGroup(size_t rows, ColumnBuilder& results) override {
    switch (results.type().storage()) {
      case Storage::kDouble:
        return Interpolate<double>(rows, results);
      case Storage::kInt128:
        return Interpolate<Int128>(rows, results);
      default:
        return Interpolate<int64_t>(rows, results);
    }
  }

  template <typename T>
  void Interpolate(size_t rows, ColumnBuilder& results) {
    const double place = static_cast<double>(rows - 1) * call_.constants[0].real;
    const auto before = static_cast<size_t>(place);
    const double share = place - static_cast<double>(before);
    Skip(before);
    const T low = ReadOne<T>();
    results.Append(share == 0 ? low : Between(low, ReadOne<T>(), share, results.type()));
    Skip(rows - before - (share == 0 ? 1 : 2));
  }

  template <typename T>
  T ReadOne() {
    T value{};
    Read(1, [&](const Column& values, Rows rows) { value = values.data<T>()[rows[0]]; });
    return value;
  }

  // As in DuckDB, timestamps are rounded, short decimals are cut downward, and wide ones toward zero.
  template <typename T>
  static T Between(T low, T high, double share, const Type& type) {
    if constexpr (std::is_same_v<T, double>) {
      return low == high ? low : low * (1 - share) + high * share;
    } else {
      const UInt128 gap = static_cast<UInt128>(high) - static_cast<UInt128>(low);
      const double distance = static_cast<double>(gap) * share;
      const double whole = !type.is(TypeKind::kDecimal)                                          ? std::round(distance)
                           : sizeof(T) == sizeof(Int128) && distance < -static_cast<double>(low) ? std::ceil(distance)
                                                                                                 : std::floor(distance);
      return static_cast<T>(static_cast<UInt128>(low) + std::min(static_cast<UInt128>(whole), gap));
    }
  }
};

}  // namespace

AccumulatorPtr MakeSorted(const AggregateCall& call, Ordering ordering, Workspace& workspace) {
  // The group's number goes in front of the inputs.
  for (size_t& place : ordering.places) ++place;
  ordering.places.insert(ordering.places.begin(), 0);
  ordering.directions.insert(ordering.directions.begin(), Direction{});
  if (call.function == "list") return std::make_unique<List>(call, std::move(ordering), workspace);
  if (call.function == "string_agg") return std::make_unique<StringAgg>(call, std::move(ordering), workspace);
  if (call.function == "quantile_disc") return std::make_unique<DiscreteQuantile>(call, std::move(ordering), workspace);
  SLUICE_CHECK(call.function == "quantile_cont");
  return std::make_unique<ContinuousQuantile>(call, std::move(ordering), workspace);
}

}  // namespace sluice::exec
