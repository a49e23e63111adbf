#include "common/connector/arrow/ipc_writer.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <array>

#include "common/base/codec.h"
#include "common/connector/arrow/arrow_arrays.h"
#include "common/connector/arrow/arrow_types.h"
#include "common/data/column_builder.h"

namespace sluice {
namespace {

namespace ipc = arrow::ipc;

constexpr std::string_view kCompressionChoices = "none|lz4|zstd";
constexpr std::array kCompressions{arrow::Compression::UNCOMPRESSED, arrow::Compression::LZ4_FRAME,
                                   arrow::Compression::ZSTD};

// Smaller batches are gathered, since each record batch costs its readers a few hundred bytes and some time.
constexpr size_t kSmallestRecordBatchRows = kBatchRows / 2;
constexpr size_t kLargestGatheredBytes = 1 << 20;

// Counts the bytes that Arrow writes, and passes them to a sink if it has one.
class ArrowOutput : public arrow::io::OutputStream {
 public:
  void SendTo(ByteSink* sink) { sink_ = sink; }

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Write(const void* bytes, int64_t count) override {
    if (sink_ != nullptr) sink_->Write({static_cast<const char*>(bytes), static_cast<size_t>(count)});
    position_ += count;
    return arrow::Status::OK();
  }

 private:
  ByteSink* sink_ = nullptr;
  int64_t position_ = 0;
};

struct StringSink : ByteSink {
  void Write(std::string_view more) override { bytes += more; }

  std::string bytes;
};

// The sizes of one record batch, which are all that the footer needs.
struct MessageSizes {
  int64_t metadata = 0;
  int64_t body = 0;

  static auto Fields(auto& self) { return std::tie(self.metadata, self.body); }
};

struct EncoderState {
  Schema schema;
  uint8_t compression = 0;  // An index into kCompressions.

  static auto Fields(auto& self) { return std::tie(self.schema, self.compression); }
};

class RecordBatchWriter : public FragmentWriter {
 public:
  RecordBatchWriter(const EncoderState& state, std::shared_ptr<arrow::Schema> schema, ByteSink& sink,
                    MemoryBudget& memory)
      : schema_(std::move(schema)), memory_(memory) {
    output_.SendTo(&sink);
    options_.use_threads = false;
    options_.codec = Require(arrow::util::Codec::Create(kCompressions.at(state.compression)));
    for (const Field& field : state.schema) gathered_.emplace_back(field.type);
  }

  void Write(const Batch& batch, RowErrors& /*errors*/) override {
    if (gathered_rows_ == 0 && batch.rows >= kSmallestRecordBatchRows) return WriteRecordBatch(batch);
    size_t bytes = 0;
    for (size_t i = 0; i < gathered_.size(); ++i) {
      gathered_[i].AppendAll(batch.columns[i]);
      bytes += gathered_[i].bytes();
    }
    gathered_rows_ += batch.rows;
    const bool fits = bytes < kLargestGatheredBytes && memory_.TryResize(static_cast<int64_t>(bytes));
    if (!fits || gathered_rows_ >= kBatchRows) WriteGathered();
  }

  std::string Finish() override {
    WriteGathered();
    return Encode(sizes_);
  }

 private:
  void WriteGathered() {
    Batch batch{.rows = std::exchange(gathered_rows_, 0)};
    for (ColumnBuilder& builder : gathered_) batch.columns.push_back(builder.Finish());
    if (batch.rows > 0) WriteRecordBatch(batch);
    memory_.Resize(0);
  }

  void WriteRecordBatch(const Batch& batch) {
    arrow::ArrayDataVector arrays;
    for (int i = 0; i < schema_->num_fields(); ++i)
      arrays.push_back(ToArrowArray(batch.columns[i], schema_->field(i)->type()));
    const auto record_batch = arrow::RecordBatch::Make(schema_, static_cast<int64_t>(batch.rows), std::move(arrays));
    ipc::IpcPayload payload;
    Require(ipc::GetRecordBatchPayload(*record_batch, options_, &payload));
    int32_t padded_metadata_bytes = 0;
    Require(ipc::WriteIpcPayload(payload, options_, &output_, &padded_metadata_bytes));
    sizes_.push_back({payload.metadata->size(), payload.body_length});
  }

  std::shared_ptr<arrow::Schema> schema_;
  Reservation memory_;
  ipc::IpcWriteOptions options_;
  ArrowOutput output_;
  std::vector<ColumnBuilder> gathered_;
  size_t gathered_rows_ = 0;
  std::vector<MessageSizes> sizes_;
};

class ArrowEncoder : public FileEncoder {
 public:
  // Fragments are written apart, so they cannot share a dictionary, and a file may not replace one.
  explicit ArrowEncoder(EncoderState state)
      : state_(std::move(state)), schema_(ToArrowSchema(state_.schema, Dictionaries::kDecode)) {}

  std::string state() const override { return Encode(state_); }

  std::string Header() const override {
    StringSink header;
    ArrowOutput output;
    output.SendTo(&header);
    StartFile(output);
    return header.bytes;
  }

  std::unique_ptr<FragmentWriter> Open(ByteSink& sink, MemoryBudget& memory) const override {
    return std::make_unique<RecordBatchWriter>(state_, schema_, sink, memory);
  }

  // Arrow writes a footer only for messages that it has seen, so it is shown blank ones of the same sizes.
  std::string Footer(std::span<const PlacedFragment> fragments) const override {
    ArrowOutput output;
    const auto writer = StartFile(output);
    Buffer blank;
    for (const PlacedFragment& fragment : fragments) {
      SLUICE_CHECK(fragment.size == 0 || fragment.offset == *output.Tell());
      for (const MessageSizes& sizes : Decode<std::vector<MessageSizes>>(fragment.summary)) {
        const auto needed = static_cast<size_t>(std::max(sizes.metadata, sizes.body));
        if (needed > blank.size()) blank = Buffer(needed);
        const auto blanks = [&blank](int64_t size) {
          return std::make_shared<arrow::Buffer>(blank.data<uint8_t>(), size);
        };
        Require(writer->WritePayload({.type = ipc::MessageType::RECORD_BATCH,
                                      .metadata = blanks(sizes.metadata),
                                      .body_buffers = {blanks(sizes.body)},
                                      .body_length = sizes.body}));
      }
    }
    StringSink footer;
    output.SendTo(&footer);
    Require(writer->Close());
    return footer.bytes;
  }

 private:
  std::unique_ptr<ipc::internal::IpcPayloadWriter> StartFile(ArrowOutput& output) const {
    auto writer = Require(ipc::internal::MakePayloadFileWriter(&output, schema_));
    ipc::IpcPayload payload;
    Require(ipc::GetSchemaPayload(*schema_, {}, ipc::DictionaryFieldMapper(*schema_), &payload));
    Require(writer->Start());
    Require(writer->WritePayload(payload));
    return writer;
  }

  EncoderState state_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace

std::unique_ptr<FileEncoder> BindArrowEncoder(const Option& write, const Schema& schema) {
  const Option* compression = write.Find("compression");
  const size_t choice = compression != nullptr ? compression->AsChoice(kCompressionChoices) : 0;
  return std::make_unique<ArrowEncoder>(EncoderState{schema, static_cast<uint8_t>(choice)});
}

std::unique_ptr<FileEncoder> OpenArrowEncoder(std::string_view state) {
  return std::make_unique<ArrowEncoder>(Decode<EncoderState>(state));
}

}  // namespace sluice
