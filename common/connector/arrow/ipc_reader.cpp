#include "common/connector/arrow/ipc_reader.h"

#include <arrow/array/array_base.h>
#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "common/connector/arrow/arrow_arrays.h"
#include "common/connector/arrow/arrow_types.h"
#include "common/connector/batch_reader.h"
#include "common/net/system.h"

namespace sluice {
namespace {

namespace ipc = arrow::ipc;

constexpr std::string_view kFileMagic = "ARROW1";
constexpr std::string_view kEndOfStream{"\xFF\xFF\xFF\xFF\0\0\0\0", 8};
constexpr int kPositionBits = 42;

// Arrow may read from its own threads, and our errors must not pass through them.
class ArrowInput : public arrow::io::RandomAccessFile {
 public:
  explicit ArrowInput(InputFile& file) : file_(file) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> GetSize() override { return file_.size(); }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Read(int64_t count, void* into) override {
    if (position_ < 0 || count < 0) return arrow::Status::Invalid("it refers to bytes outside itself");
    try {
      const auto read =
          static_cast<int64_t>(file_.ReadAt(position_, static_cast<char*>(into), static_cast<size_t>(count)));
      position_ += read;
      return read;
    } catch (const Error& error) {
      failure_ = error;
      return arrow::Status::IOError(error.what());
    }
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t count) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(std::min(count, file_.size())));
    ARROW_ASSIGN_OR_RAISE(const int64_t read, Read(buffer->size(), buffer->mutable_data()));
    return arrow::SliceBuffer(buffer, 0, read);
  }

  void Check(const arrow::Status& status) const {
    if (failure_) throw Error(*failure_);
    if (status.IsOutOfMemory()) {
      Throw(ErrorKind::kFailed, "it is damaged, or has record batches that do not fit in this machine's memory");
    }
    if (!status.ok()) Throw(ErrorKind::kFailed, "it is not an Arrow IPC file, or it is damaged: {}", status.message());
  }

  template <typename T>
  T Check(arrow::Result<T> result) const {
    Check(result.status());
    return result.MoveValueUnsafe();
  }

 private:
  InputFile& file_;
  int64_t position_ = 0;
  std::optional<Error> failure_;
};

// A small compressed file can ask for any amount of memory.
arrow::MemoryPool* CappedPool() {
  static auto* const kPool = new arrow::CappedMemoryPool(arrow::default_memory_pool(), DefaultMemoryBytes());
  return kPool;
}

bool HasAt(InputFile& file, int64_t offset, std::string_view expected) {
  std::string bytes(expected.size(), '\0');
  return offset >= 0 && file.ReadAt(offset, bytes.data(), bytes.size()) == bytes.size() && bytes == expected;
}

// The record batches of a file, each of which is a group, or of a stream, which is one group as a whole.
class RecordBatches {
 public:
  // Reads only the given fields, which ascend; all if there are none.
  RecordBatches(InputFile& file, std::vector<int> fields) : input_(std::make_shared<ArrowInput>(file)) {
    ipc::IpcReadOptions options;
    options.use_threads = false;
    options.memory_pool = CappedPool();
    options.included_fields = std::move(fields);
    if (HasAt(file, 0, kFileMagic)) {
      file_ = input_->Check(ipc::RecordBatchFileReader::Open(input_, options));
      return;
    }
    // Without its end mark, a stream that was cut between two batches would look whole.
    if (!HasAt(file, file.size() - static_cast<int64_t>(kEndOfStream.size()), kEndOfStream)) {
      Throw(ErrorKind::kFailed, "it is not an Arrow IPC file, or it was cut short");
    }
    stream_ = input_->Check(ipc::RecordBatchStreamReader::Open(input_, options));
  }

  std::shared_ptr<arrow::Schema> schema() const { return file_ ? file_->schema() : stream_->schema(); }
  size_t groups() const { return file_ ? static_cast<size_t>(file_->num_record_batches()) : 1; }

  void Start(size_t group) { next_batch_ = static_cast<int>(group); }

  // Null at the end of the group.
  std::shared_ptr<arrow::RecordBatch> Next() {
    std::shared_ptr<arrow::RecordBatch> batch;
    if (stream_) batch = input_->Check(stream_->Next());
    if (file_ && next_batch_) batch = input_->Check(file_->ReadRecordBatch(*std::exchange(next_batch_, std::nullopt)));
    if (batch) input_->Check(batch->ValidateFull());
    return batch;
  }

 private:
  std::shared_ptr<ArrowInput> input_;
  std::shared_ptr<ipc::RecordBatchFileReader> file_;
  std::shared_ptr<ipc::RecordBatchStreamReader> stream_;
  std::optional<int> next_batch_;
};

// The first field alone, where only the rows count.
std::vector<int> FieldsToRead(const Schema& schema, std::span<const FileColumn> columns) {
  std::vector<int> fields;
  for (const FileColumn& column : columns) fields.push_back(static_cast<int>(column.field));
  if (fields.empty() && !schema.empty()) fields.push_back(0);
  std::ranges::sort(fields);
  fields.erase(std::unique(fields.begin(), fields.end()), fields.end());
  return fields;
}

class RecordBatchReader : public GroupReader {
 public:
  RecordBatchReader(const Schema& schema, InputFile& file, std::span<const FileColumn> columns, int64_t most_group_rows)
      : schema_(schema),
        columns_(columns.begin(), columns.end()),
        fields_(FieldsToRead(schema, columns)),
        batches_(file, fields_),
        most_group_rows_(most_group_rows) {}

  void Start(size_t group) override {
    batches_.Start(group);
    batch_.reset();
  }

  size_t Next() override {
    block_start_ += block_rows_;
    while (!batch_ || block_start_ == batch_->num_rows()) {
      block_start_ = 0;
      batch_.reset();
      batch_ = batches_.Next();
      if (!batch_) return 0;
      if (batch_->num_rows() > most_group_rows_)
        Throw(ErrorKind::kFailed, "a record batch has more than {} rows", most_group_rows_);
    }
    block_rows_ = std::min<int64_t>(kBatchRows, batch_->num_rows() - block_start_);
    return static_cast<size_t>(block_rows_);
  }

  Column Load(size_t index, RowErrors& errors) override {
    const FileColumn& column = columns_[index];
    const auto place =
        static_cast<int>(std::ranges::lower_bound(fields_, static_cast<int>(column.field)) - fields_.begin());
    const auto block = batch_->column_data(place)->Slice(block_start_, block_rows_);
    return FollowPath(FromArrowArray(block, schema_[column.field].type, errors), column.path);
  }

 private:
  const Schema& schema_;
  std::vector<FileColumn> columns_;
  std::vector<int> fields_;
  RecordBatches batches_;
  int64_t most_group_rows_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  int64_t block_start_ = 0;
  int64_t block_rows_ = 0;
};

// Arrow tells neither where a record batch lies nor its rows without reading it. So each group is given an equal share
// of the file's bytes and of the positions.
class ArrowFile : public TypedFile {
 public:
  explicit ArrowFile(InputFile& file) {
    const RecordBatches batches(file, {});
    schema_ = FromArrowSchema(*batches.schema());
    const auto count = static_cast<int64_t>(batches.groups());
    group_positions_ = int64_t{1} << (kPositionBits - std::bit_width(batches.groups()));
    for (int64_t group = 0; group < count; ++group) {
      groups_.push_back({static_cast<int64_t>(Int128{file.size()} * group / count), group * group_positions_});
    }
  }

  const Schema& schema() const override { return schema_; }
  std::span<const RowGroup> groups() const override { return groups_; }

  double EstimateRows(InputFile& file) const override {
    size_t row_bytes = 1;
    for (const Field& field : schema_) row_bytes += field.type.is_nested() ? 4 * sizeof(Text) : field.type.width();
    return static_cast<double>(file.size()) / static_cast<double>(row_bytes);
  }

  int64_t RowNumber(InputFile& file, int64_t position) const override {
    const auto group = static_cast<size_t>(position / group_positions_);
    const std::scoped_lock lock(mutex_);
    if (group >= rows_before_.size()) {
      RecordBatches batches(file, FieldsToRead(schema_, {}));
      while (group >= rows_before_.size()) {
        batches.Start(rows_before_.size() - 1);
        rows_before_.push_back(rows_before_.back() + batches.Next()->num_rows());
      }
    }
    return rows_before_[group] + position % group_positions_ + 1;
  }

  std::unique_ptr<GroupReader> Open(InputFile& file, std::span<const FileColumn> columns,
                                    MemoryBudget& /*memory*/) const override {
    return std::make_unique<RecordBatchReader>(schema_, file, columns, group_positions_);
  }

 private:
  Schema schema_;
  std::vector<RowGroup> groups_;
  int64_t group_positions_ = 0;
  mutable std::mutex mutex_;
  mutable std::vector<int64_t> rows_before_{0};  // For each group, as far as they have been counted.
};

}  // namespace

std::unique_ptr<TypedFile> OpenArrowFile(InputFile& file, std::span<const std::string> /*hints*/) {
  return std::make_unique<ArrowFile>(file);
}

}  // namespace sluice
