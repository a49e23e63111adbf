#include "common/base/codec.h"

#include <bit>
#include <limits>

#include "common/base/error.h"

namespace sluice {

static_assert(std::endian::native == std::endian::little, "stored formats are little-endian");

void Encoder::PutBytes(const void* data, size_t size) { bytes_.append(static_cast<const char*>(data), size); }

void Encoder::PutCount(size_t count) {
  SLUICE_CHECK(count <= std::numeric_limits<uint32_t>::max());
  Put(static_cast<uint32_t>(count));
}

void Encoder::Put(const std::string& value) {
  PutCount(value.size());
  bytes_ += value;
}

void Decoder::Damaged() {
  Throw(ErrorKind::kFailed, "a stored record or message is damaged, or comes from a newer version of sluice");
}

void Decoder::GetBytes(void* data, size_t size) {
  if (size > rest_.size()) Damaged();
  std::memcpy(data, rest_.data(), size);
  rest_.remove_prefix(size);
}

size_t Decoder::GetCount() {
  const auto count = Next<uint32_t>();
  if (count > rest_.size()) Damaged();
  return count;
}

void Decoder::Get(bool& value) { value = Next<uint8_t>() != 0; }

void Decoder::Get(std::string& value) {
  value.resize(GetCount());
  GetBytes(value.data(), value.size());
}

void Decoder::ExpectEnd() const {
  if (!rest_.empty()) Damaged();
}

}  // namespace sluice
