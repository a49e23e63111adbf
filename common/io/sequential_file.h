// A local file that is written from start to end.
//
// Once a lasting file is large it bypasses the page cache (O_DIRECT). That saves the kernel's copy and page allocation,
// and the disk works while the rows are made, so the final sync finds nothing left to write.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/descriptor.h"
#include "common/data/buffer.h"
#include "common/io/file_store.h"

namespace sluice {

class SequentialFile : public OutputFile {
 public:
  // Goes on after the first `kept_bytes` of a file that is open for reading and writing.
  SequentialFile(Descriptor file, int64_t kept_bytes, Lifetime lifetime);

  void Write(std::string_view bytes) override;
  // Hands all bytes so far to the file system. Until Close, the file may go on past size().
  void Flush();
  void Close() override;

  int64_t size() const { return buffer_offset_ + static_cast<int64_t>(filled_); }
  const Descriptor& descriptor() const { return file_; }

 private:
  enum class Mode : uint8_t { kTemporary, kSmall, kDirect, kCached };

  void UseBuffer(size_t bytes, size_t alignment);
  void SetMode(Mode mode);

  Descriptor file_;
  Buffer memory_;
  char* buffer_ = nullptr;
  size_t buffer_bytes_ = 0;
  int64_t buffer_offset_;
  int64_t first_offset_;
  size_t filled_ = 0;
  Mode mode_;
};

}  // namespace sluice
