// What the two file targets share: their bound state, their staging folder, and a file made of fragments.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "common/connector/file/options.h"

namespace sluice::files {

// In the order of the `mode` option's choices. Stored in plans: append only.
enum class WriteMode : uint8_t { kReplace, kAppend, kReplacePartitions };

struct OutputState {
  uint8_t version = kStateVersion;
  std::string path;
  bool is_folder = false;
  std::optional<S3Settings> s3;
  std::string staging_parent;  // A folder that existed at binding, on the target's file system.
  std::string format;
  std::string encoder;
  Compression compression = Compression::kNone;  // Of the whole file.
  WriteMode mode = WriteMode::kReplace;
  std::string extension;  // Of a folder's parts: ".csv.gz".
  Schema keys;            // What it is partitioned by.
  std::vector<uint32_t> key_columns;
  std::vector<uint32_t> stored_columns;

  static auto Fields(auto& self) {
    return std::tie(self.version, self.path, self.is_folder, self.s3, self.staging_parent, self.format, self.encoder,
                    self.compression, self.mode, self.extension, self.keys, self.key_columns, self.stored_columns);
  }
};

// Some rows, encoded and compressed.
struct Fragment {
  int64_t size = 0;
  int64_t plain_size = 0;  // Before compression.
  std::string summary;

  static auto Fields(auto& self) { return std::tie(self.size, self.plain_size, self.summary); }
};

// Encodes and compresses rows as one fragment, which has no bytes if there are no rows.
class FragmentEncoder {
 public:
  // All arguments outlive it.
  FragmentEncoder(const FileEncoder& encoder, Compression compression, ByteSink& sink, MemoryBudget& memory);
  ~FragmentEncoder();

  void Write(const Batch& batch, RowErrors& errors);
  Fragment Finish();

 private:
  class Pipe;
  std::unique_ptr<Pipe> pipe_;
  std::unique_ptr<FragmentWriter> writer_;
};

// Who staged something. Nothing is synced before Assemble, so a machine that has restarted may have lost any of it.
struct Stamp {
  uint64_t id = 0;  // Random.
  std::string host;
  std::string boot;

  static Stamp New();
  static auto Fields(auto& self) { return std::tie(self.id, self.host, self.boot); }
};

std::string PartName(uint64_t id);

class StagedTarget : public Target {
 public:
  StagedTarget(OutputState state, std::unique_ptr<FileEncoder> encoder);

  ConnectorSpec spec() const final;
  std::string Describe() const final { return state_.path; }
  bool keeps_order() const final { return true; }
  void Prepare(const StagingId& staging) const override;
  std::string ScratchFolder(const StagingId& staging) const final;
  void Clean(const StagingId& staging) const final;

  const OutputState& state() const { return state_; }
  const FileStore& store() const { return *store_; }
  const FileEncoder& encoder() const { return *encoder_; }
  bool is_local() const { return !state_.s3; }

  // The staging folder, or a name in it.
  std::string Staged(const StagingId& staging, std::string_view name = {}) const;

  // The parts of a file around its fragments, compressed. Only fragments that have bytes are passed.
  const std::string& header() const { return header_; }
  const std::string& separator() const { return separator_; }
  std::string Footer(std::span<const Fragment> fragments) const;
  std::string Compressed(std::string_view bytes) const;

  // Writes a file from fragment `first` on; the header and the fragments before that one are in `out` already.
  void WriteJoined(std::span<const Fragment> fragments, size_t first, ByteSink& out,
                   const std::function<void(size_t)>& copy_fragment) const;

 protected:
  // Whether a worker's file can still be trusted to hold what it wrote.
  bool Survived(const Stamp& stamp) const;
  bool HasSize(const std::string& path, int64_t size) const;
  // Nothing if `receipts` is empty.
  void ThrowIfLost(std::vector<size_t> receipts) const;

  // A mark in the staging, from the end of Assemble to the end of Publish, so that Publish does its work only once.
  void MarkPending(const StagingId& staging) const;
  bool IsPending(const StagingId& staging) const;
  void MarkPublished(const StagingId& staging) const;

 private:
  OutputState state_;
  std::unique_ptr<FileEncoder> encoder_;
  std::shared_ptr<const FileStore> store_;
  std::string header_;
  std::string separator_;
};

// The start of every staging folder's name.
inline constexpr std::string_view kStagingPrefix = ".sluice-";

std::shared_ptr<const Target> MakeOneFileTarget(OutputState state, std::unique_ptr<FileEncoder> encoder);
std::shared_ptr<const Target> MakeFolderTarget(OutputState state, std::unique_ptr<FileEncoder> encoder);

}  // namespace sluice::files
