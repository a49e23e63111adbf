// Reads a file's records a block at a time, and indexes their fields, so that a column can be picked out.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/connector/csv/layout.h"
#include "common/connector/csv/window.h"
#include "common/connector/source.h"
#include "common/text/cell_parser.h"

namespace sluice::csv {

// For one thread. The arguments outlive it.
class Block {
 public:
  Block(Window& window, const Layout& layout, const ReadOptions& options);

  // A good size for the next block: one that stays in the L2 cache with its index and columns.
  size_t wanted_bytes() const { return wanted_bytes_; }

  // Reads records that start from `offset`, which is a record's start, and before `limit`: at least one, unless the
  // file ends there. Returns where the next starts.
  int64_t Read(int64_t offset, int64_t limit, std::vector<BadRecord>& bad_records);

  size_t rows() const { return rows_.size(); }
  int64_t empty_rows() const { return empty_rows_; }
  int64_t total_rows() const { return total_rows_; }
  int64_t repeated_headers() const { return repeated_headers_; }
  void WritePositions(Rows rows, int64_t* positions) const;

  // The values of a column in some rows, ascending; in all if `rows` is null. They are valid until the next call.
  // With `empty_is_null`, `""` is NULL too.
  Cells Pick(size_t column, const Rows* rows, bool empty_is_null);
  // What the last cells point into.
  std::vector<Buffer> Owners() const;

 private:
  // A row is known by the index in ends_ of the end before its first field.
  using RowIndex = uint32_t;

  void Index(std::vector<BadRecord>& bad_records);
  size_t IndexQuickly(std::vector<BadRecord>& bad_records);
  bool IndexOneRecord(std::vector<BadRecord>& bad_records);
  bool TakeRegularRows(size_t count, size_t line_ends);
  void TakeRecord(size_t fields, std::vector<BadRecord>& bad_records);
  bool IsEmptyRow(RowIndex row, size_t fields) const;
  bool RepeatsHeader(RowIndex row) const;
  void RejectInvalidUtf8(std::vector<BadRecord>& bad_records);
  bool LooksLikeTotal(RowIndex row);
  bool IsLastInFile(RowIndex row) const;
  void DropTotal(std::vector<BadRecord>& bad_records);
  std::string_view Raw(RowIndex row, size_t column) const;

  void PickRegular(size_t column, std::span<const RowIndex> rows, bool empty_is_null);
  void PickIrregular(size_t column, std::span<const RowIndex> rows, bool empty_is_null);
  void UndoubleQuotes(size_t count);
  void ApplyNulls(size_t column, std::span<const RowIndex> rows);

  uint32_t* ends() const { return ends_.data<uint32_t>(); }
  size_t next_start() const { return static_cast<uint32_t>(ends()[last_end_] + 1); }

  Window& window_;
  const Layout& layout_;
  const ReadOptions& options_;
  size_t width_;
  size_t max_bytes_;
  size_t wanted_bytes_;

  Chunk chunk_;
  int64_t offset_ = 0;
  size_t limit_ = 0;  // In the chunk.
  Buffer ends_;
  RowIndex last_end_ = 0;  // Of the last record so far.
  std::vector<RowIndex> rows_;
  int64_t empty_rows_ = 0;
  int64_t total_rows_ = 0;
  int64_t repeated_headers_ = 0;
  bool has_quotes_ = false;
  bool has_doubled_quotes_ = false;
  bool has_carriage_returns_ = false;
  bool has_non_ascii_ = false;
  bool is_irregular_ = false;  // A field needs DecodeField.

  Record record_;
  std::vector<RowIndex> picked_rows_;
  std::vector<std::string_view> cells_;
  Arena unescaped_;
  std::string scratch_;
};

}  // namespace sluice::csv
