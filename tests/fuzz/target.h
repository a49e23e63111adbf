// What every fuzz target is: a function of some bytes that may throw an Error, and must do nothing worse.
// Include it once in a program, since it defines libFuzzer's entry.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/base/error.h"

namespace sluice::fuzz {

void TryInput(std::string_view input);

}  // namespace sluice::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    sluice::fuzz::TryInput({reinterpret_cast<const char*>(data), size});
  } catch (const sluice::Error&) {
    // Refusing bad input is right. Any other exception ends the process.
  }
  return 0;
}
