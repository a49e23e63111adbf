#include "cli/session.h"

#include <pwd.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>

#include "cli/embedded.h"
#include "common/log/log.h"
#include "common/net/threads.h"
#include "common/wire/requests.h"

namespace sluice {
namespace {

constexpr double kResendSeconds = 1;
constexpr double kPatienceSeconds = 10;
// A job goes on without its client, but scripts should not wait for ever for a master that is gone.
constexpr double kRestartPatienceSeconds = 900;
constexpr double kAbsenceNoticeSeconds = 3;
constexpr double kShutdownSeconds = 5;

}  // namespace

std::string DefaultStateFolder() {
  // The XDG rules say to ignore a relative path.
  if (const char* state = std::getenv("XDG_STATE_HOME"); state != nullptr && *state == '/') {
    return Format("{}/sluice", state);
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') {
    const passwd* user = getpwuid(getuid());
    if (user == nullptr) Throw(ErrorKind::kUsage, "this user has no home folder; name a state folder with --state DIR");
    home = user->pw_dir;
  }
  return Format("{}/.local/state/sluice", home);
}

struct Session::State {
  // Gives nothing if `interruption` rings first.
  std::optional<std::string> Call(std::string_view kind, std::string body, double patience_seconds,
                                  const Bell* interruption = nullptr) {
    if (embedded) return line->Call(kind, std::move(body), INFINITY, [] { return false; }, interruption);
    // Counted in checks rather than by the clock, so that a pause of this process is not blamed on the master.
    int checks = 0;
    const auto gives_up = [&] {
      const bool is_waiting = patience_seconds > kPatienceSeconds;
      if (++checks == std::lround(kAbsenceNoticeSeconds / Line::kGiveUpCheckSeconds) && is_waiting) {
        LogWarning("no answer from the master at {}; waiting for it to come back", address);
      }
      if (checks * Line::kGiveUpCheckSeconds < patience_seconds) return false;
      Throw(ErrorKind::kFailed, "no answer from a master at {} in {:g} s; is `sluice master` listening there?", address,
            patience_seconds);
    };
    return line->Call(kind, std::move(body), kResendSeconds, gives_up, interruption);
  }

  std::optional<JobStatus> AwaitEnd(const JobId& job, const std::function<void(const JobStatus&)>& on_progress,
                                    const Bell* interruption) {
    const std::string request = Encode(StatusRequest{job, true});
    while (const auto answer = Call(StatusRequest::kKind, request, kRestartPatienceSeconds, interruption)) {
      auto status = Decode<JobStatus>(*answer);
      if (IsFinal(status.state)) return status;
      if (on_progress) on_progress(status);
    }
    return std::nullopt;
  }

  std::string address;
  std::unique_ptr<EmbeddedCluster> embedded;
  std::unique_ptr<Network> network;
  std::unique_ptr<Line> line;
};

Session::Session(const EmbeddedOptions& options) : state_(std::make_unique<State>()) {
  state_->embedded = std::make_unique<EmbeddedCluster>(options);
  state_->line = std::make_unique<Line>(state_->embedded->network());
}

Session::Session(const RemoteOptions& options) : state_(std::make_unique<State>()) {
  const Address address = Address::Parse(options.address, kDefaultMasterPort);
  const Key key = ReadKeyFile(options.key_file);
  state_->address = address.ToString();
  state_->network = std::make_unique<Network>(key);
  state_->line = std::make_unique<Line>(*state_->network, address, key.master_public_key);
}

// A cancelled attempt may hang in a call that nothing can interrupt.
Session::~Session() {
  RunWithin(kShutdownSeconds, [state = state_.release()] { delete state; });
}

std::string Session::Call(std::string_view kind, std::string body) {
  return *state_->Call(kind, std::move(body), kPatienceSeconds);
}

JobId Session::Submit(const Submission& submission) {
  // From here on, a signal must reach Wait rather than leave the job half done.
  if (state_->embedded) StopSignal();
  return Ask(SubmitRequest{RandomName(kJobIdLength), submission});
}

JobStatus Session::Wait(const JobId& job, const std::function<void(const JobStatus&)>& on_progress) {
  while (true) {
    if (std::optional<JobStatus> status = state_->AwaitEnd(job, on_progress, &StopSignal())) return std::move(*status);
    Ask(CancelRequest{job});
  }
}

JobStatus Session::Watch(const JobId& job) { return *state_->AwaitEnd(job, {}, nullptr); }

JobStatus Session::Status(const JobId& job) { return Ask(StatusRequest{job}); }

JobStatus Session::Cancel(const JobId& job) { return Watch(Ask(CancelRequest{job})); }

std::vector<JobStatus> Session::Jobs() { return Ask(JobsRequest{}); }

std::vector<WorkerStatus> Session::Workers() { return Ask(WorkersRequest{}); }

}  // namespace sluice
