// The bytes of one input, wherever it is stored and however it is compressed or encoded.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace sluice {

// For one thread. Reads throw if the file differs from the one that was listed, or is damaged or cut short.
class InputFile {
 public:
  virtual ~InputFile() = default;

  // For messages.
  virtual const std::string& path() const = 0;

  // False where the bytes are decompressed or transcoded on the way. Such a file is read by one attempt, and a read
  // that goes backwards starts decoding again.
  virtual bool seekable() const = 0;

  // The stored size, which is the readable size only if seekable().
  virtual int64_t size() const = 0;

  // Reads `count` bytes from `offset`, and fewer only at the end.
  virtual size_t ReadAt(int64_t offset, char* into, size_t count) = 0;
};

}  // namespace sluice
