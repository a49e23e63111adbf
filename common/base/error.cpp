#include "common/base/error.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace sluice {

std::string FormatArgs(fmt::string_view format, fmt::format_args args) { return fmt::vformat(format, args); }

void ThrowFormatted(ErrorKind kind, fmt::string_view format, fmt::format_args args) {
  throw Error(kind, fmt::vformat(format, args));
}

void ThrowErrno(ErrorKind kind, std::string_view action, std::string_view path) {
  const int code = errno;
  Throw(kind, "cannot {} {}: {}", action, path, std::generic_category().message(code));
}

void InvariantBroken(const char* condition, const char* file, int line) {
  fmt::print(stderr, "sluice: internal error at {}:{}: {}\n", file, line, condition);
  std::abort();
}

}  // namespace sluice
