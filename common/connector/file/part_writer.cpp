#include "common/connector/file/part_writer.h"

#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <unordered_map>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/file/partition_names.h"
#include "common/data/column_builder.h"
#include "common/data/serialize.h"
#include "common/io/sequential_file.h"
#include "common/text/format.h"

namespace sluice::files {
namespace {

// Rows are gathered before they are grouped, so that each partition gets few and large fragments.
constexpr int64_t kLeastHeldBytes = 4 << 20;
constexpr int64_t kMostHeldBytes = 256 << 20;
constexpr int64_t kShareOfBudget = 8;
// With thousands of partitions that still gives each only a few rows, which wait on disk for more.
constexpr size_t kFragmentRows = 16384;
constexpr size_t kMostWaitingBatches = 128;
constexpr size_t kMaxPartitions = 1'000'000;
constexpr uint32_t kNoPartition = UINT32_MAX;

// Made with its first byte, which `header` precedes.
class StagedFile : public ByteSink {
 public:
  StagedFile(const StagedTarget& target, const WriteContext& context, Lifetime lifetime, std::string_view header)
      : store_(target.store()),
        path_(target.Staged(context.staging, PartName(receipt_.stamp.id))),
        lifetime_(lifetime),
        header_(header) {}

  void Write(std::string_view bytes) override {
    if (bytes.empty()) return;
    if (!file_) {
      file_ = store_.Create(path_, lifetime_);
      Write(header_);
    }
    file_->Write(bytes);
    receipt_.size += std::ssize(bytes);
  }

  void WriteIndex(std::string_view bytes) {
    receipt_.indexes.push_back(ExtentOf(size(), bytes));
    Write(bytes);
  }

  int64_t size() const { return receipt_.size; }

  std::string Finish() {
    if (file_) file_->Close();
    return Encode(receipt_);
  }

 private:
  PartReceipt receipt_{Stamp::New()};
  const FileStore& store_;
  std::string path_;
  Lifetime lifetime_;
  std::string_view header_;
  std::unique_ptr<OutputFile> file_;
};

class WholePartWriter : public Writer {
 public:
  WholePartWriter(const StagedTarget& target, const WriteContext& context)
      : target_(target),
        file_(target, context, Lifetime::kLasting, target.header()),
        encoder_(target.encoder(), target.state().compression, file_, context.memory) {}

  void Write(const Batch& batch, RowErrors& errors) override { encoder_.Write(batch, errors); }

  std::string Finish() override {
    const Fragment fragment = encoder_.Finish();
    if (fragment.size > 0) file_.Write(target_.Footer({&fragment, 1}));
    return file_.Finish();
  }

 private:
  const StagedTarget& target_;
  StagedFile file_;
  FragmentEncoder encoder_;
};

// Numbers the distinct keys of rows, in the order of their first appearance.
class PartitionTable {
 public:
  explicit PartitionTable(const OutputState& state) : state_(state) {}

  // Adds each row's partition to `partitions`, or kNoPartition and an error.
  void Assign(const Batch& batch, std::vector<uint32_t>& partitions, RowErrors& errors) {
    std::vector<Column> texts;
    for (const uint32_t column : state_.key_columns) texts.push_back(FormatColumn(batch.columns[column]));
    std::string key;
    for (uint32_t row = 0; row < batch.rows; ++row) {
      key.clear();
      for (const Column& column : texts) {
        const uint32_t size = column.IsNull(row) ? UINT32_MAX : column.data<Text>()[row].size();
        key.append(reinterpret_cast<const char*>(&size), sizeof(size));
        if (!column.IsNull(row)) key += column.data<Text>()[row].view();
      }
      const auto found = numbers_.find(key);
      partitions.push_back(found != numbers_.end() ? found->second : Add(key, texts, row, errors));
    }
  }

  const std::vector<std::string>& folders() const { return folders_; }

 private:
  uint32_t Add(const std::string& key, const std::vector<Column>& texts, uint32_t row, RowErrors& errors) {
    std::string folder;
    for (size_t i = 0; i < texts.size(); ++i) {
      const auto value = texts[i].IsNull(row) ? std::nullopt : std::optional(texts[i].data<Text>()[row].view());
      const std::string name = PartitionFolder(state_.keys[i].name, value);
      if (name.size() > NAME_MAX) {
        errors.push_back(
            {row, Format("{} is too long for a folder's name, which has at most {} bytes", Quoted(name), NAME_MAX)});
        return kNoPartition;
      }
      folder = JoinPath(folder, name);
    }
    if (folders_.size() == kMaxPartitions) {
      Throw(ErrorKind::kFailed, "{} would have more than {} partitions; partition by columns with fewer values",
            state_.path, kMaxPartitions);
    }
    folders_.push_back(std::move(folder));
    return numbers_[key] = static_cast<uint32_t>(folders_.size() - 1);
  }

  const OutputState& state_;
  std::unordered_map<std::string, uint32_t> numbers_;
  std::vector<std::string> folders_;
};

// Rows that are too few to be a fragment, by partition, in a local file that has no name.
class WaitingRows {
 public:
  // Without a folder, nothing can wait.
  explicit WaitingRows(std::string folder) : folder_(std::move(folder)) {}

  bool has_rows(uint32_t partition) const { return partition < queues_.size() && queues_[partition].rows > 0; }

  // False if the partition now has enough for a fragment.
  bool TryAdd(uint32_t partition, const Batch& held, Rows rows) {
    queues_.resize(std::max<size_t>(queues_.size(), partition + 1));
    Queue& queue = queues_[partition];
    const bool is_full = queue.rows + rows.size() >= kFragmentRows || queue.batches.size() == kMostWaitingBatches;
    if (is_full || folder_.empty()) return false;
    if (!file_) Create(held);
    const Buffer serialized = SerializeBatch(held.Take(rows));
    const std::string_view bytes(serialized.data(), serialized.size());
    queue.batches.push_back(ExtentOf(file_->size(), bytes));
    queue.rows += rows.size();
    file_->Write(bytes);
    return true;
  }

  // Makes all that was added readable by Drain.
  void Flush() {
    if (file_) file_->Flush();
  }

  void Drain(uint32_t partition, const std::function<void(const Batch&)>& take) {
    if (!has_rows(partition)) return;
    const Queue queue = std::exchange(queues_[partition], {});
    for (const Extent& extent : queue.batches) {
      const Buffer bytes(extent.size);
      file_->descriptor().ReadChecked(extent, bytes.data());
      take(DeserializeBatch(bytes, types_));
    }
  }

 private:
  struct Queue {
    std::vector<Extent> batches;
    size_t rows = 0;
  };

  void Create(const Batch& example) {
    for (const Column& column : example.columns) types_.push_back(column.type);
    const std::string path = JoinPath(folder_, PartName(Stamp::New().id));
    file_.emplace(Descriptor::Open(path, O_RDWR | O_CREAT | O_EXCL), 0, Lifetime::kTemporary);
    LocalStore()->RemoveFile(path);
  }

  std::string folder_;
  std::vector<Type> types_;
  std::optional<SequentialFile> file_;
  std::vector<Queue> queues_;
};

class PartitionWriter : public Writer {
 public:
  PartitionWriter(const StagedTarget& target, const WriteContext& context)
      : target_(target),
        memory_(context.memory),
        held_(context.memory),
        file_(target, context, Lifetime::kTemporary, ""),
        table_(target.state()),
        waiting_(target.ScratchFolder(context.staging)) {}

  void Write(const Batch& batch, RowErrors& errors) override {
    table_.Assign(batch, partitions_, errors);
    const std::vector<uint32_t>& stored = target_.state().stored_columns;
    // Each row has its partition, and then its place in the order.
    auto bytes = static_cast<int64_t>(2 * sizeof(uint32_t) * partitions_.size());
    for (size_t i = 0; i < stored.size(); ++i) {
      if (i == columns_.size()) columns_.emplace_back(batch.columns[stored[i]].type);
      columns_[i].AppendAll(batch.columns[stored[i]]);
      bytes += static_cast<int64_t>(columns_[i].bytes());
    }
    const bool fits =
        bytes < std::min(kMostHeldBytes, memory_.limit_bytes() / kShareOfBudget) && held_.TryResize(bytes);
    if (!fits && bytes >= kLeastHeldBytes) Flush(/*is_last=*/false);
  }

  std::string Finish() override {
    Flush(/*is_last=*/true);
    return file_.Finish();
  }

 private:
  // A counting sort, which keeps each partition's rows in order. Partition p then ends at ends[p].
  std::vector<uint32_t> GroupRows(std::vector<uint32_t>& ends) const {
    ends.assign(table_.folders().size(), 0);
    for (const uint32_t partition : partitions_) {
      if (partition != kNoPartition) ++ends[partition];
    }
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
    std::vector<uint32_t> order(partitions_.size());
    for (uint32_t row = 0; row < partitions_.size(); ++row) {
      if (partitions_[row] != kNoPartition) order[ends[partitions_[row]]++] = row;
    }
    return order;
  }

  void Flush(bool is_last) {
    std::vector<uint32_t> ends;
    const std::vector<uint32_t> order = GroupRows(ends);
    Batch held{.rows = partitions_.size()};
    for (const ColumnBuilder& column : columns_) {
      held.columns.push_back(column.View());
      // The builder outlives every use, and each Take would copy this long list.
      held.columns.back().owners.clear();
    }
    std::vector<PartitionFragment> index;
    for (uint32_t partition = 0, begin = 0; partition < ends.size(); begin = ends[partition++]) {
      const Rows rows = Rows(order).subspan(begin, ends[partition] - begin);
      const bool is_due =
          rows.empty() ? is_last && waiting_.has_rows(partition) : is_last || !waiting_.TryAdd(partition, held, rows);
      if (is_due) index.push_back(WriteFragment(partition, held, rows));
    }
    waiting_.Flush();
    if (!index.empty()) file_.WriteIndex(Encode(index));
    columns_.clear();
    partitions_.clear();
    held_.Resize(0);
  }

  PartitionFragment WriteFragment(uint32_t partition, const Batch& held, Rows rows) {
    const std::string& folder = table_.folders()[partition];
    const int64_t offset = file_.size();
    FragmentEncoder encoder(target_.encoder(), target_.state().compression, file_, memory_);
    const auto write = [&](const Batch& batch) {
      RowErrors errors;
      encoder.Write(batch, errors);
      if (errors.empty()) return;
      Throw(ErrorKind::kFailed, "cannot write a row of {}: {}", JoinPath(target_.state().path, folder),
            errors[0].reason);
    };
    waiting_.Drain(partition, write);
    for (size_t done = 0; done < rows.size(); done += kBatchRows) {
      write(held.Take(rows.subspan(done, std::min(kBatchRows, rows.size() - done))));
    }
    const Fragment fragment = encoder.Finish();
    file_.Write(fragment.summary);
    return {folder, offset, fragment.size, fragment.plain_size, std::ssize(fragment.summary)};
  }

  const StagedTarget& target_;
  MemoryBudget& memory_;
  Reservation held_;
  StagedFile file_;
  PartitionTable table_;
  WaitingRows waiting_;
  std::vector<ColumnBuilder> columns_;
  std::vector<uint32_t> partitions_;  // Of each row held.
};

}  // namespace

std::unique_ptr<Writer> OpenPartWriter(const StagedTarget& target, const WriteContext& context) {
  if (target.state().keys.empty()) return std::make_unique<WholePartWriter>(target, context);
  return std::make_unique<PartitionWriter>(target, context);
}

}  // namespace sluice::files
