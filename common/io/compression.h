// gzip and zstd around a whole file. Both allow members to follow each other, so outputs can be joined as they are.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "common/io/byte_sink.h"
#include "common/io/byte_stream.h"

namespace sluice {

// Stored in plans: append only.
enum class Compression : uint8_t { kNone, kGzip, kZstd };
inline constexpr std::string_view kCompressionNames = "none|gzip|zstd";

// Removes a final ".gz" or ".zst", in any letter case, and returns what it stood for.
Compression TakeCompressionSuffix(std::string_view& name);
std::string_view CompressionSuffix(Compression compression);

// Throws if the bytes are damaged or cut short. `path` is for messages.
std::unique_ptr<ByteStream> Decompress(std::unique_ptr<ByteStream> stored, Compression compression, std::string path);

// Writes one member.
class Compressor : public ByteSink {
 public:
  // The sink outlives the result.
  static std::unique_ptr<Compressor> Make(Compression compression, ByteSink& sink);

  virtual void Finish() = 0;
};

}  // namespace sluice
