#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/rows.h"
#include "master/parse/script_outline.h"

namespace sluice {
namespace {

constexpr int64_t kTableRows = 1000;

struct Arguments {
  std::string text;
  int64_t rows = -1;
  JobOptions job;
  bool json = false;
};

int Query(const Arguments& arguments) {
  const bool is_file = IsScript({arguments.text}) && arguments.text.find_first_of("\n'") == std::string::npos;
  Submission submission = is_file ? arguments.job.SubmissionOfFile(arguments.text)
                                  : arguments.job.SubmissionOfText({"query.sql", arguments.text});
  submission.purpose = Purpose::kPreview;
  submission.preview_dataset = kQueryDataset;
  const bool is_cut = arguments.rows < 0 && !arguments.json;
  submission.preview_rows = is_cut ? kTableRows : arguments.rows;
  const size_t printed = PrintCollectedRows(arguments.job.RunOrThrow(submission), arguments.json);
  if (is_cut && printed == kTableRows) {
    PrintMessage(Format("stopped at {} rows; --rows N shows more, and --json all", kTableRows));
  }
  return kExitDone;
}

}  // namespace

void AddQueryCommand(const Command& program) {
  const Command command = program.Subcommand("query", "Prints the rows of a SQL query, and writes nothing");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("SQL", arguments.text, "A query, perhaps after CREATE VIEW statements; or a .sql file of them");
  command.Integer("-n,--rows", arguments.rows, 0, INT64_MAX, "The most rows [1000; all with --json]");
  arguments.job.Declare(command);
  command.Flag("--json", arguments.json, "Prints a JSON object for each row");
  command.Examples({"sluice query \"select country, count(*) from 'customers.csv' group by all\"",
                    "sluice query 'from $file where amount > $least' -p file=sales.parquet -p least=100"});
  command.OnRun([&arguments] { return Query(arguments); });
}

}  // namespace sluice
