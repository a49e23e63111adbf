#include "common/io/decoded_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "common/base/descriptor.h"
#include "common/base/error.h"

namespace sluice {
namespace {

constexpr size_t kChunkBytes = 256 << 10;
// Sampling a file stops before this, and small files end, so neither pays for a thread.
constexpr int64_t kReadAheadFromBytes = 2 << 20;
constexpr size_t kChunksAhead = 16;
// Readers go back to the start of an unfinished record, which must not start the decoding again.
constexpr size_t kChunksBehind = 8;

class StoredStream : public ByteStream {
 public:
  explicit StoredStream(InputFile& file) : file_(file) {}

  size_t Read(char* into, size_t count) override {
    const size_t got = file_.ReadAt(offset_, into, count);
    offset_ += static_cast<int64_t>(got);
    return got;
  }

 private:
  InputFile& file_;
  int64_t offset_ = 0;
};

// Null if the encoding is unknown.
std::shared_ptr<void> OpenConverter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) return nullptr;
  return {converter, [](iconv_t open) { iconv_close(open); }};
}

class TranscodedStream : public ByteStream {
 public:
  TranscodedStream(std::unique_ptr<ByteStream> encoded, std::string encoding, std::string path)
      : input_(std::move(encoded)),
        encoding_(std::move(encoding)),
        path_(std::move(path)),
        converter_(OpenConverter(encoding_)) {
    if (!converter_) Throw(ErrorKind::kTransient, "this machine does not know the encoding {}", encoding_);
  }

  size_t Read(char* into, size_t count) override {
    size_t room = count;
    while (true) {
      char* from = input_.data();
      size_t left = input_.size();
      const int fault = iconv(converter_.get(), &from, &left, &into, &room) == static_cast<size_t>(-1) ? errno : 0;
      offset_ += input_.size() - left;
      input_.Consume(input_.size() - left);
      if (fault == E2BIG) break;
      if (fault == EILSEQ) Fail();
      if (input_.Refill()) continue;
      if (input_.size() > 0) Fail();
      // Some converters hold a letter back in case an accent follows.
      iconv(converter_.get(), nullptr, nullptr, &into, &room);
      break;
    }
    return count - room;
  }

 private:
  [[noreturn]] void Fail() const {
    Throw(ErrorKind::kFailed, "{}: byte {} is not valid {}; check the 'encoding' option", path_, offset_, encoding_);
  }

  StreamWindow input_;
  std::string encoding_;
  std::string path_;
  std::shared_ptr<void> converter_;
  size_t offset_ = 0;
};

// Empty at the end of the stream.
Buffer ReadChunk(ByteStream& stream) {
  const Buffer chunk(kChunkBytes);
  return chunk.Slice(0, stream.Read(chunk.data(), kChunkBytes));
}

// Reads a stream on its own thread. A fault surfaces at the place where it stands in the stream.
class ReadAhead {
 public:
  explicit ReadAhead(ByteStream& stream) : thread_([this, &stream] { Run(stream); }) {}
  ~ReadAhead() {
    Update([this] { stopping_ = true; });
    thread_.join();
  }

  // Not to be called after it has given the empty chunk.
  Buffer Next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !chunks_.empty() || fault_; });
    if (chunks_.empty()) std::rethrow_exception(fault_);
    Buffer chunk = std::move(chunks_.front());
    chunks_.pop_front();
    if (chunks_.size() == kChunksAhead / 2) changed_.notify_all();
    return chunk;
  }

 private:
  template <typename Change>
  void Update(Change change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_all();
  }

  bool AwaitRoom() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || chunks_.size() < kChunksAhead; });
    return !stopping_;
  }

  void Run(ByteStream& stream) {
    try {
      for (bool ended = false; !ended && AwaitRoom();) {
        Buffer chunk = ReadChunk(stream);
        ended = chunk.size() == 0;
        Update([&] { chunks_.push_back(std::move(chunk)); });
      }
    } catch (...) {
      Update([this] { fault_ = std::current_exception(); });
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Buffer> chunks_;
  std::exception_ptr fault_;
  bool stopping_ = false;
  std::thread thread_;
};

class DecodedFile : public InputFile {
 public:
  DecodedFile(std::unique_ptr<InputFile> stored, Compression compression, std::string encoding)
      : stored_(std::move(stored)), compression_(compression), encoding_(std::move(encoding)) {}

  const std::string& path() const override { return stored_->path(); }
  bool seekable() const override { return false; }
  int64_t size() const override { return stored_->size(); }

  size_t ReadAt(int64_t offset, char* into, size_t count) override {
    if (!stream_ || offset < begin_) Restart();
    size_t done = 0;
    while (done < count) {
      const int64_t next = offset + static_cast<int64_t>(done);
      if (next < end_) {
        done += CopyFromChunk(next, into + done, count - done);
      } else if (ended_ || !DecodeChunk()) {
        break;
      }
    }
    return done;
  }

 private:
  void Restart() {
    ahead_.reset();
    stream_ = Decompress(std::make_unique<StoredStream>(*stored_), compression_, path());
    if (!encoding_.empty()) stream_ = std::make_unique<TranscodedStream>(std::move(stream_), encoding_, path());
    chunks_.clear();
    begin_ = end_ = 0;
    ended_ = false;
  }

  bool DecodeChunk() {
    if (!ahead_ && end_ >= kReadAheadFromBytes) ahead_ = std::make_unique<ReadAhead>(*stream_);
    Buffer chunk = ahead_ ? ahead_->Next() : ReadChunk(*stream_);
    ended_ = chunk.size() == 0;
    if (ended_) return false;
    end_ += static_cast<int64_t>(chunk.size());
    chunks_.push_back(std::move(chunk));
    if (chunks_.size() > kChunksBehind) {
      begin_ += static_cast<int64_t>(chunks_.front().size());
      chunks_.pop_front();
    }
    return true;
  }

  size_t CopyFromChunk(int64_t offset, char* into, size_t count) const {
    auto skipped = static_cast<size_t>(offset - begin_);
    auto chunk = chunks_.begin();
    for (; skipped >= chunk->size(); ++chunk) skipped -= chunk->size();
    count = std::min(count, chunk->size() - skipped);
    std::memcpy(into, chunk->data() + skipped, count);
    return count;
  }

  std::unique_ptr<InputFile> stored_;
  Compression compression_;
  std::string encoding_;
  std::unique_ptr<ByteStream> stream_;
  std::unique_ptr<ReadAhead> ahead_;
  std::deque<Buffer> chunks_;  // The decoded bytes from begin_ to end_.
  int64_t begin_ = 0;
  int64_t end_ = 0;
  bool ended_ = false;
};

class TemporaryCopy : public InputFile {
 public:
  explicit TemporaryCopy(InputFile& file) : path_(file.path()) {
    const char* folder = std::getenv("TMPDIR");
    std::string name = Format("{}/sluice-XXXXXX", folder != nullptr ? folder : "/tmp");
    const int number = mkostemp(name.data(), O_CLOEXEC);
    if (number < 0) ThrowErrno(ErrorKind::kTransient, "create", name);
    copy_ = Descriptor(number, name);
    unlink(name.c_str());
    const Buffer chunk(kChunkBytes);
    while (const size_t got = file.ReadAt(size_, chunk.data(), kChunkBytes)) {
      copy_.WriteAt(size_, {chunk.data(), got});
      size_ += static_cast<int64_t>(got);
    }
  }

  const std::string& path() const override { return path_; }
  bool seekable() const override { return true; }
  int64_t size() const override { return size_; }
  size_t ReadAt(int64_t offset, char* into, size_t count) override { return copy_.ReadAt(offset, into, count); }

 private:
  std::string path_;
  Descriptor copy_;
  int64_t size_ = 0;
};

}  // namespace

bool IsEncoding(const std::string& name) {
  // After a slash iconv takes modifiers, which would drop or replace characters.
  return !name.empty() && name.find('/') == std::string::npos && OpenConverter(name) != nullptr;
}

std::unique_ptr<InputFile> DecodeFile(std::unique_ptr<InputFile> stored, Compression compression,
                                      const std::string& encoding) {
  if (compression == Compression::kNone && encoding.empty()) return stored;
  return std::make_unique<DecodedFile>(std::move(stored), compression, encoding);
}

std::unique_ptr<InputFile> MakeSeekable(std::unique_ptr<InputFile> file) {
  if (file->seekable()) return file;
  return std::make_unique<TemporaryCopy>(*file);
}

}  // namespace sluice
