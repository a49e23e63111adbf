#include "common/connector/collect/collect.h"

#include "common/base/codec.h"
#include "common/data/serialize.h"

namespace sluice {
namespace {

// The rows travel in control messages, which are not meant for bulk data.
constexpr size_t kMaxCollectedBytes = 32 << 20;

struct CollectState {
  Schema schema;
  std::vector<std::string> notes;
  std::vector<std::string> batches;  // Only once assembled.

  static auto Fields(auto& self) { return std::tie(self.schema, self.notes, self.batches); }
};

void CheckSize(size_t bytes) {
  if (bytes > kMaxCollectedBytes) {
    Throw(ErrorKind::kFailed, "the rows to show take more than {} MiB; ask for fewer, or write them to a file",
          kMaxCollectedBytes >> 20);
  }
}

class CollectWriter final : public Writer {
 public:
  void Write(const Batch& batch, RowErrors& /*errors*/) override {
    const Buffer bytes = SerializeBatch(batch);
    CheckSize(bytes_ += bytes.size());
    batches_.emplace_back(bytes.data(), bytes.size());
  }

  std::string Finish() override { return Encode(batches_); }

 private:
  std::vector<std::string> batches_;
  size_t bytes_ = 0;
};

class CollectTarget final : public Target {
 public:
  explicit CollectTarget(CollectState state) : state_(std::move(state)) {}

  ConnectorSpec spec() const override { return {std::string(kCollectConnector), Encode(state_)}; }
  std::string Describe() const override { return {}; }
  bool keeps_order() const override { return true; }

  void Prepare(const StagingId& /*staging*/) const override {}

  std::unique_ptr<Writer> Open(const WriteContext& /*context*/) const override {
    return std::make_unique<CollectWriter>();
  }

  std::string Assemble(const StagingId& /*staging*/, std::span<const std::string> receipts) const override {
    CollectState whole = state_;
    size_t bytes = 0;
    for (const std::string& receipt : receipts) {
      CheckSize(bytes += receipt.size());
      for (std::string& batch : Decode<std::vector<std::string>>(receipt)) whole.batches.push_back(std::move(batch));
    }
    return Encode(whole);
  }

  void Publish(const StagingId& /*staging*/, const std::string& /*assembled*/) const override {}
  void Clean(const StagingId& /*staging*/) const override {}

 private:
  CollectState state_;
};

}  // namespace

std::shared_ptr<const Target> MakeCollectTarget(const Schema& schema, std::vector<std::string> notes) {
  return std::make_shared<CollectTarget>(CollectState{schema, std::move(notes)});
}

std::shared_ptr<const Target> OpenCollectTarget(std::string_view state) {
  return std::make_shared<CollectTarget>(Decode<CollectState>(state));
}

Collected CollectedRows(std::string_view assembled) {
  auto state = Decode<CollectState>(assembled);
  std::vector<Type> types;
  for (const Field& field : state.schema) types.push_back(field.type);
  Collected collected{std::move(state.schema), std::move(state.notes)};
  for (const std::string& bytes : state.batches) collected.batches.push_back(DeserializeBatch(bytes, types));
  return collected;
}

}  // namespace sluice
