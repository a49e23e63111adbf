#include "common/connector/s3/s3_store.h"

#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "common/base/codec.h"
#include "common/base/error.h"
#include "common/data/buffer.h"

namespace sluice {
namespace {

constexpr int64_t kFirstBlockBytes = 1 << 20;
constexpr int64_t kLargestBlockBytes = 8 << 20;
constexpr int64_t kLargestServerCopyBytes = int64_t{5} << 30;
constexpr int kRequestTries = 5;
constexpr double kConnectSeconds = 5;
constexpr double kSilenceSeconds = 60;
constexpr size_t kMaxClients = 16;

using Client = std::shared_ptr<arrow::fs::S3FileSystem>;

std::string KeyOf(const std::string& url) { return url.substr(kS3Scheme.size()); }

void Check(const arrow::Status& status, std::string_view action, std::string_view url) {
  if (status.ok()) return;
  const std::string& message = status.message();
  const auto says = [&](std::string_view word) { return message.find(word) != std::string::npos; };
  if (says("ACCESS_DENIED") || says("INVALID_ACCESS_KEY_ID") || says("SIGNATURE_DOES_NOT_MATCH")) {
    Throw(ErrorKind::kFailed, "cannot {} {}: access is denied; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
          action, url);
  }
  const bool lasting = says("NO_SUCH_BUCKET") || status.IsInvalid();
  Throw(lasting ? ErrorKind::kFailed : ErrorKind::kTransient, "cannot {} {}: {}", action, url, message);
}

template <typename T>
T Unwrap(arrow::Result<T> result, std::string_view action, std::string_view url) {
  Check(result.status(), action, url);
  return std::move(result).ValueUnsafe();
}

// Arrow reports a missing object as it does a missing file, but only some calls add the error number.
bool IsMissing(const arrow::Status& status) { return status.message().starts_with("Path does not exist"); }

// One HEAD request.
std::optional<FileEntry> FindObject(const Client& client, const std::string& url) {
  auto opened = client->OpenInputFile(KeyOf(url));
  if (IsMissing(opened.status())) return std::nullopt;
  const auto object = Unwrap(std::move(opened), "examine", url);
  const auto metadata = Unwrap(object->ReadMetadata(), "examine", url);
  const int64_t size = Unwrap(object->GetSize(), "examine", url);
  return FileEntry{url, size, Format("{} {}", size, metadata->Get("ETag").ValueOr(""))};
}

class S3Input : public InputFile {
 public:
  S3Input(Client client, const FileEntry& entry) : client_(std::move(client)), entry_(entry) {
    arrow::fs::FileInfo known(KeyOf(entry.path), arrow::fs::FileType::File);
    known.set_size(entry.size);
    object_ = Unwrap(client_->OpenInputFile(known), "open", entry.path);
  }

  const std::string& path() const override { return entry_.path; }
  bool seekable() const override { return true; }
  int64_t size() const override { return entry_.size; }

  size_t ReadAt(int64_t offset, char* into, size_t count) override {
    const int64_t end = std::min(entry_.size, offset + static_cast<int64_t>(count));
    int64_t next = offset;
    while (next < end) {
      if (next < block_begin_ || next >= block_end_) Fetch(next, end - next);
      const int64_t piece = std::min(end, block_end_) - next;
      std::memcpy(into + (next - offset), block_.data() + (next - block_begin_), piece);
      next += piece;
    }
    return next - offset;
  }

 private:
  // Requests are slow to start, so a reader that goes on where it stopped gets ever larger blocks.
  void Fetch(int64_t offset, int64_t wanted) {
    const int64_t ahead = offset == block_end_ ? 2 * (block_end_ - block_begin_) : 0;
    const int64_t count =
        std::min(entry_.size - offset, std::clamp(std::max(wanted, ahead), kFirstBlockBytes, kLargestBlockBytes));
    if (std::cmp_less(block_.size(), count)) block_ = Buffer(count);
    block_begin_ = block_end_ = offset;
    auto got = object_->ReadAt(offset, count, block_.data());
    CheckUnchanged();
    if (Unwrap(std::move(got), "read", entry_.path) != count) {
      Throw(ErrorKind::kTransient, "the server sent too little of {} from byte {}", entry_.path, offset);
    }
    block_end_ = offset + count;
  }

  // Arrow cannot make a read conditional, so the object is examined after each one.
  void CheckUnchanged() const {
    if (entry_.version.empty()) return;
    const std::optional<FileEntry> now = FindObject(client_, entry_.path);
    if (!now || now->version != entry_.version) ThrowInputChanged(entry_.path, now ? "was replaced" : "was deleted");
  }

  Client client_;
  FileEntry entry_;
  std::shared_ptr<arrow::io::RandomAccessFile> object_;
  Buffer block_;
  int64_t block_begin_ = 0;
  int64_t block_end_ = 0;
};

class S3Output : public OutputFile {
 public:
  S3Output(const Client& client, std::string url)
      : url_(std::move(url)), stream_(Unwrap(client->OpenOutputStream(KeyOf(url_)), "create", url_)) {}

  // Left to itself, the stream would complete the upload, and a short object would appear.
  ~S3Output() override {
    if (!stream_->closed()) std::ignore = stream_->Abort();
  }

  void Write(std::string_view bytes) override { Check(stream_->Write(bytes), "write", url_); }
  void Close() override { Check(stream_->Close(), "write", url_); }

 private:
  std::string url_;
  std::shared_ptr<arrow::io::OutputStream> stream_;
};

class S3Objects : public FileStore {
 public:
  explicit S3Objects(Client client) : client_(std::move(client)) {}

  std::optional<FileEntry> Find(const std::string& path) const override {
    if (KeyOf(path).find('/') != std::string::npos) {
      if (auto object = FindObject(client_, path)) return object;
    }
    if (!Unwrap(client_->GetFileInfo(KeyOf(path)), "examine", path).IsDirectory()) return std::nullopt;
    return FileEntry{.path = path, .is_folder = true};
  }

  std::vector<FolderItem> List(const std::string& folder) const override {
    arrow::fs::FileSelector selector;
    selector.base_dir = KeyOf(folder);
    selector.allow_not_found = true;
    std::vector<FolderItem> items;
    for (const arrow::fs::FileInfo& found : Unwrap(client_->GetFileInfo(selector), "list", folder)) {
      items.push_back({found.base_name(), found.IsDirectory()});
    }
    return items;
  }

  std::unique_ptr<InputFile> Open(const FileEntry& entry) const override {
    return std::make_unique<S3Input>(client_, entry);
  }

  void MakeFolder(const std::string& /*folder*/) const override {}

  std::unique_ptr<OutputFile> Create(const std::string& path, Lifetime /*lifetime*/) const override {
    return std::make_unique<S3Output>(client_, path);
  }

  void Copy(const FileEntry& from, const std::string& to) const override {
    if (from.size > kLargestServerCopyBytes) return CopyThroughMemory(*this, from, to);
    Check(client_->CopyFile(KeyOf(from.path), KeyOf(to)), "write", to);
  }

  void RemoveFile(const std::string& path) const override {
    const arrow::Status status = client_->DeleteFile(KeyOf(path));
    if (!IsMissing(status)) Check(status, "remove", path);
  }

  void RemoveTree(const std::string& folder) const override {
    const arrow::Status status = client_->DeleteDir(KeyOf(folder));
    if (!IsMissing(status)) Check(status, "remove", folder);
  }

 private:
  Client client_;
};

Client Connect(const S3Settings& settings) {
  arrow::fs::S3Options options;
  if (!settings.access_key.empty()) {
    options.ConfigureAccessKey(settings.access_key, settings.secret_key, settings.session_token);
  } else if (settings.machine_credentials) {
    options.ConfigureDefaultCredentials();
  } else {
    options.ConfigureAnonymousCredentials();
  }
  // Without a region, the library would ask the network for one.
  options.region = settings.region.empty() ? "us-east-1" : settings.region;
  options.endpoint_override = settings.endpoint;
  if (const size_t colon = settings.endpoint.find("://"); colon != std::string::npos) {
    options.scheme = settings.endpoint.substr(0, colon);
    options.endpoint_override = settings.endpoint.substr(colon + 3);
  }
  while (options.endpoint_override.ends_with('/')) options.endpoint_override.pop_back();
  options.connect_timeout = kConnectSeconds;
  options.request_timeout = kSilenceSeconds;
  options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsStandardRetryStrategy(kRequestTries);
  // Background writes queue without a bound when the network is slower than the rows.
  options.background_writes = false;
  options.allow_delayed_open = true;
  return Unwrap(arrow::fs::S3FileSystem::Make(options), "connect to", "S3");
}

void StartLibrary() {
  arrow::fs::S3GlobalOptions options{arrow::fs::S3LogLevel::Off};
  options.install_sigpipe_handler = true;
  Check(arrow::fs::InitializeS3(options), "start", "the S3 client");
  // The library's static objects can be destroyed safely only after FinalizeS3, and that is safe only before the first
  // of them is destroyed, which no exit handler can ensure. So the process ends before it comes to them.
  on_exit(
      [](int status, void* /*argument*/) {
        std::fflush(nullptr);
        std::_Exit(status);
      },
      nullptr);
}

std::shared_ptr<const FileStore> SharedStore(const S3Settings& settings) {
  // Sources and targets are opened many times a job, and their connections should last.
  static std::mutex mutex;
  static auto& stores = *new std::map<std::string, std::shared_ptr<const FileStore>>;
  const std::scoped_lock lock(mutex);
  if (!arrow::fs::IsS3Initialized()) StartLibrary();
  const std::string key = Encode(settings);
  if (const auto found = stores.find(key); found != stores.end()) return found->second;
  if (stores.size() == kMaxClients) stores.clear();
  return stores.emplace(key, std::make_shared<const S3Objects>(Connect(settings))).first->second;
}

}  // namespace

extern "C" const S3StoreMaker kS3StoreMaker = SharedStore;

}  // namespace sluice
