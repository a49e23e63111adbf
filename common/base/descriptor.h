// An open local file. Failures are transient Errors that name the path, since another machine may not share them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

namespace sluice {

// Some bytes of a file, with their checksum.
struct Extent {
  int64_t offset = 0;
  int64_t size = 0;
  uint64_t checksum = 0;

  int64_t end() const { return offset + size; }
  bool Describes(std::string_view bytes) const;
  static auto Fields(auto& self) { return std::tie(self.offset, self.size, self.checksum); }
};

Extent ExtentOf(int64_t offset, std::string_view bytes);

// For names and versions.
uint64_t Checksum(std::string_view bytes);

// Reads and writes carry their offset, so threads may share one.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(int number, std::string path) : number_(number), path_(std::move(path)) {}
  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(path_, other.path_);
    return *this;
  }
  ~Descriptor();

  // `flags` are open(2)'s; O_CLOEXEC is added.
  static Descriptor Open(const std::string& path, int flags, unsigned mode = 0666);

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }
  const std::string& path() const { return path_; }

  // Fewer than `count` only at the end of the file.
  size_t ReadAt(int64_t offset, char* into, size_t count) const;
  void WriteAt(int64_t offset, std::string_view bytes) const;
  void Sync() const;

  Extent WriteChecked(int64_t offset, std::string_view bytes) const;
  // Throws if the bytes are not the ones that were written.
  void ReadChecked(const Extent& extent, char* into) const;

 private:
  int number_ = -1;
  std::string path_;
};

}  // namespace sluice
