#include "common/connector/record/record_decoder.h"

#include <algorithm>
#include <utility>

namespace sluice::record {

void SampleSize::Add(const InputFile& file, int64_t records, int64_t bytes, bool ended) {
  constexpr double kUsualCompression = 8;
  const double file_bytes = static_cast<double>(file.size()) * (file.seekable() ? 1 : kUsualCompression);
  const double scale = ended || bytes == 0 ? 1 : std::max(file_bytes / static_cast<double>(bytes), 1.0);
  rows_ += static_cast<double>(records) * scale;
  // Opening a file costs as much as reading some of it.
  bytes_ += std::max<int64_t>(bytes, 2 << 10);
  ++files_;
}

double SampleSize::EstimateRows(size_t file_count) const {
  return rows_ * static_cast<double>(file_count) / static_cast<double>(files_);
}

RecordDecoder::RecordDecoder(Shape record, InferenceRules rules, double rows)
    : shape_(std::move(record)), rules_(std::move(rules)), schema_(Resolve(shape_, rules_)), rows_(rows) {}

bool RecordDecoder::CanFail(size_t field) const {
  const Shape& shape = shape_.fields[field];
  // In JSON a column of strings may meet a number.
  if (shape.type().is(TypeKind::kText)) return rules_.only_dates && !shape.declared;
  return !(shape.type().is(TypeKind::kJson) && rules_.only_dates);
}

bool RecordDecoder::SeemsEmpty(size_t field) const {
  return !shape_.fields[field].declared && shape_.fields[field].kinds == 0;
}

}  // namespace sluice::record
