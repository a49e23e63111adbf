#include "cli/commands.h"
#include "cli/copy_workflow.h"
#include "cli/rows.h"
#include "common/base/strings.h"

namespace sluice {
namespace {

const std::string kSourceDataset = "source";

struct Arguments {
  std::string file;
  std::string dataset;
  std::vector<std::string> read_options;
  int64_t rows = 20;
  JobOptions job;
  bool json = false;
};

Submission SubmissionOfSource(const Arguments& arguments) {
  const std::string name = AsciiLower(arguments.file);
  if (name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".sql")) {
    Throw(ErrorKind::kUsage, "name one of the workflow's datasets: sluice preview {} DATASET", arguments.file);
  }
  CopyWorkflow workflow(kSourceDataset);
  workflow.AddSide("read", arguments.file, arguments.read_options);
  Submission submission = workflow.Finish("sluice preview", arguments.job);
  submission.preview_dataset = kSourceDataset;
  // So that bad rows are counted, and do not hide the others. A preview writes nothing there.
  submission.rejects = "rejects.jsonl";
  return submission;
}

Submission SubmissionOfDataset(const Arguments& arguments) {
  if (!arguments.read_options.empty()) Throw(ErrorKind::kUsage, "--read goes with a source, not with a workflow");
  Submission submission = arguments.job.SubmissionOfFile(arguments.file);
  submission.preview_dataset = arguments.dataset;
  return submission;
}

int Preview(const Arguments& arguments) {
  Submission submission = arguments.dataset.empty() ? SubmissionOfSource(arguments) : SubmissionOfDataset(arguments);
  submission.purpose = Purpose::kPreview;
  submission.preview_rows = arguments.rows;
  PrintCollectedRows(arguments.job.RunOrThrow(submission), arguments.json);
  return kExitDone;
}

}  // namespace

void AddPreviewCommand(const Command& program) {
  const Command command =
      program.Subcommand("preview", "Shows the first rows and types of a source or dataset, and writes nothing");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("FILE", arguments.file, "A workflow, or any source that copy takes");
  command.Argument("DATASET", arguments.dataset, "For a workflow: one of its datasets", false);
  command.Texts("--read", "NAME=VALUE", arguments.read_options, "An option of the source, as under 'read'");
  command.Integer("-n,--rows", arguments.rows, 0, 100'000, "How many rows [20]");
  arguments.job.Declare(command);
  command.Flag("--json", arguments.json, "Prints a JSON object for each row");
  command.Examples({"sluice preview customers.csv", "sluice preview sales.yaml revenue --rows 5"});
  command.OnRun([&arguments] { return Preview(arguments); });
}

}  // namespace sluice
