// The log, on stderr. spdlog stays behind this header. Thread-safe. Never pass it a submission, a plan or a key.
#pragma once

#include <fmt/base.h>

#include <cstdint>

namespace sluice {

enum class LogLevel : uint8_t { kInfo, kWarning };

// In JSON, a line is an object with "time", "level" and "message".
enum class LogFormat : uint8_t { kText, kJson };

// Until this is called, as in an embedded run, only warnings are shown, and without the time.
void StartServerLog(LogFormat format);

void LogFormatted(LogLevel level, fmt::string_view format, fmt::format_args args);

template <typename... Args>
void LogInfo(fmt::format_string<Args...> format, Args&&... args) {
  LogFormatted(LogLevel::kInfo, format.get(), fmt::make_format_args(args...));
}

template <typename... Args>
void LogWarning(fmt::format_string<Args...> format, Args&&... args) {
  LogFormatted(LogLevel::kWarning, format.get(), fmt::make_format_args(args...));
}

}  // namespace sluice
