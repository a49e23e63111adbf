#include "common/connector/file/output.h"

#include <sys/random.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/base/codec.h"
#include "common/io/local_files.h"

namespace sluice::files {
namespace {

constexpr std::string_view kPendingName = "pending";

class StringSink : public ByteSink {
 public:
  void Write(std::string_view piece) override { bytes += piece; }
  std::string bytes;
};

class CountingSink : public ByteSink {
 public:
  explicit CountingSink(ByteSink& next) : next_(next) {}

  void Write(std::string_view bytes) override {
    if (bytes.empty()) return;
    next_.Write(bytes);
    size_ += std::ssize(bytes);
  }
  int64_t size() const { return size_; }

 private:
  ByteSink& next_;
  int64_t size_ = 0;
};

std::string Compress(std::string_view bytes, Compression compression) {
  StringSink sink;
  const auto compressor = Compressor::Make(compression, sink);
  compressor->Write(bytes);
  compressor->Finish();
  return std::move(sink.bytes);
}

}  // namespace

// Starts a compressed member only with the first byte.
class FragmentEncoder::Pipe : public ByteSink {
 public:
  Pipe(Compression compression, ByteSink& sink) : compression_(compression), stored_(sink) {}

  void Write(std::string_view bytes) override {
    if (bytes.empty()) return;
    if (!compressor_) compressor_ = Compressor::Make(compression_, stored_);
    compressor_->Write(bytes);
    plain_size_ += std::ssize(bytes);
  }

  Fragment Finish(std::string summary) {
    if (compressor_) compressor_->Finish();
    return {stored_.size(), plain_size_, std::move(summary)};
  }

 private:
  Compression compression_;
  CountingSink stored_;
  std::unique_ptr<Compressor> compressor_;
  int64_t plain_size_ = 0;
};

FragmentEncoder::FragmentEncoder(const FileEncoder& encoder, Compression compression, ByteSink& sink,
                                 MemoryBudget& memory)
    : pipe_(std::make_unique<Pipe>(compression, sink)), writer_(encoder.Open(*pipe_, memory)) {}

FragmentEncoder::~FragmentEncoder() = default;

void FragmentEncoder::Write(const Batch& batch, RowErrors& errors) { writer_->Write(batch, errors); }

Fragment FragmentEncoder::Finish() { return pipe_->Finish(writer_->Finish()); }

Stamp Stamp::New() {
  Stamp stamp{.host = HostName(), .boot = BootId()};
  SLUICE_CHECK(getrandom(&stamp.id, sizeof(stamp.id), 0) == sizeof(stamp.id));
  return stamp;
}

std::string PartName(uint64_t id) { return Format("part-{:016x}", id); }

StagedTarget::StagedTarget(OutputState state, std::unique_ptr<FileEncoder> encoder)
    : state_(std::move(state)),
      encoder_(std::move(encoder)),
      store_(StoreFor(state_.s3)),
      // A compressed file needs one member even if it holds nothing.
      header_(Compress(encoder_->Header(), state_.compression)),
      separator_(Compressed(encoder_->Separator())) {}

ConnectorSpec StagedTarget::spec() const {
  return {std::string(state_.is_folder ? kFolderConnector : kFileConnector), Encode(state_)};
}

std::string StagedTarget::Staged(const StagingId& staging, std::string_view name) const {
  return JoinPath(JoinPath(state_.staging_parent, std::string(kStagingPrefix) + staging), name);
}

void StagedTarget::Prepare(const StagingId& staging) const {
  if (!is_local()) {
    // Finds a wrong key or bucket before any work is done.
    store_->Create(Staged(staging, "prepared"), Lifetime::kTemporary)->Close();
    return;
  }
  MakeFolders(state_.staging_parent, Durability::kNow);
  // The rows that will replace a private target are private on their way, too.
  struct stat old{};
  mode_t mode = 0777;
  if (stat(state_.path.c_str(), &old) == 0) {
    if ((old.st_mode & S_IRGRP) == 0) mode &= ~S_IRWXG;
    if ((old.st_mode & S_IROTH) == 0) mode &= ~S_IRWXO;
  }
  if (mkdir(Staged(staging).c_str(), mode) != 0 && errno != EEXIST) {
    ThrowErrno(ErrorKind::kFailed, Format("write {}, for it needs a new folder in", state_.path),
               state_.staging_parent);
  }
}

std::string StagedTarget::ScratchFolder(const StagingId& staging) const { return is_local() ? Staged(staging) : ""; }

void StagedTarget::Clean(const StagingId& staging) const { store_->RemoveTree(Staged(staging)); }

std::string StagedTarget::Compressed(std::string_view bytes) const {
  return bytes.empty() ? "" : Compress(bytes, state_.compression);
}

std::string StagedTarget::Footer(std::span<const Fragment> fragments) const {
  std::vector<PlacedFragment> placed;
  const int64_t gap = std::ssize(encoder_->Separator());
  int64_t offset = std::ssize(encoder_->Header());
  for (const Fragment& fragment : fragments) {
    placed.push_back({offset, fragment.plain_size, fragment.summary});
    offset += fragment.plain_size + gap;
  }
  return Compressed(encoder_->Footer(placed));
}

void StagedTarget::WriteJoined(std::span<const Fragment> fragments, size_t first, ByteSink& out,
                               const std::function<void(size_t)>& copy_fragment) const {
  if (first == 0) out.Write(header_);
  for (size_t i = first; i < fragments.size(); ++i) {
    if (i > 0) out.Write(separator_);
    copy_fragment(i);
  }
  out.Write(Footer(fragments));
}

// Another machine's writes reached the shared disk when it closed the file.
bool StagedTarget::Survived(const Stamp& stamp) const {
  return !is_local() || stamp.host != HostName() || stamp.boot == BootId();
}

bool StagedTarget::HasSize(const std::string& path, int64_t size) const {
  const std::optional<FileEntry> entry = store_->Find(path);
  return entry && entry->size == size;
}

void StagedTarget::ThrowIfLost(std::vector<size_t> receipts) const {
  if (receipts.empty()) return;
  const std::string message = Format(
      "{} staged parts of {} are gone or cut short (every worker must write to the same {} that the master sees)",
      receipts.size(), state_.path, state_.staging_parent);
  throw StagedOutputLost(message, std::move(receipts));
}

void StagedTarget::MarkPending(const StagingId& staging) const {
  store_->Create(Staged(staging, kPendingName), Lifetime::kTemporary)->Close();
  if (!is_local()) return;
  SyncPath(Staged(staging));
  SyncPath(state_.staging_parent);
}

bool StagedTarget::IsPending(const StagingId& staging) const {
  return store_->Find(Staged(staging, kPendingName)).has_value();
}

void StagedTarget::MarkPublished(const StagingId& staging) const { store_->RemoveFile(Staged(staging, kPendingName)); }

}  // namespace sluice::files
