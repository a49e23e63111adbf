#include "common/base/descriptor.h"

#include <fcntl.h>
#include <isa-l/crc64.h>
#include <unistd.h>
#include <xxhash.h>

#include <cerrno>

#include "common/base/error.h"

namespace sluice {

// A CRC, which ISA-L computes several times as fast as Checksum.
Extent ExtentOf(int64_t offset, std::string_view bytes) {
  return {offset, std::ssize(bytes),
          crc64_ecma_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size())};
}

bool Extent::Describes(std::string_view bytes) const { return ExtentOf(offset, bytes).checksum == checksum; }

uint64_t Checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor Descriptor::Open(const std::string& path, int flags, unsigned mode) {
  const int number = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (number < 0) ThrowErrno(ErrorKind::kTransient, (flags & O_CREAT) != 0 ? "create" : "open", path);
  return {number, path};
}

size_t Descriptor::ReadAt(int64_t offset, char* into, size_t count) const {
  size_t done = 0;
  while (done < count) {
    const ssize_t got = pread(number_, into + done, count - done, offset + static_cast<int64_t>(done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) ThrowErrno(ErrorKind::kTransient, "read", path_);
    if (got > 0) done += static_cast<size_t>(got);
  }
  return done;
}

void Descriptor::WriteAt(int64_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t put = pwrite(number_, bytes.data(), bytes.size(), offset);
    if (put < 0 && errno != EINTR) ThrowErrno(ErrorKind::kTransient, "write", path_);
    if (put > 0) {
      bytes.remove_prefix(static_cast<size_t>(put));
      offset += put;
    }
  }
}

void Descriptor::Sync() const {
  if (fsync(number_) != 0) ThrowErrno(ErrorKind::kTransient, "sync", path_);
}

Extent Descriptor::WriteChecked(int64_t offset, std::string_view bytes) const {
  WriteAt(offset, bytes);
  return ExtentOf(offset, bytes);
}

void Descriptor::ReadChecked(const Extent& extent, char* into) const {
  const auto size = static_cast<size_t>(extent.size);
  if (ReadAt(extent.offset, into, size) != size || !extent.Describes({into, size})) {
    Throw(ErrorKind::kTransient, "{} fails its checksum at byte {}", path_, extent.offset);
  }
}

}  // namespace sluice
