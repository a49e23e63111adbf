// What the decoders of formats with nested records have in common.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/connector/file/format.h"
#include "common/connector/record/shape.h"

namespace sluice::record {

// The part of a source that was read when it was bound.
class SampleSize {
 public:
  // `bytes` of the file, after decoding, held that many records.
  void Add(const InputFile& file, int64_t records, int64_t bytes, bool ended);

  int64_t bytes() const { return bytes_; }
  double EstimateRows(size_t file_count) const;

 private:
  int64_t bytes_ = 0;
  size_t files_ = 0;
  double rows_ = 0;
};

class RecordDecoder : public FileDecoder {
 public:
  // The shape is that of the columns, with their declared types.
  RecordDecoder(Shape record, InferenceRules rules, double rows);

  const Schema& schema() const final { return schema_; }
  bool CanFail(size_t field) const final;
  bool SeemsEmpty(size_t field) const final;
  std::vector<std::string> Guesses() const override { return DescribeGuesses(shape_); }
  double rows() const final { return rows_; }

  // Resolved.
  const Shape& shape() const { return shape_; }
  const InferenceRules& rules() const { return rules_; }

 private:
  Shape shape_;
  InferenceRules rules_;
  Schema schema_;
  double rows_;
};

}  // namespace sluice::record
