#include "common/connector/series/series.h"

#include <algorithm>
#include <numeric>

#include "common/base/codec.h"
#include "common/connector/batch_reader.h"

namespace sluice {
namespace {

constexpr auto kRowsPerUnit = static_cast<int64_t>(kBatchRows);

class SeriesReader : public BatchReader {
 public:
  SeriesReader(const ScanRequest& request, RangeTracker& range, int64_t count)
      : BatchReader(request), range_(range), count_(count), unit_(range.range().begin) {}

 private:
  std::optional<DecodedBatch> DecodeNext(std::vector<BadRecord>& /*bad_records*/) override {
    if (range_.Claim(unit_ + 1) <= unit_) return std::nullopt;
    const int64_t first = unit_++ * kRowsPerUnit;
    const auto rows = static_cast<size_t>(std::min(kRowsPerUnit, count_ - first));
    const Column numbers = Column::Allocate(TypeKind::kBigint, rows);
    std::iota(numbers.data<int64_t>(), numbers.data<int64_t>() + rows, first);
    return DecodedBatch{.rows = rows, .fields = {numbers}, .first_position = first};
  }

  RangeTracker& range_;
  const int64_t count_;
  int64_t unit_;
};

class SeriesSource : public Source {
 public:
  explicit SeriesSource(int64_t count) : count_(count) {}

  ConnectorSpec spec() const override { return {std::string(kSeriesConnector), Encode(count_)}; }
  std::string Describe() const override { return count_ == 1 ? "one row" : Format("{} numbers", count_); }
  const Schema& schema() const override { return schema_; }
  bool CanFail(size_t /*field*/) const override { return false; }
  int64_t units() const override { return (count_ - 1) / kRowsPerUnit + 1; }
  int64_t position_limit() const override { return std::max<int64_t>(count_, 1); }
  double rows() const override { return static_cast<double>(count_); }
  double bytes() const override { return rows() * sizeof(int64_t); }
  std::string Fingerprint() const override { return Describe(); }

  std::unique_ptr<Reader> Open(const ScanRequest& request, const ReadContext& context) const override {
    return std::make_unique<SeriesReader>(request, context.range, count_);
  }
  std::vector<RowOrigin> Locate(std::span<const int64_t> positions) const override {
    return std::vector<RowOrigin>(positions.size());
  }

 private:
  const Schema schema_{{"number", TypeKind::kBigint}};
  const int64_t count_;
};

}  // namespace

std::shared_ptr<const Source> MakeSeriesSource(int64_t count) { return std::make_shared<SeriesSource>(count); }

std::shared_ptr<const Source> OpenSeriesSource(std::string_view state) {
  return MakeSeriesSource(Decode<int64_t>(state));
}

}  // namespace sluice
