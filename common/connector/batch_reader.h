// A Reader for sources that decode whole batches, and cannot convert one column of a few rows on its own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/connector/source.h"

namespace sluice {

// The field nested in a struct column, or in a struct type, at a ScanColumn::path. An empty path gives the argument.
const Column& FollowPath(const Column& column, std::span<const uint32_t> path);
const Type& FollowPath(const Type& type, std::span<const uint32_t> path);

struct DecodedBatch {
  size_t rows = 0;
  // By their index in the source's schema. Only those that the request names need to be filled.
  std::vector<Column> fields;
  // Likewise; it may be shorter or empty. An error counts only if its row and field are loaded.
  std::vector<RowErrors> errors;
  // One for each row, ascending. If there are none, the rows count up from `first_position`.
  std::vector<int64_t> positions;
  int64_t first_position = 0;
};

class BatchReader : public Reader {
 public:
  // The request outlives the reader.
  explicit BatchReader(const ScanRequest& request);

  std::optional<size_t> Next(std::vector<BadRecord>& bad_records) final;
  Column Load(size_t index, Rows rows, RowErrors& errors) final;
  Column Positions(Rows rows) final;

 protected:
  // Claims and decodes the next batch (perhaps of no rows), or returns nothing at the end of the range.
  virtual std::optional<DecodedBatch> DecodeNext(std::vector<BadRecord>& bad_records) = 0;

  const ScanRequest& request() const { return request_; }

 private:
  const ScanRequest& request_;
  DecodedBatch batch_;
};

}  // namespace sluice
