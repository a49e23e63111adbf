#include "cli/spark.h"

#include <filesystem>

#include "cli/commands.h"
#include "common/base/strings.h"
#include "master/spark/handover.h"
#include "master/spark/process.h"

namespace sluice {
namespace {

constexpr size_t kFolderNameLength = 12;

// Holds one run's script, copies and results.
class WorkFolder {
 public:
  WorkFolder(const SparkOptions& options, const std::string& state_folder) {
    const std::string own = (state_folder.empty() ? DefaultStateFolder() : state_folder) + "/spark";
    path_ = std::filesystem::absolute(options.folder.empty() ? own : options.folder) /
            ("sluice-" + RandomName(kFolderNameLength));
    if (options.folder.empty()) {
      MakePrivateFolder(path_);
      return;
    }
    // A cluster's executors may be another user, so the folder that was named decides who has access.
    std::error_code problem;
    std::filesystem::create_directory(path_, options.folder, problem);
    if (problem) Throw(ErrorKind::kUsage, "cannot use --spark-folder {}: {}", options.folder, problem.message());
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() { RemoveFolder(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

void RefuseCluster(const SessionOptions& session) {
  if (session.cluster.given()) {
    Throw(ErrorKind::kUsage, "Spark takes the place of a sluice cluster; leave out --master, and unset SLUICE_MASTER");
  }
}

JobStatus RunEmbedded(const Submission& submission, JobOptions job, WorkflowMaker make_workflow) {
  job.session.make_workflow = std::move(make_workflow);
  return job.RunToEnd(submission);
}

// `status` is that of the copying.
JobStatus ComputeAndPublish(const spark::Script& script, const spark::Launch& launch, const Submission& submission,
                            const JobOptions& job, JobStatus status) {
  try {
    if (!spark::RunScript(script, launch, StopSignal())) status.state = JobState::kCancelled;
  } catch (const Error& failure) {
    status.state = JobState::kFailed;
    status.message = failure.what();
  }
  if (status.state != JobState::kSucceeded || script.results.empty()) return status;
  JobStatus published = RunEmbedded(
      submission, job, [&](const Submission&, const CompileContext&) { return spark::PublishingWorkflow(script); });
  published.rows_read = status.rows_read;
  published.counters.merge(status.counters);
  published.notes.insert(published.notes.begin(), status.notes.begin(), status.notes.end());
  return published;
}

}  // namespace

void SparkOptions::Declare(const Command& command) {
  command.Text("--spark-master", "URL", master, "With --engine spark: Spark's master [local, on all cores]");
  command.Text("--spark-folder", "DIR", folder, "With --engine spark: a folder for passing data, that all nodes see");
}

JobStatus RunOnSpark(const Submission& submission, const JobOptions& job, const SparkOptions& options) {
  const double start_seconds = SteadySeconds();
  const SessionOptions& session = job.session;
  RefuseCluster(session);
  spark::Launch launch{.master = options.master,
                       .memory_bytes = session.memory_bytes > 0 ? session.memory_bytes : DefaultMemoryBytes()};
  if (launch.master.empty())
    launch.master = Format("local[{}]", session.threads > 0 ? session.threads : DefaultThreads());
  if (!spark::IsLocal(launch.master) && options.folder.empty()) {
    Throw(ErrorKind::kUsage, "--spark-master {} needs --spark-folder, a folder that all of Spark's nodes see",
          Quoted(launch.master));
  }
  const WorkFolder folder(options, session.state_folder);

  // A late value that widens a column makes the job start over, so the last script has the types of the copies.
  spark::Script script;
  JobStatus status = RunEmbedded(submission, job, [&](const Submission& submitted, const CompileContext& context) {
    script = spark::CompileScript(submitted, context, folder.path(), spark::Parsing::kBySluice);
    launch.program = spark::FindSparkSql();
    return spark::CopyingWorkflow(script);
  });
  status.targets.clear();
  if (status.state == JobState::kSucceeded) status = ComputeAndPublish(script, launch, submission, job, status);
  status.seconds = SteadySeconds() - start_seconds;
  return status;
}

void AddCompileCommand(const Command& program) {
  struct Arguments {
    std::string file;
    std::string to = "spark";
    std::string results = "spark-results";
    JobOptions job;
  };
  const Command command = program.Subcommand("compile", "Prints the optimised workflow as a script of Spark SQL");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("FILE", arguments.file, "The workflow");
  command.Choice("--to", arguments.to, {"spark"}, "The language");
  command.Text("--results", "DIR", arguments.results, "Where the script writes a folder of Parquet for each target");
  arguments.job.Declare(command);
  command.Examples({"sluice compile --to spark sales.yaml > sales.spark.sql"});
  command.OnRun([&arguments] {
    RefuseCluster(arguments.job.session);
    Submission submission = arguments.job.SubmissionOfFile(arguments.file);
    submission.purpose = Purpose::kPlan;
    // Inside a job, which has the state folder's views and statistics.
    spark::Script script;
    arguments.job.session.make_workflow = [&](const Submission& submitted, const CompileContext& context) {
      script = spark::CompileScript(submitted, context, std::filesystem::absolute(arguments.results),
                                    spark::Parsing::kBySpark);
      return script.workflow;
    };
    arguments.job.RunOrThrow(submission);
    PrintResult(Trim(script.text));
    return kExitDone;
  });
}

}  // namespace sluice
