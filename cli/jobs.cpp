// The commands that look at a cluster's jobs and workers: jobs, status, cancel and workers.
#include <algorithm>

#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/summary.h"
#include "cli/table.h"
#include "common/text/format_scalar.h"
#include "common/text/json_writer.h"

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

std::string TimeText(int64_t microseconds) {
  char text[kMaxScalarBytes];
  return {text, WriteTimestamp(microseconds - microseconds % 1'000'000, text)};
}

void WriteJob(const JobStatus& status, JsonWriter& json) {
  WriteSummaryMembers(status, json);
  json.Member("owner", status.owner);
  json.Member("submitted", TimeText(status.submitted_microseconds) + "Z");
}

void WriteSpan(const AttemptSpan& span, JsonWriter& json) {
  json.Object([&] {
    json.Member("attempt", span.attempt);
    json.Member("stage", span.stage);
    json.Member("worker", span.worker);
    json.Member("begin", span.range.begin);
    json.Member("end", span.range.end);
    json.Member("start_seconds", span.start_seconds);
    json.Member("end_seconds", span.end_seconds);
    json.Member("origin", OriginName(span.origin));
    json.Member("outcome", OutcomeName(span.outcome));
  });
}

void WriteWorker(const WorkerStatus& worker, JsonWriter& json) {
  json.Object([&] {
    json.Member("name", worker.name);
    json.Member("state", StateName(worker.state));
    json.Member("address", worker.address);
    json.Member("threads", worker.threads);
    json.Member("running", worker.running);
    json.Member("memory_bytes", worker.memory_bytes);
    json.Member("speed", worker.speed);
    json.Member("transfer_bytes_per_second", worker.transfer_bytes_per_second);
    json.Member("busy_seconds", worker.busy_seconds);
    json.Member("seconds_connected", worker.seconds_connected);
  });
}

void PrintJobs(const std::vector<JobStatus>& jobs, bool as_json) {
  if (as_json) {
    JsonWriter json;
    json.Array(jobs, [&](const JobStatus& job) { json.Object([&] { WriteJob(job, json); }); });
    return PrintResult(json.Take());
  }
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
  if (!as_json) return PrintResult(SummaryText(status));
  JsonWriter json;
  json.Object([&] {
    WriteJob(status, json);
    json.Key("timeline").Array(status.timeline, [&](const AttemptSpan& span) { WriteSpan(span, json); });
  });
  PrintResult(json.Take());
}

void PrintWorkers(std::vector<WorkerStatus> workers, bool as_json) {
  std::sort(workers.begin(), workers.end(), [](const auto& left, const auto& right) { return left.name < right.name; });
  if (as_json) {
    JsonWriter json;
    json.Array(workers, [&](const WorkerStatus& worker) { WriteWorker(worker, json); });
    return PrintResult(json.Take());
  }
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
  const Command command = program.Subcommand("jobs", "List the jobs under way, and the last 500 that have ended");
  Arguments& arguments = DeclareArguments(command);
  DeclareHistory(command, arguments);
  command.Examples({"sluice jobs --master etl1:7450 --key admin.key"});
  command.OnRun([&] {
    PrintJobs(arguments.OpenHistory()->Jobs(), arguments.json);
    return kExitDone;
  });
}

void AddStatusCommand(const Command& program) {
  const Command command = program.Subcommand("status", "Show a job; with --json, also each of its tasks");
  Arguments& arguments = DeclareArguments(command);
  DeclareHistory(command, arguments);
  command.Argument("JOB", arguments.job, "The job's id");
  command.Flag("--wait", arguments.wait, "Waits for its end, and exits as `run` would");
  command.Examples({"sluice status 7k2m9x4q0c1d --wait --master etl1:7450 --key admin.key"});
  command.OnRun([&] { return ShowStatus(arguments); });
}

void AddCancelCommand(const Command& program) {
  const Command command = program.Subcommand("cancel", "Stop a job; it publishes nothing");
  Arguments& arguments = DeclareArguments(command);
  command.Argument("JOB", arguments.job, "The job's id");
  command.Examples({"sluice cancel 7k2m9x4q0c1d --master etl1:7450 --key admin.key"});
  command.OnRun([&] { return CancelJob(arguments); });
}

void AddWorkersCommand(const Command& program) {
  const Command command = program.Subcommand("workers", "List a cluster's workers, with their measured speeds");
  Arguments& arguments = DeclareArguments(command);
  command.Examples({"sluice workers --master etl1:7450 --key admin.key"});
  command.OnRun([&] {
    PrintWorkers(arguments.cluster.Connect()->Workers(), arguments.json);
    return kExitDone;
  });
}

}  // namespace sluice
