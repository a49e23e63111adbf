#include "common/connector/parquet/file_reader.h"

#include <algorithm>
#include <deque>

#include "common/base/strings.h"
#include "common/connector/parquet/chunk_reader.h"

namespace sluice::parquet_io {
namespace {

// Shared out among the leaves that are read, within the bounds below.
constexpr size_t kReadAheadBytes = 2 << 20;
constexpr size_t kShortestRead = 32 << 10;
constexpr size_t kLongestRead = 1 << 20;
// Blocks of wide rows are cut to about this size.
constexpr int64_t kBlockBytes = 4 << 20;
constexpr int64_t kMaxRows = int64_t{1} << 42;

// Gives errors, which count among the values of a flat column, their rows.
void MoveErrorsToRows(const LeafRows& rows, uint8_t definition, RowErrors& errors) {
  if (errors.empty() || !rows.definitions) return;
  std::vector<uint32_t> row_of_value;
  for (uint32_t slot = 0; slot < rows.slots; ++slot) {
    if (rows.definitions.data<uint8_t>()[slot] == definition) row_of_value.push_back(slot);
  }
  for (RowError& error : errors) error.row = row_of_value[error.row];
}

class RowGroupReader : public GroupReader {
 public:
  RowGroupReader(const Footer& footer, InputFile& file, std::span<const FileColumn> columns, MemoryBudget& memory)
      : footer_(footer), memory_(memory) {
    std::vector<std::vector<const Leaf*>> leaves;
    size_t leaf_count = 1;
    for (const FileColumn& column : columns) {
      const Shape* shape = &footer.shapes()[column.field];
      for (const uint32_t child : column.path) shape = &shape->children[child];
      columns_.push_back({column.field, shape});
      leaves.push_back(LeavesOf({shape, 1}));
      leaf_count += leaves.back().size();
    }
    const size_t read_bytes = std::clamp(kReadAheadBytes / leaf_count, kShortestRead, kLongestRead);
    for (size_t i = 0; i < columns_.size(); ++i) {
      for (const Leaf* leaf : leaves[i]) columns_[i].chunks.emplace_back(*leaf, file, read_bytes, scratch_);
    }
  }

  void Start(size_t group) override {
    group_rows_ = static_cast<size_t>(footer_.groups()[group].rows);
    block_start_ = block_rows_ = 0;
    if (group_rows_ == 0) return;
    int64_t plain_bytes = 0;

    for (ColumnState& column : columns_) {
      column.next_row = 0;
      for (ChunkReader& chunk : column.chunks) {
        const ChunkPlace place = footer_.Place(group, chunk.leaf());
        chunk.Start(place);
        plain_bytes += place.plain_bytes;
      }
    }

    const int64_t row_bytes = plain_bytes / static_cast<int64_t>(group_rows_) + 1;
    most_block_rows_ = std::clamp<size_t>(kBlockBytes / row_bytes, 1, kBatchRows);
  }

  size_t Next() override {
    CountMemory();
    block_start_ += block_rows_;
    block_rows_ = std::min(most_block_rows_, group_rows_ - block_start_);
    return block_rows_;
  }

  Column Load(size_t index, RowErrors& errors) override {
    ColumnState& column = columns_[index];
    std::vector<LeafRows> leaves;
    try {
      for (ChunkReader& chunk : column.chunks) {
        chunk.Skip(block_start_ - column.next_row);
        leaves.push_back(chunk.Read(block_rows_, errors));
      }
    } catch (const NanosecondsFound&) {
      const std::string& name = footer_.schema()[column.field].name;
      throw SchemaOutgrown(Format("the timestamps of {} have nanoseconds", Quoted(name)), FormatHint(name));
    }
    column.next_row = block_start_ + block_rows_;
    const Shape& shape = *column.shape;
    if (!errors.empty() && !shape.children.empty()) Damaged(errors.front().reason);
    MoveErrorsToRows(leaves.front(), shape.definition, errors);
    Column result = Assemble(shape, leaves);
    if (result.size != block_rows_) Damaged("a column has not as many rows as its row group");
    return result;
  }

 private:
  struct ColumnState {
    uint32_t field = 0;
    const Shape* shape = nullptr;
    std::deque<ChunkReader> chunks;  // Which do not move, since their decoders refer to them.
    size_t next_row = 0;
  };

  void CountMemory() {
    size_t bytes = scratch_.capacity();
    for (const ColumnState& column : columns_) {
      for (const ChunkReader& chunk : column.chunks) bytes += chunk.memory_bytes();
    }
    memory_.Resize(static_cast<int64_t>(bytes));
  }

  const Footer& footer_;
  Reservation memory_;
  ByteWriter scratch_;
  std::deque<ColumnState> columns_;
  size_t group_rows_ = 0;
  size_t most_block_rows_ = 0;
  size_t block_start_ = 0;
  size_t block_rows_ = 0;
};

class ParquetFile : public TypedFile {
 public:
  ParquetFile(InputFile& file, std::span<const std::string> hints) : footer_(file, hints) {
    int64_t offset = 0;
    for (const auto& [rows, chunks] : footer_.groups()) {
      if (rows < 0 || rows >= kMaxRows - rows_) Damaged("a row group has an impossible number of rows");
      // Rows keep the footer's order, even where the bytes lie in another.
      if (!chunks.empty()) offset = std::clamp(chunks.front().place.offset, offset, file.size() - 1);
      groups_.push_back({offset, rows_});
      rows_ += rows;
    }
  }

  const Schema& schema() const override { return footer_.schema(); }
  std::span<const RowGroup> groups() const override { return groups_; }
  double EstimateRows(InputFile& /*file*/) const override { return static_cast<double>(rows_); }
  int64_t RowNumber(InputFile& /*file*/, int64_t position) const override { return position + 1; }

  ColumnBounds Bounds(size_t group, uint32_t field) const override {
    const Shape& shape = footer_.shapes()[field];
    ColumnBounds bounds;
    if (!shape.children.empty() || shape.type.is(TypeKind::kNull) || shape.type.is(TypeKind::kOpaque)) return bounds;
    const RowGroupEntry& entry = footer_.groups()[group];
    const std::optional<int64_t> nulls = entry.chunks[shape.leaf.index].nulls;
    bounds.has_nulls = nulls != 0;
    bounds.has_values = nulls != entry.rows;
    if (const std::optional<Extremes> extremes = footer_.ExtremesOf(group, shape.leaf)) {
      bounds.least = ReadBound(shape.leaf, extremes->least);
      bounds.greatest = ReadBound(shape.leaf, extremes->greatest);
    }
    return bounds;
  }

  std::unique_ptr<GroupReader> Open(InputFile& file, std::span<const FileColumn> columns,
                                    MemoryBudget& memory) const override {
    return std::make_unique<RowGroupReader>(footer_, file, columns, memory);
  }

 private:
  Footer footer_;
  std::vector<RowGroup> groups_;
  int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<TypedFile> OpenParquetFile(InputFile& file, std::span<const std::string> hints) {
  return std::make_unique<ParquetFile>(file, hints);
}

}  // namespace sluice::parquet_io
