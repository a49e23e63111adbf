#include <fcntl.h>

#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/spark.h"
#include "cli/summary.h"
#include "common/base/descriptor.h"
#include "common/io/file_store.h"
#include "common/io/local_files.h"
#include "master/web/page.h"

namespace sluice {
namespace {

struct Arguments {
  std::string file;
  JobOptions job;
  std::string engine = "sluice";
  std::string report_file;
  SparkOptions spark;
  bool detach = false;
  bool json = false;
};

// The exit status stays the job's, since a script would take a failure to mean that nothing was published.
void WriteReport(const std::string& path, const JobStatus& status) {
  try {
    MakeFolders(ParentOf(path.starts_with('/') ? path : "./" + path), Durability::kLater);
    Descriptor::Open(path, O_WRONLY | O_CREAT | O_TRUNC).WriteAt(0, ReportHtml(status));
  } catch (const Error& problem) {
    PrintMessage(Format("warning: there is no report: {}", problem.what()));
  }
}

int Detach(const Arguments& arguments, const Submission& submission) {
  if (!arguments.report_file.empty()) Throw(ErrorKind::kUsage, "--report needs the job's end; leave out --detach");
  if (!arguments.job.session.cluster.given()) {
    Throw(ErrorKind::kUsage, "--detach needs --master: without a cluster, the job runs in this process");
  }
  const auto session = arguments.job.session.Open();
  const JobId job = session->Submit(submission);
  PrintResult(arguments.json ? SummaryJson(session->Status(job)) : job);
  return kExitDone;
}

int Run(const Arguments& arguments) {
  const bool on_spark = arguments.engine == "spark";
  if (on_spark && (arguments.detach || !arguments.report_file.empty())) {
    Throw(ErrorKind::kUsage, "--detach and --report do not go with --engine spark");
  }
  if (!on_spark && arguments.spark.given()) {
    Throw(ErrorKind::kUsage, "--spark-master and --spark-folder need --engine spark");
  }
  const Submission submission = arguments.job.SubmissionOfFile(arguments.file);
  if (arguments.detach) return Detach(arguments, submission);
  if (!arguments.report_file.empty() && !arguments.report_file.ends_with(".html")) {
    Throw(ErrorKind::kUsage, "--report replaces the file that it names, whose name must end in .html");
  }
  const JobStatus status =
      on_spark ? RunOnSpark(submission, arguments.job, arguments.spark) : arguments.job.RunToEnd(submission);
  if (!arguments.report_file.empty()) WriteReport(arguments.report_file, status);
  return ReportOutcome(status, arguments.json);
}

}  // namespace

void AddRunCommand(const Command& program) {
  const Command command = program.Subcommand("run", "Runs a workflow");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("FILE", arguments.file, "The workflow");
  arguments.job.Declare(command);
  arguments.job.DeclareRejects(command);
  command.Choice("--engine", arguments.engine, {"sluice", "spark"}, "What runs the workflow");
  arguments.spark.Declare(command);
  command.Flag("--detach", arguments.detach, "Prints the job's id, and leaves it running on the cluster");
  command.Text("--report", "FILE.html", arguments.report_file, "Writes the plan, its rows and a timeline as one page");
  command.Flag("--json", arguments.json, "Prints the outcome as one JSON object");
  command.Examples({"sluice run sales.yaml", "sluice run sales.yaml -p day=2026-03-01 --memory 2GB",
                    "sluice run sales.yaml --master etl1:7450 --key admin.key --detach"});
  command.OnRun([&arguments] { return Run(arguments); });
}

}  // namespace sluice
