#include "common/connector/parquet/file_writer.h"

#include <algorithm>
#include <array>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/parquet/chunk_writer.h"

namespace sluice::parquet_io {
namespace {

constexpr int64_t kRowGroupBytes = 64 << 20;
// One writer's row group takes at most this part of the memory limit.
constexpr int64_t kBudgetParts = 16;
// A smaller row group would free too little to be worth its footer entry.
constexpr size_t kSmallestRowGroupBytes = 256 << 10;
// Larger batches are cut, so that pages keep their size.
constexpr size_t kSliceRows = 2 * kBatchRows;

// The `compression` option.
constexpr std::string_view kCompressionChoices = "snappy|zstd|gzip|lz4|brotli|none";
constexpr std::array kCompressions{Compression::kSnappy, Compression::kZstd,   Compression::kGzip,
                                   Compression::kLz4,    Compression::kBrotli, Compression::kNone};

struct EncoderState {
  Schema schema;
  Compression compression = Compression::kSnappy;

  static auto Fields(auto& self) { return std::tie(self.schema, self.compression); }
};

class RowGroupWriter : public FragmentWriter {
 public:
  RowGroupWriter(const std::vector<Shape>& shapes, Compression compression, ByteSink& sink, MemoryBudget& memory)
      : shapes_(shapes),
        sink_(sink),
        memory_(memory),
        group_bytes_(
            std::max<size_t>(std::min(kRowGroupBytes, memory.limit_bytes() / kBudgetParts), kSmallestRowGroupBytes)),
        workspace_{MakeCodec(compression)},
        leaves_(LeavesOf(shapes)) {
    MakeChunkWriters();
  }

  void Write(const Batch& batch, RowErrors& /*errors*/) override {
    if (batch.rows <= kSliceRows) return Add(batch);
    for (size_t first = 0; first < batch.rows; first += kSliceRows) {
      Add(batch.Slice(first, std::min(kSliceRows, batch.rows - first)));
    }
  }

  std::string Finish() override {
    FinishRowGroup();
    return Encode(groups_);
  }

 private:
  void MakeChunkWriters() {
    chunks_.clear();
    chunks_.reserve(leaves_.size());
    for (const Leaf* leaf : leaves_) chunks_.emplace_back(*leaf, workspace_);
  }

  void Add(const Batch& batch) {
    if (batch.rows == 0) return;
    size_t leaf = 0;
    for (size_t i = 0; i < shapes_.size(); ++i) {
      Shred(shapes_[i], batch.columns[i], shredded_);
      for (const LeafRows& rows : shredded_) chunks_[leaf++].Add(rows);
      shredded_.clear();
    }
    rows_ += batch.rows;
    FinishIfLarge();
  }

  void FinishIfLarge() {
    size_t bytes = 0;
    size_t memory_bytes = workspace_.page.capacity();
    for (const ChunkWriter& chunk : chunks_) {
      bytes += chunk.bytes();
      memory_bytes += chunk.memory_bytes();
    }
    if (bytes < kSmallestRowGroupBytes) {
      memory_.Resize(static_cast<int64_t>(memory_bytes));
    } else if (!memory_.TryResize(static_cast<int64_t>(memory_bytes))) {
      FinishRowGroup();
      MakeChunkWriters();
      memory_.Resize(0);
    }
    if (rows_ >= kRowGroupRows || bytes >= group_bytes_) FinishRowGroup();
  }

  void FinishRowGroup() {
    if (rows_ == 0) return;
    RowGroupSummary& group = groups_.emplace_back(static_cast<int64_t>(rows_));
    for (ChunkWriter& chunk : chunks_) group.chunks.push_back(chunk.Finish(sink_));
    rows_ = 0;
  }

  const std::vector<Shape>& shapes_;
  ByteSink& sink_;
  Reservation memory_;
  size_t group_bytes_;
  PageWorkspace workspace_;
  std::vector<const Leaf*> leaves_;
  std::vector<ChunkWriter> chunks_;
  std::vector<LeafRows> shredded_;
  size_t rows_ = 0;
  std::vector<RowGroupSummary> groups_;
};

class ParquetEncoder : public FileEncoder {
 public:
  explicit ParquetEncoder(EncoderState state) : state_(std::move(state)), mapped_(MapForWriting(state_.schema)) {}

  std::string state() const override { return Encode(state_); }
  std::string Header() const override { return std::string(kMagic); }
  std::unique_ptr<FragmentWriter> Open(ByteSink& sink, MemoryBudget& memory) const override {
    return std::make_unique<RowGroupWriter>(mapped_.shapes, state_.compression, sink, memory);
  }
  std::string Footer(std::span<const PlacedFragment> fragments) const override {
    return WriteFooter(mapped_, state_.compression, fragments);
  }

 private:
  EncoderState state_;
  MappedSchema mapped_;
};

// Names the first column that Parquet cannot hold.
void RefuseUnfitColumn(const Option& write, const EncoderState& state) {
  for (const Field& field : state.schema) {
    try {
      MapForWriting({field});
    } catch (const Error& error) {
      write.Fail("Parquet cannot hold the column {} of type {}; cast it to text, or drop it ({})", Quoted(field.name),
                 field.type.ToString(), error.what());
    }
  }
}

}  // namespace

std::unique_ptr<FileEncoder> BindEncoder(const Option& write, const Schema& schema) {
  const Option* compression = write.Find("compression");
  const EncoderState state{schema,
                           kCompressions[compression != nullptr ? compression->AsChoice(kCompressionChoices) : 0]};
  if (schema.empty()) write.Fail("a Parquet file needs at least one column");
  try {
    return std::make_unique<ParquetEncoder>(state);
  } catch (const Error&) {
    RefuseUnfitColumn(write, state);
    throw;
  }
}

std::unique_ptr<FileEncoder> OpenEncoder(std::string_view state) {
  return std::make_unique<ParquetEncoder>(Decode<EncoderState>(state));
}

}  // namespace sluice::parquet_io
