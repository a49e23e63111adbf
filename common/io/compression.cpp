#include "common/io/compression.h"

#include <absl/strings/match.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>

#include "common/base/error.h"

namespace sluice {
namespace {

constexpr size_t kOutputBytes = 256 << 10;
constexpr size_t kLargestPieceBytes = 1 << 30;  // ISA-L counts in 32 bits.

[[noreturn]] void ThrowCutShort(const std::string& path, std::string_view kind) {
  Throw(ErrorKind::kFailed, "{} is cut short: its {} data ends too early; fetch the whole file again", path, kind);
}

[[noreturn]] void ThrowNotCompressed(const std::string& path, std::string_view kind) {
  Throw(ErrorKind::kFailed, "{} is not {} data; if it is not compressed, add 'compression: none' to the read", path,
        kind);
}

class GzipStream : public ByteStream {
 public:
  GzipStream(std::unique_ptr<ByteStream> stored, std::string path) : input_(std::move(stored)), path_(std::move(path)) {
    isal_inflate_init(&state_);
  }

  size_t Read(char* into, size_t count) override {
    size_t done = 0;
    while (done < count && (in_member_ || StartMember())) {
      const bool exhausted = input_.size() == 0 && !input_.Refill();
      const size_t made = Inflate(into + done, std::min(count - done, kLargestPieceBytes));
      done += made;
      in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
      if (in_member_ && exhausted && made == 0) ThrowCutShort(path_, "gzip");
    }
    return done;
  }

 private:
  // False at the end of the file.
  bool StartMember() {
    // Tapes and some archivers pad a file with zeros.
    while (members_ > 0 && (input_.size() > 0 || input_.Refill()) && *input_.data() == 0) input_.Consume(1);
    if (input_.size() < 2) input_.Refill();
    if (input_.size() == 0 && members_ > 0) return false;
    const std::string_view start(input_.data(), std::min<size_t>(input_.size(), 2));
    if (!std::string_view("\x1f\x8b").starts_with(start)) {
      if (members_ == 0) ThrowNotCompressed(path_, "gzip");
      Throw(ErrorKind::kFailed, "{} is damaged: other bytes follow its gzip data", path_);
    }
    ++members_;
    isal_inflate_reset(&state_);
    ReadHeader();
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    return true;
  }

  void ReadHeader() {
    isal_gzip_header header{};
    isal_gzip_header_init(&header);
    while (true) {
      const int status = WithInput([&] { return isal_read_gzip_header(&state_, &header); });
      if (status == ISAL_DECOMP_OK) return;
      if (status != ISAL_END_INPUT) Throw(ErrorKind::kFailed, "{} is damaged: its gzip header is wrong", path_);
      if (!input_.Refill()) ThrowCutShort(path_, "gzip");
    }
  }

  size_t Inflate(char* into, size_t count) {
    state_.next_out = reinterpret_cast<uint8_t*>(into);
    state_.avail_out = static_cast<uint32_t>(count);
    const int status = WithInput([&] { return isal_inflate(&state_); });
    if (status < 0) {
      Throw(ErrorKind::kFailed, "{} is damaged: its gzip data {}", path_,
            status == ISAL_INCORRECT_CHECKSUM ? "fails its checksum" : "cannot be decoded");
    }
    return count - state_.avail_out;
  }

  template <typename Step>
  int WithInput(Step step) {
    state_.next_in = reinterpret_cast<uint8_t*>(input_.data());
    state_.avail_in = static_cast<uint32_t>(input_.size());
    const int status = step();
    input_.Consume(input_.size() - state_.avail_in);
    return status;
  }

  StreamWindow input_;
  std::string path_;
  inflate_state state_;
  int64_t members_ = 0;
  bool in_member_ = false;
};

class ZstdStream : public ByteStream {
 public:
  ZstdStream(std::unique_ptr<ByteStream> stored, std::string path) : input_(std::move(stored)), path_(std::move(path)) {
    // Admits the files of `zstd --long=31`. Memory is used only as far as a file's own window reaches.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

  size_t Read(char* into, size_t count) override {
    ZSTD_outBuffer output{into, count, 0};
    while (output.pos < count) {
      const bool exhausted = input_.size() == 0 && !input_.Refill();
      if (exhausted && between_frames_) break;
      const size_t before = output.pos;
      ZSTD_inBuffer input{input_.data(), input_.size(), 0};
      const size_t status = ZSTD_decompressStream(context_.get(), &output, &input);
      if (ZSTD_isError(status) != 0) Fail(status);
      input_.Consume(input.pos);
      started_ = true;
      between_frames_ = status == 0;
      if (exhausted && !between_frames_ && output.pos == before) ThrowCutShort(path_, "zstd");
    }
    return output.pos;
  }

 private:
  [[noreturn]] void Fail(size_t status) const {
    if (!started_ && ZSTD_getErrorCode(status) == ZSTD_error_prefix_unknown) ThrowNotCompressed(path_, "zstd");
    Throw(ErrorKind::kFailed, "{} is damaged: zstd says '{}'", path_, ZSTD_getErrorName(status));
  }

  StreamWindow input_;
  std::string path_;
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool started_ = false;
  bool between_frames_ = false;
};

class PlainWriter : public Compressor {
 public:
  explicit PlainWriter(ByteSink& sink) : sink_(sink) {}
  void Write(std::string_view bytes) override { sink_.Write(bytes); }
  void Finish() override {}

 private:
  ByteSink& sink_;
};

class GzipWriter : public Compressor {
 public:
  explicit GzipWriter(ByteSink& sink) : sink_(sink) {
    isal_deflate_init(&stream_);
    stream_.gzip_flag = IGZIP_GZIP;
    stream_.level = 2;
    stream_.level_buf = tables_.data<uint8_t>();
    stream_.level_buf_size = static_cast<uint32_t>(tables_.size());
  }

  void Write(std::string_view bytes) override {
    for (size_t done = 0; done < bytes.size(); done += kLargestPieceBytes) {
      const std::string_view piece = bytes.substr(done, kLargestPieceBytes);
      stream_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(piece.data()));
      stream_.avail_in = static_cast<uint32_t>(piece.size());
      while (stream_.avail_in > 0) Deflate();
    }
  }

  void Finish() override {
    stream_.end_of_stream = 1;
    while (stream_.internal_state.state != ZSTATE_END) Deflate();
  }

 private:
  void Deflate() {
    stream_.next_out = output_.data<uint8_t>();
    stream_.avail_out = kOutputBytes;
    SLUICE_CHECK(isal_deflate(&stream_) == COMP_OK);
    sink_.Write({output_.data(), kOutputBytes - stream_.avail_out});
  }

  ByteSink& sink_;
  Buffer tables_{ISAL_DEF_LVL2_DEFAULT};
  Buffer output_{kOutputBytes};
  isal_zstream stream_{};
};

class ZstdWriter : public Compressor {
 public:
  explicit ZstdWriter(ByteSink& sink) : sink_(sink) { ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1); }

  void Write(std::string_view bytes) override {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    while (input.pos < input.size) Compress(input, ZSTD_e_continue);
  }

  void Finish() override {
    ZSTD_inBuffer nothing{nullptr, 0, 0};
    while (Compress(nothing, ZSTD_e_end) > 0) continue;
  }

 private:
  // Returns the bytes that are still held back.
  size_t Compress(ZSTD_inBuffer& input, ZSTD_EndDirective directive) {
    ZSTD_outBuffer output{output_.data(), kOutputBytes, 0};
    const size_t status = ZSTD_compressStream2(context_.get(), &output, &input, directive);
    if (ZSTD_isError(status) != 0) Throw(ErrorKind::kTransient, "cannot compress: {}", ZSTD_getErrorName(status));
    sink_.Write({output_.data(), output.pos});
    return status;
  }

  ByteSink& sink_;
  Buffer output_{kOutputBytes};
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

}  // namespace

Compression TakeCompressionSuffix(std::string_view& name) {
  constexpr std::pair<std::string_view, Compression> kSuffixes[] = {{".gz", Compression::kGzip},
                                                                    {".gzip", Compression::kGzip},
                                                                    {".zst", Compression::kZstd},
                                                                    {".zstd", Compression::kZstd}};
  for (const auto& [suffix, compression] : kSuffixes) {
    if (!absl::EndsWithIgnoreCase(name, suffix)) continue;
    name.remove_suffix(suffix.size());
    return compression;
  }
  return Compression::kNone;
}

std::string_view CompressionSuffix(Compression compression) {
  if (compression == Compression::kNone) return "";
  return compression == Compression::kGzip ? ".gz" : ".zst";
}

std::unique_ptr<ByteStream> Decompress(std::unique_ptr<ByteStream> stored, Compression compression, std::string path) {
  if (compression == Compression::kNone) return stored;
  if (compression == Compression::kGzip) return std::make_unique<GzipStream>(std::move(stored), std::move(path));
  return std::make_unique<ZstdStream>(std::move(stored), std::move(path));
}

std::unique_ptr<Compressor> Compressor::Make(Compression compression, ByteSink& sink) {
  if (compression == Compression::kNone) return std::make_unique<PlainWriter>(sink);
  if (compression == Compression::kGzip) return std::make_unique<GzipWriter>(sink);
  return std::make_unique<ZstdWriter>(sink);
}

}  // namespace sluice
