#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "cli/commands.h"

// The sanitizers need their own allocator.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#include <dlfcn.h>
#include <mimalloc-new-delete.h>

// RocksDB asks malloc for the size of blocks that came from `new`, which are mimalloc's and would crash it.
extern "C" size_t malloc_usable_size(void* block) noexcept {
  static const auto of_malloc = reinterpret_cast<size_t (*)(void*)>(dlsym(RTLD_NEXT, "malloc_usable_size"));
  return mi_is_in_heap_region(block) ? mi_usable_size(block) : of_malloc(block);
}
#endif

int main(int argc, char** argv) {
  // A closed socket or a file size limit must come back as an error from the call, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const int status = sluice::RunCommandLine(argc, argv, [](const sluice::Command& program) {
    sluice::AddRunCommand(program);
    sluice::AddCheckCommand(program);
    sluice::AddExplainCommand(program);
    sluice::AddPreviewCommand(program);
    sluice::AddQueryCommand(program);
    sluice::AddCompileCommand(program);
    sluice::AddCopyCommand(program);
    sluice::AddViewsCommand(program);
    sluice::AddConnectionsCommand(program);
    sluice::AddUsersCommand(program);
    sluice::AddCursorsCommand(program);
    sluice::AddCacheCommand(program);
    sluice::AddFunctionsCommand(program);
    sluice::AddAdviseCommand(program);
    sluice::AddMasterCommand(program);
    sluice::AddWorkerCommand(program);
    sluice::AddJobsCommand(program);
    sluice::AddStatusCommand(program);
    sluice::AddCancelCommand(program);
    sluice::AddWorkersCommand(program);
    sluice::AddKeysCommand(program);
    sluice::AddUiCommand(program);
    sluice::AddCompletionCommand(program);
    sluice::AddSchemaCommand(program);
  });
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  // The libraries' static objects take a millisecond or two to destroy, and only free memory.
  std::fflush(nullptr);
  std::quick_exit(status);
#endif
  return status;
}
