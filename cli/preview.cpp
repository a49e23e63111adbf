#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/rows.h"

namespace sluice {

void AddPreviewCommand(const Command& program) {
  struct Arguments {
    std::string file;
    std::string dataset;
    int64_t rows = 20;
    JobOptions job;
    bool json = false;
  };
  const Command command = program.Subcommand("preview", "Shows a dataset's first rows and types, and writes nothing");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("FILE", arguments.file, "The workflow");
  command.Argument("DATASET", arguments.dataset, "One of its datasets");
  command.Integer("-n,--rows", arguments.rows, 0, 100'000, "How many rows [20]");
  arguments.job.Declare(command);
  command.Flag("--json", arguments.json, "Prints a JSON object for each row");
  command.Examples({"sluice preview sales.yaml revenue", "sluice preview sales.yaml customers --rows 5"});
  command.OnRun([&arguments] {
    Submission submission = arguments.job.SubmissionOfFile(arguments.file);
    submission.purpose = Purpose::kPreview;
    submission.preview_dataset = arguments.dataset;
    submission.preview_rows = arguments.rows;
    PrintCollectedRows(arguments.job.RunOrThrow(submission), arguments.json);
    return kExitDone;
  });
}

}  // namespace sluice
