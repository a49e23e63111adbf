// The commands that look at a cluster's jobs and workers: jobs, status, cancel and workers.
#include <algorithm>

#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/summary.h"
#include "cli/table.h"
#include "common/wire/status_json.h"

namespace sluice {
namespace {

struct Arguments {
  ClusterOptions cluster;
  std::string state_folder;
  JobId job;
  bool json = false;
  bool wait = false;

  // Without a cluster, the history of this user's embedded runs.
  std::unique_ptr<Session> OpenHistory() const {
    return cluster.given() ? cluster.Connect() : std::make_unique<Session>(EmbeddedOptions{state_folder});
  }
};

Arguments& DeclareArguments(const Command& command) {
  auto& arguments = command.Keep<Arguments>();
  arguments.cluster.Declare(command);
  command.Flag("--json", arguments.json, "Prints JSON");
  return arguments;
}

void DeclareHistory(const Command& command, Arguments& arguments) {
  command.Text("--state", "DIR", arguments.state_folder, "Without a cluster: the state folder of embedded runs");
}

void PrintJobs(const std::vector<JobStatus>& jobs, bool as_json) {
  if (as_json) return PrintResult(JobsJson(jobs));
  if (jobs.empty()) return PrintMessage("There are no jobs.");
  Table table{.heading = {{"job", "status", "submitted (UTC)", "seconds", "done", "rows read", "workflow"}},
              .right_aligned = {false, false, false, true, true, true}};
  for (const JobStatus& job : jobs) {
    table.rows.push_back({job.id, std::string(StateName(job.state)), TimeText(job.submitted_microseconds),
                          Format("{:.1f}", job.seconds), Format("{:.0f}%", 100 * job.progress),
                          WithCommas(job.rows_read), job.workflow});
  }
  PrintResult(table.ToString());
}

void PrintStatus(const JobStatus& status, bool as_json) {
  PrintResult(as_json ? JobJson(status) : SummaryText(status));
}

void PrintWorkers(std::vector<WorkerStatus> workers, bool as_json) {
  std::sort(workers.begin(), workers.end(), [](const auto& left, const auto& right) { return left.name < right.name; });
  if (as_json) return PrintResult(WorkersJson(workers));
  if (workers.empty()) return PrintMessage("No worker is connected; start one with `sluice worker`.");
  Table table{.heading = {{"worker", "state", "address", "running", "threads", "memory", "speed"}},
              .right_aligned = {false, false, false, true, true, true, true}};
  for (const WorkerStatus& worker : workers) {
    table.rows.push_back({worker.name, std::string(StateName(worker.state)), worker.address, WithCommas(worker.running),
                          WithCommas(worker.threads), WithCommas(worker.memory_bytes / 1'000'000) + " MB",
                          Format("{:.2f}", worker.speed)});
  }
  PrintResult(table.ToString());
}

int ShowStatus(const Arguments& arguments) {
  const std::unique_ptr<Session> session = arguments.OpenHistory();
  JobStatus status = session->Status(arguments.job);
  if (arguments.wait) status = session->Watch(arguments.job);
  PrintStatus(status, arguments.json);
  return arguments.wait ? ExitStatusOf(status) : kExitDone;
}

int CancelJob(const Arguments& arguments) {
  const JobStatus status = arguments.cluster.Connect()->Cancel(arguments.job);
  PrintStatus(status, arguments.json);
  if (status.state == JobState::kCancelled) return kExitDone;
  PrintMessage(Format("It was too late to cancel job {}.", status.id));
  return kExitFailed;
}

}  // namespace

void AddJobsCommand(const Command& program) {
  const Command command = program.Subcommand("jobs", "Lists the jobs under way, and the last 500 that have ended");
  Arguments& arguments = DeclareArguments(command);
  DeclareHistory(command, arguments);
  command.Examples({"sluice jobs --master etl1:7450 --key admin.key"});
  command.OnRun([&] {
    PrintJobs(arguments.OpenHistory()->Jobs(), arguments.json);
    return kExitDone;
  });
}

void AddStatusCommand(const Command& program) {
  const Command command = program.Subcommand("status", "Shows a job; with --json, also each of its tasks");
  Arguments& arguments = DeclareArguments(command);
  DeclareHistory(command, arguments);
  command.Argument("JOB", arguments.job, "The job's id");
  command.Flag("--wait", arguments.wait, "Waits for its end, and exits as `run` would");
  command.Examples({"sluice status 7k2m9x4q0c1d --wait --master etl1:7450 --key admin.key"});
  command.OnRun([&] { return ShowStatus(arguments); });
}

void AddCancelCommand(const Command& program) {
  const Command command = program.Subcommand("cancel", "Stops a job; it publishes nothing");
  Arguments& arguments = DeclareArguments(command);
  command.Argument("JOB", arguments.job, "The job's id");
  command.Examples({"sluice cancel 7k2m9x4q0c1d --master etl1:7450 --key admin.key"});
  command.OnRun([&] { return CancelJob(arguments); });
}

void AddWorkersCommand(const Command& program) {
  const Command command = program.Subcommand("workers", "Lists a cluster's workers, with their measured speeds");
  Arguments& arguments = DeclareArguments(command);
  command.Examples({"sluice workers --master etl1:7450 --key admin.key"});
  command.OnRun([&] {
    PrintWorkers(arguments.cluster.Connect()->Workers(), arguments.json);
    return kExitDone;
  });
}

}  // namespace sluice
