#include "common/base/module.h"

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <future>
#include <string>
#include <thread>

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

Error LoadFailure() {
  return {ErrorKind::kTransient,
          Format("cannot load a part of sluice, which must lie beside the program: {}", dlerror())};
}

// Arrow's allocator takes the thread that loads it for the main one. If that ends, a later thread that gets its stack
// crashes, so the thread that loads a module stays for good.
void* Load(const std::string& path) {
  if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD)) return handle;
  std::promise<void*> promise;
  std::future<void*> loaded = promise.get_future();
  std::thread([path, promise = std::move(promise)]() mutable {
    void* handle = dlopen(path.c_str(), RTLD_NOW);
    if (handle == nullptr) return promise.set_exception(std::make_exception_ptr(LoadFailure()));
    promise.set_value(handle);
    while (true) pause();
  }).detach();
  return loaded.get();
}

}  // namespace

void* FindInModule(std::string_view module, const char* name) {
  void* address = dlsym(Load(Format("{}sluice_{}.so", ProgramFolder(), module)), name);
  if (address == nullptr) throw LoadFailure();
  return address;
}

}  // namespace sluice
