// A batch as bytes, for shuffles, spill files and previews. The types are not stored, and neither is a checksum.
#pragma once

#include <span>
#include <string_view>

#include "common/data/column.h"

namespace sluice {

// Holds only what the rows refer to. The size is a multiple of 16, so that batches laid end to end stay aligned.
Buffer SerializeBatch(const Batch& batch);

// Safe on any bytes: damage to their structure throws a transient Error. If `bytes` is aligned to 16, the result
// shares its memory.
Batch DeserializeBatch(const Buffer& bytes, std::span<const Type> types);
Batch DeserializeBatch(std::string_view bytes, std::span<const Type> types);

}  // namespace sluice
