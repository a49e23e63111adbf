#include "common/data/buffer.h"

#include <algorithm>

namespace sluice {

Buffer::Buffer(size_t size) : size_(size) {
  // Units of 16 bytes give the alignment, in one allocation with the reference count.
  auto units = std::make_shared_for_overwrite<__int128[]>((size + kPadding + 15) / 16);
  char* start = reinterpret_cast<char*>(units.get());
  memory_ = std::shared_ptr<char>(std::move(units), start);
}

Buffer Buffer::Filled(size_t size, unsigned char byte) {
  Buffer buffer(size);
  std::memset(buffer.data(), byte, size);
  return buffer;
}

Buffer Buffer::Bundle(std::vector<Buffer> buffers) {
  Buffer bundle;
  for (const Buffer& buffer : buffers) bundle.size_ += buffer.size_;
  const auto held = std::make_shared<std::vector<Buffer>>(std::move(buffers));
  bundle.memory_ = std::shared_ptr<char>(held, reinterpret_cast<char*>(held.get()));
  return bundle;
}

Buffer Buffer::Slice(size_t offset, size_t size) const {
  Buffer slice;
  slice.memory_ = std::shared_ptr<char>(memory_, memory_.get() + offset);
  slice.size_ = size;
  return slice;
}

void Buffer::Reallocate(size_t size, size_t kept) {
  Buffer larger(size);
  if (kept > 0) std::memcpy(larger.data(), data(), kept);
  *this = std::move(larger);
}

void Arena::Grow(size_t size) {
  constexpr size_t kFirstBlockBytes = 4 << 10;
  constexpr size_t kLargestBlockBytes = 256 << 10;
  left_ = std::max(size, std::clamp(bytes_, kFirstBlockBytes, kLargestBlockBytes));
  next_ = blocks_.emplace_back(left_).data();
  bytes_ += left_;
}

}  // namespace sluice
