#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/summary.h"

namespace sluice {
namespace {

struct Arguments {
  std::string file;
  JobOptions job;
  std::string engine = "sluice";
  bool detach = false;
  bool json = false;
};

int Detach(const Arguments& arguments, const Submission& submission) {
  if (!arguments.job.session.cluster.given()) {
    Throw(ErrorKind::kUsage, "--detach needs --master: without a cluster, the job runs in this process");
  }
  const auto session = arguments.job.session.Open();
  const JobId job = session->Submit(submission);
  PrintResult(arguments.json ? SummaryJson(session->Status(job)) : job);
  return kExitDone;
}

int Run(const Arguments& arguments) {
  if (arguments.engine == "spark") Throw(ErrorKind::kUsage, "this version of sluice cannot run on Spark");
  const Submission submission = arguments.job.SubmissionOfFile(arguments.file);
  if (arguments.detach) return Detach(arguments, submission);
  return ReportOutcome(arguments.job.RunToEnd(submission), arguments.json);
}

}  // namespace

void AddRunCommand(const Command& program) {
  const Command command = program.Subcommand("run", "Runs a workflow");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("FILE", arguments.file, "The workflow");
  arguments.job.Declare(command);
  command.Choice("--engine", arguments.engine, {"sluice", "spark"}, "What runs the workflow");
  command.Flag("--detach", arguments.detach, "Prints the job's id, and leaves it running on the cluster");
  command.Flag("--json", arguments.json, "Prints the outcome as one JSON object");
  command.Examples({"sluice run sales.yaml", "sluice run sales.yaml -p day=2026-03-01 --memory 2GB",
                    "sluice run sales.yaml --master etl1:7400 --key admin.key --detach"});
  command.OnRun([&arguments] { return Run(arguments); });
}

}  // namespace sluice
