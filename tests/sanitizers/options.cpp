// The sanitizers' settings. They are built in, since tests start the program with an environment of their own.
//
// Reports go to files, which scripts/test looks for: a test that expects a process to fail, or kills it, sees none.
#define SLUICE_COMMON_OPTIONS                                                          \
  "log_path='" SLUICE_BUILD "/reports/report' external_symbolizer_path='" SLUICE_BUILD \
  "/llvm-symbolizer' handle_abort=1 handle_sigill=1 "

extern "C" {

// An allocator that gives memory back reads the clock, and libfaketime's clock allocates.
const char* __asan_default_options() { return SLUICE_COMMON_OPTIONS "allocator_release_to_os_interval_ms=-1"; }
const char* __ubsan_default_options() { return SLUICE_COMMON_OPTIONS "print_stacktrace=1"; }
const char* __tsan_default_options() { return SLUICE_COMMON_OPTIONS "second_deadlock_stack=1"; }

}  // extern "C"
