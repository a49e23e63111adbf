#include "cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "cli/command.h"
#include "cli/table.h"

namespace sluice {
namespace {

constexpr size_t kBarWidth = 24;
constexpr const char* kWipeLine = "\r\x1b[K";

}  // namespace

Progress::~Progress() {
  if (drawn_) std::fputs(kWipeLine, stderr);
}

void Progress::Show(const JobStatus& status) {
  winsize terminal{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) != 0) {
    if (status.message != last_message_ && !status.message.empty() && !IsFinal(status.state))
      PrintMessage(status.message);
    last_message_ = status.message;
    return;
  }
  const double done = std::clamp(status.progress, 0.0, 1.0);
  const std::string bar(static_cast<size_t>(done * kBarWidth), '=');
  std::string line = Format("[{:<{}}] {:3.0f}%  {:.1f} s  {} read  {}", bar, kBarWidth, done * 100, status.seconds,
                            CountOf(status.rows_read, "row"),
                            status.state == JobState::kWaiting ? status.message : StateName(status.state));
  // A line that wraps could not be wiped.
  if (terminal.ws_col > 0 && line.size() >= terminal.ws_col) line.resize(terminal.ws_col - 1U);
  std::fputs((kWipeLine + line).c_str(), stderr);
  drawn_ = true;
}

}  // namespace sluice
