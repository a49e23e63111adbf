#include "common/plan/staging.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/codec.h"
#include "common/base/descriptor.h"

namespace sluice {
namespace {

// A chunk of this size goes to the file; the last, smaller one travels in the receipt.
constexpr size_t kChunkBytes = 64 << 10;
constexpr size_t kMaxBytesWithoutFolder = 32 << 20;

struct RejectsReceipt {
  std::string path;
  std::vector<Extent> chunks;
  std::vector<BadRow> last_rows;

  static auto Fields(auto& self) { return std::tie(self.path, self.chunks, self.last_rows); }
};

}  // namespace

StagingId StagingIdOf(std::string_view run, size_t target) { return Format("{}_{}", run, target); }

struct RejectStager::State {
  RejectsReceipt receipt;
  Descriptor file;
  size_t held_bytes = 0;
};

RejectStager::RejectStager(std::string folder, uint64_t attempt) : state_(std::make_unique<State>()) {
  if (!folder.empty()) state_->receipt.path = Format("{}/rejects-{}", folder, attempt);
}

RejectStager::~RejectStager() = default;

void RejectStager::Add(BadRow row) {
  auto& [receipt, file, held_bytes] = *state_;
  held_bytes += sizeof(BadRow) + row.reason.size() + row.values.size();
  receipt.last_rows.push_back(std::move(row));
  if (held_bytes < kChunkBytes) return;
  if (receipt.path.empty()) {
    if (held_bytes < kMaxBytesWithoutFolder) return;
    Throw(ErrorKind::kFailed,
          "one task has more than {} MiB of bad rows, which only a file can take; write 'rejects' to one",
          kMaxBytesWithoutFolder >> 20);
  }
  if (!file) file = Descriptor::Open(receipt.path, O_WRONLY | O_CREAT | O_TRUNC);
  const int64_t offset = receipt.chunks.empty() ? 0 : receipt.chunks.back().end();
  receipt.chunks.push_back(file.WriteChecked(offset, Encode(receipt.last_rows)));
  receipt.last_rows.clear();
  held_bytes = 0;
}

std::string RejectStager::Finish() {
  state_->file = {};
  return Encode(state_->receipt);
}

void ReadStagedRejects(std::string_view receipt_bytes, const std::function<void(std::vector<BadRow>)>& take) {
  auto receipt = Decode<RejectsReceipt>(receipt_bytes);
  if (!receipt.chunks.empty()) {
    const Descriptor file = Descriptor::Open(receipt.path, O_RDONLY);
    for (const Extent& chunk : receipt.chunks) {
      std::string bytes(static_cast<size_t>(chunk.size), '\0');
      file.ReadChecked(chunk, bytes.data());
      take(Decode<std::vector<BadRow>>(bytes));
    }
  }
  take(std::move(receipt.last_rows));
}

}  // namespace sluice
