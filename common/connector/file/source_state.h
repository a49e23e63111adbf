// What the ConnectorSpec of a file source holds.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "common/connector/file/listing.h"

namespace sluice::files {

struct SourceState {
  uint8_t version = kStateVersion;
  Listing listing;
  std::string decoder;  // FileDecoder::state().

  static auto Fields(auto& self) { return std::tie(self.version, self.listing, self.decoder); }
};

}  // namespace sluice::files
