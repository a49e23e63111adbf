#include "cli/commands.h"
#include "cli/job_options.h"

namespace sluice {

void AddCheckCommand(const Command& program) {
  struct Arguments {
    std::string file;
    JobOptions job;
  };
  const Command command = program.Subcommand("check", "Finds every mistake that can be found without running");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("FILE", arguments.file, "The workflow");
  arguments.job.Declare(command);
  command.Examples({"sluice check sales.yaml", "sluice check sales.yaml -p data=/srv/in"});
  command.OnRun([&arguments] {
    Submission submission = arguments.job.SubmissionOfFile(arguments.file);
    submission.purpose = Purpose::kPlan;
    arguments.job.RunOrThrow(submission);
    PrintMessage(Format("{}: no mistakes found", arguments.file));
    return kExitDone;
  });
}

}  // namespace sluice
