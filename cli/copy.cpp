#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/summary.h"
#include "common/connector/registry/registry.h"
#include "common/text/format.h"

namespace sluice {
namespace {

struct Arguments {
  std::string from;
  std::string to;
  std::vector<std::string> read_options;
  std::vector<std::string> write_options;
  std::string rejects;
  JobOptions job;
  bool json = false;
};

std::string YamlString(std::string_view text) {
  std::string quoted;
  AppendJsonString(text, quoted);
  return quoted;
}

// Builds a one-dataset workflow. Values go in as parameters, so that no character in them means anything to YAML.
class CopyWorkflow {
 public:
  void AddSide(std::string_view side, const std::string& place, const std::vector<std::string>& options) {
    body_ += Format("    {}:\n", side);
    IsDatabaseUrl(place) ? AddDatabase(side, place) : void(body_ += Format("      path: {}\n", Parameter(place)));
    for (const std::string& option : options) {
      const auto [name, value] = SplitAssignment(Format("--{}", side), option);
      // Lists and maps are the one case where the user does write YAML.
      const bool nested = value.size() > 1 && (value.front() == '[' || value.front() == '{');
      body_ += Format("      {}: {}\n", YamlString(name), nested ? value : Parameter(value));
    }
  }

  void AddRejects(const std::string& path) { body_ += Format("rejects:\n  write: {}\n", Parameter(path)); }

  Submission Finish(const JobOptions& job) const {
    std::string text =
        "datasets:\n  copy:\n" + body_ + (connections_.empty() ? "" : "connections:\n" + connections_) + "params:\n";
    for (const auto& [name, value] : values_) text += Format("  {}: ''\n", name);
    Submission submission = job.SubmissionOfText({"sluice copy", text});
    submission.params.insert(values_.begin(), values_.end());
    return submission;
  }

 private:
  // URL#table. No database's own URLs have a fragment.
  void AddDatabase(std::string_view side, const std::string& place) {
    const size_t mark = place.rfind('#');
    const bool has_table = mark != std::string::npos && place.find('@', mark) == std::string::npos;
    connections_ += Format("  {}: {}\n", side, Parameter(place.substr(0, has_table ? mark : place.size())));
    body_ += Format("      connection: {}\n", side);
    if (has_table) body_ += Format("      table: {}\n", Parameter(place.substr(mark + 1)));
  }

  std::string Parameter(const std::string& value) {
    const std::string name = Format("argument{}", values_.size() + 1);
    values_[name] = value;
    return "${" + name + "}";
  }

  std::string body_;
  std::string connections_;
  std::map<std::string, std::string> values_;
};

int Copy(const Arguments& arguments) {
  CopyWorkflow workflow;
  workflow.AddSide("read", arguments.from, arguments.read_options);
  workflow.AddSide("write", arguments.to, arguments.write_options);
  if (!arguments.rejects.empty()) workflow.AddRejects(arguments.rejects);
  return ReportOutcome(arguments.job.RunToEnd(workflow.Finish(arguments.job)), arguments.json);
}

}  // namespace

void AddCopyCommand(const Command& program) {
  const Command command = program.Subcommand("copy", "Loads one source into one target, with no workflow file");
  auto& arguments = command.Keep<Arguments>();
  command.Argument("FROM", arguments.from, "A file, glob, folder or s3:// URL, or a database as URL#table");
  command.Argument("TO", arguments.to, "A file, a folder ending in / or an s3:// URL, or a database as URL#table");
  command.Texts("--read", "NAME=VALUE", arguments.read_options, "An option of the source, as under 'read'");
  command.Texts("--write", "NAME=VALUE", arguments.write_options, "An option of the target, as under 'write'");
  command.Text("--rejects", "FILE", arguments.rejects, "Sets bad rows aside there, rather than failing");
  arguments.job.Declare(command);
  command.Flag("--json", arguments.json, "Prints the outcome as one JSON object");
  command.Examples({"sluice copy sales.csv sales.parquet", "sluice copy 'logs/*.jsonl.gz' logs.parquet",
                    "sluice copy sales.csv postgresql://etl@db1/dwh#raw.sales --write mode=replace",
                    "sluice copy old.csv by_year/ --read encoding=latin1 --write 'partition_by=[year]'"});
  command.OnRun([&arguments] { return Copy(arguments); });
}

}  // namespace sluice
