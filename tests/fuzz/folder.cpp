#include "tests/fuzz/folder.h"

#include <fcntl.h>

#include <cstdlib>

#include "common/base/descriptor.h"
#include "common/io/file_store.h"
#include "common/io/local_files.h"
#include "master/catalog/rights.h"
#include "master/compile/compile.h"

namespace sluice::fuzz {
namespace {

constexpr int64_t kMemoryBytes = 1 << 30;

const std::string& Folder() {
  static const std::string folder = [] {
    const char* made_by_the_script = std::getenv("SLUICE_FUZZ_FOLDER");
    SLUICE_CHECK(made_by_the_script != nullptr);
    return ResolvePath(made_by_the_script);
  }();
  return folder;
}

}  // namespace

std::string PathOf(std::string_view name) { return JoinPath(Folder(), name); }

std::string ReadFile(const std::string& path) {
  std::string content(LocalStore()->Find(path).value().size, '\0');
  Descriptor::Open(path, O_RDONLY).ReadAt(0, content.data(), content.size());
  return content;
}

void WriteFile(const std::string& path, std::string_view content) {
  // A file that is truncated and written again is flushed to disk when it is closed.
  LocalStore()->RemoveFile(path);
  Descriptor::Open(path, O_WRONLY | O_CREAT).WriteAt(0, content);
}

std::string EncodedPlanOf(Submission submission) {
  submission.folder = PathOf("tables");
  const Rights rights{.grants = {.writable = {submission.folder}}, .state_folder = PathOf("state")};
  const std::string plan = EncodePlan(Compile(submission, {.memory_bytes = kMemoryBytes}, rights));
  [&]() noexcept { SLUICE_CHECK(EncodePlan(DecodePlan(plan)) == plan); }();
  return plan;
}

}  // namespace sluice::fuzz
