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

// These libraries are not instrumented, so the sanitizer sees their calls of malloc and memcpy but not the atomics that
// order them.
const char* __tsan_default_suppressions() {
  return "called_from_lib:libzmq.so\n"
         // ZeroMQ's threads decrypt frames with this.
         "called_from_lib:libsodium.so\n"
         // They also copy the gate's replies with the shared C++ library's strings. Our code has its own instances.
         "race:libstdc++-v3/include/bits/char_traits.h\n"
         // The last holder of an IPC reader may be Arrow's own I/O thread. Its locks must stay visible.
         "race:libarrow.so\n"
         // Each frees what another thread has used, after a reference count of its own: a version of the store, an
         // exception and its message, and a listing of S3.
         "race:rocksdb::Version::Unref\n"
         "race:exception_ptr::_M_release\n"
         "race:cow_string.h\n"
         "race:libaws-cpp-sdk-s3.so\n"
         // OpenSSL reads its table of algorithms without a lock.
         "race:ossl_ht_get\n"
         // That test's children exit with copies of threads that only their parent can join.
         "thread:CommitTest::StageAndAssemble\n";
}

}  // extern "C"
