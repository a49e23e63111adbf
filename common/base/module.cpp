#include "common/base/module.h"

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <string>

#include "common/base/error.h"

namespace sluice {
namespace {

// With a final slash.
std::string ProgramFolder() {
  constexpr const char* kOwnProgram = "/proc/self/exe";
  std::string path(PATH_MAX, '\0');
  if (readlink(kOwnProgram, path.data(), path.size()) < 0) ThrowErrno(ErrorKind::kTransient, "read", kOwnProgram);
  return path.substr(0, path.rfind('/') + 1);
}

}  // namespace

void* FindInModule(std::string_view module, const char* name) {
  const std::string path = Format("{}sluice_{}.so", ProgramFolder(), module);
  void* handle = dlopen(path.c_str(), RTLD_NOW);
  void* address = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (address == nullptr) {
    Throw(ErrorKind::kTransient, "cannot load a part of sluice, which must lie beside the program: {}", dlerror());
  }
  return address;
}

}  // namespace sluice
