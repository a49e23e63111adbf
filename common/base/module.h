// Parts of the program that are loaded on first use, from a file beside it.
//
// Some libraries take tens of milliseconds just to load, which a job that does not need them should not pay.
#pragma once

#include <string_view>

namespace sluice {

// The address of an `extern "C"` name in a module made by sluice_module(). Thread-safe.
void* FindInModule(std::string_view module, const char* name);

// The same for an object or function whose declaration is at hand.
template <typename T>
T& FromModule(std::string_view module, const char* name) {
  return *reinterpret_cast<T*>(FindInModule(module, name));
}

}  // namespace sluice
