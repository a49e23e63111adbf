#include "common/log/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "common/base/error.h"
#include "common/text/format.h"

namespace sluice {
namespace {

std::atomic<LogLevel> least_level = LogLevel::kWarning;
std::atomic<LogFormat> line_format = LogFormat::kText;

spdlog::logger& Logger() {
  // Never destroyed, since threads may log while the process ends.
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("sluice", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("%l: %v");
    return made;
  }();
  return *logger;
}

}  // namespace

void StartServerLog(LogFormat format) {
  line_format = format;
  least_level = LogLevel::kInfo;
  Logger().set_pattern(format == LogFormat::kJson ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                                                  : "%Y-%m-%dT%H:%M:%S.%eZ %l: %v",
                       spdlog::pattern_time_type::utc);
}

void LogFormatted(LogLevel level, fmt::string_view format, fmt::format_args args) {
  if (level < least_level) return;
  constexpr std::array kLevels{spdlog::level::info, spdlog::level::warn};
  std::string line = FormatArgs(format, args);
  // Names come from peers, and must not be able to forge a line.
  std::replace_if(line.begin(), line.end(), [](unsigned char byte) { return byte < ' '; }, ' ');
  if (line_format == LogFormat::kJson) AppendJsonString(std::exchange(line, ""), line);
  Logger().log(kLevels[static_cast<size_t>(level)], spdlog::string_view_t(line));
}

}  // namespace sluice
