// The one way to report a failure. Library exceptions and statuses become an Error where they arise.
#pragma once

#include <fmt/base.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sluice {

// Says who can mend the failure, and so what the master does about it. Stored in the journal: append only.
enum class ErrorKind : uint8_t {
  kUsage,      // A mistake in the command or the workflow: exit status 2.
  kFailed,     // Trying again would give the same failure: exit status 1.
  kTransient,  // A fault of one machine or moment: the task runs again, elsewhere if possible.
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

[[noreturn]] void ThrowFormatted(ErrorKind kind, fmt::string_view format, fmt::format_args args);
std::string FormatArgs(fmt::string_view format, fmt::format_args args);

// fmt::format without its heavy header.
template <typename... Args>
std::string Format(fmt::format_string<Args...> format, Args&&... args) {
  return FormatArgs(format.get(), fmt::make_format_args(args...));
}

// Messages say where the fault is and what to do about it.
template <typename... Args>
[[noreturn]] void Throw(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  ThrowFormatted(kind, format.get(), fmt::make_format_args(args...));
}

// Throws "cannot <action> <path>: <errno's text>".
[[noreturn]] void ThrowErrno(ErrorKind kind, std::string_view action, std::string_view path);

[[noreturn]] void InvariantBroken(const char* condition, const char* file, int line);

}  // namespace sluice

// For the program's own invariants, never for input: a broken one stops the process.
#define SLUICE_CHECK(condition)                               \
  (__builtin_expect(static_cast<bool>(condition), 1) ? void() \
                                                     : ::sluice::InvariantBroken(#condition, __FILE__, __LINE__))
