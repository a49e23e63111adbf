// Arrow IPC files, in and out. Streams in that format are read too.
#pragma once

#include "common/base/module.h"
#include "common/connector/file/format.h"

namespace sluice {

// Its functions load this folder's module, and call those that module.cpp exports.
inline const FileFormat& ArrowFormat() {
  static constexpr auto kLoaded = []() -> const FileFormat& {
    return FromModule<const FileFormat>("arrow", "kArrowFunctions");
  };
  static constexpr FileFormat kFormat{
      .name = "arrow",
      .extensions = "arrow|feather|ipc|arrows",
      .binary = true,
      .bind_decoder =
          [](const Option& read, const FileSet& files, const Schema& declared, std::span<const std::string> hints) {
            return kLoaded().bind_decoder(read, files, declared, hints);
          },
      .open_decoder = [](std::string_view state) { return kLoaded().open_decoder(state); },
      .bind_encoder = [](const Option& write, const Schema& schema) { return kLoaded().bind_encoder(write, schema); },
      .open_encoder = [](std::string_view state) { return kLoaded().open_encoder(state); },
  };
  return kFormat;
}

}  // namespace sluice
