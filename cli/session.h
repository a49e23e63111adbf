// A client's line to a master: one that runs in this process with its workers, or one across the network.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/codec.h"
#include "common/plan/submission.h"
#include "common/wire/status.h"
#include "master/compile/workflow_maker.h"

namespace sluice {

// Empty and zero mean the default.
struct EmbeddedOptions {
  std::string state_folder;  // DefaultStateFolder().
  int workers = 0;           // One.
  int threads = 0;           // Of each worker; together, all cores.
  int64_t memory_bytes = 0;  // For the whole process; a share of the machine or its cgroup.
  int64_t cache_bytes = 0;   // kDefaultCacheBytes.
  WorkflowMaker make_workflow;
};

struct RemoteOptions {
  std::string address;  // HOST:PORT
  std::string key_file;
};

// Under the user's XDG state folder.
std::string DefaultStateFolder();

// For one thread. Calls throw an Error when the master refuses, or cannot be reached.
class Session {
 public:
  explicit Session(const EmbeddedOptions& options);
  explicit Session(const RemoteOptions& options);
  ~Session();

  // Returns once the master has the job. Mistakes in the workflow come later, as a failed job with `usage_mistake`.
  JobId Submit(const Submission& submission);

  // Waits for the job's end, through restarts of the master, and calls `on_progress` (if any) about five times a
  // second until then. SIGINT or SIGTERM cancels the job, and the wait goes on; a second one ends the process.
  JobStatus Wait(const JobId& job, const std::function<void(const JobStatus&)>& on_progress = {});
  // Waits likewise, but a signal ends this process and leaves the job alone.
  JobStatus Watch(const JobId& job);

  JobStatus Status(const JobId& job);
  // Returns the final status: "succeeded" if publishing had begun.
  JobStatus Cancel(const JobId& job);
  // Newest first.
  std::vector<JobStatus> Jobs();
  std::vector<WorkerStatus> Workers();

  // Any request of requests.h.
  template <typename Kind>
  typename Kind::Answer Ask(const Kind& request) {
    return Decode<typename Kind::Answer>(Call(Kind::kKind, Encode(request)));
  }

 private:
  std::string Call(std::string_view kind, std::string body);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
