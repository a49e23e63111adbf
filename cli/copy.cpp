#include "cli/commands.h"
#include "cli/copy_workflow.h"
#include "cli/summary.h"

namespace sluice {
namespace {

struct Arguments {
  std::string from;
  std::string to;
  std::vector<std::string> read_options;
  std::vector<std::string> write_options;
  JobOptions job;
  bool json = false;
};

int Copy(const Arguments& arguments) {
  CopyWorkflow workflow("copy");
  workflow.AddSide("read", arguments.from, arguments.read_options);
  workflow.AddSide("write", arguments.to, arguments.write_options);
  return ReportOutcome(arguments.job.RunToEnd(workflow.Finish("sluice copy", arguments.job)), arguments.json);
}

}  // namespace

void AddCopyCommand(const Command& program) {
  const Command command = program.Subcommand("copy", "Loads one source into one target, with no workflow file");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("FROM", arguments.from, "A file, quoted glob, folder or s3:// URL, or a database as URL#table");
  command.Argument("TO", arguments.to, "A file, a folder ending in / or an s3:// URL, or a database as URL#table");
  command.Texts("--read", "NAME=VALUE", arguments.read_options, "An option of the source, as under 'read'");
  command.Texts("--write", "NAME=VALUE", arguments.write_options, "An option of the target, as under 'write'");
  arguments.job.DeclareRejects(command);
  arguments.job.Declare(command);
  command.Flag("--json", arguments.json, "Prints the outcome as one JSON object");
  command.Examples({"sluice copy sales.csv sales.parquet", "sluice copy 'logs/*.jsonl.gz' logs.parquet",
                    "sluice copy sales.csv postgresql://etl@db1/dwh#raw.sales --write mode=replace",
                    "sluice copy old.csv by_year/ --read encoding=latin1 --write 'partition_by=[year]'"});
  command.OnRun([&arguments] { return Copy(arguments); });
}

}  // namespace sluice
