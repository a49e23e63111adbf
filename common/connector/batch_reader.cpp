#include "common/connector/batch_reader.h"

#include <algorithm>

namespace sluice {

const Column& FollowPath(const Column& column, std::span<const uint32_t> path) {
  const Column* nested = &column;
  for (const uint32_t field : path) nested = &nested->children[field];
  return *nested;
}

const Type& FollowPath(const Type& type, std::span<const uint32_t> path) {
  const Type* nested = &type;
  for (const uint32_t field : path) nested = &nested->fields()[field].type;
  return *nested;
}

BatchReader::BatchReader(const ScanRequest& request) : request_(request) {}

std::optional<size_t> BatchReader::Next(std::vector<BadRecord>& bad_records) {
  batch_ = {};
  std::optional<DecodedBatch> next = DecodeNext(bad_records);
  if (!next) return std::nullopt;
  batch_ = std::move(*next);
  return batch_.rows;
}

Column BatchReader::Load(size_t index, Rows rows, RowErrors& errors) {
  const ScanColumn& wanted = request_.columns[index];
  if (rows.empty()) return Column::Nulls(wanted.column.type, 0);
  if (wanted.field < batch_.errors.size()) {
    for (const RowError& error : batch_.errors[wanted.field]) {
      const auto found = std::ranges::lower_bound(rows, error.row);
      if (found == rows.end() || *found != error.row) continue;
      errors.push_back({static_cast<uint32_t>(found - rows.begin()), error.reason});
    }
  }
  const Column& column = FollowPath(batch_.fields[wanted.field], wanted.path);
  return rows.size() == batch_.rows ? column : column.Take(rows);
}

Column BatchReader::Positions(Rows rows) {
  Column column = Column::Allocate(TypeKind::kBigint, rows.size());
  auto* positions = column.data<int64_t>();
  for (size_t i = 0; i < rows.size(); ++i) {
    positions[i] = batch_.positions.empty() ? batch_.first_position + rows[i] : batch_.positions[rows[i]];
  }
  return column;
}

}  // namespace sluice
