#include "cli/copy_workflow.h"

#include <algorithm>

#include "common/connector/registry/registry.h"
#include "common/text/format.h"
#include "common/wire/catalog.h"

namespace sluice {
namespace {

std::string YamlString(std::string_view text) {
  std::string quoted;
  AppendJsonString(text, quoted);
  return quoted;
}

}  // namespace

void CopyWorkflow::AddSide(std::string_view side, const std::string& place, const std::vector<std::string>& options) {
  body_ += Format("    {}:\n", side);
  if (IsDatabaseUrl(place) || place.starts_with(kConnectionPlace)) {
    const auto names_table = [](const std::string& option) {
      return option.starts_with("table=") || option.starts_with("query=");
    };
    if (!AddDatabase(side, place) && std::ranges::none_of(options, names_table)) {
      Throw(ErrorKind::kUsage, "name the table after the database, as in 'postgresql://etl@db1/dwh#raw.sales'");
    }
  } else {
    body_ += Format("      path: {}\n", Parameter(place));
  }
  for (const std::string& option : options) {
    const auto [name, value] = SplitAssignment(Format("--{}", side), option);
    // Lists and maps are the one case where the user does write YAML.
    const bool nested = value.size() > 1 && (value.front() == '[' || value.front() == '{');
    body_ += Format("      {}: {}\n", YamlString(name), nested ? value : Parameter(value));
  }
}

void CopyWorkflow::AddView(const std::vector<std::string>& parameters) {
  body_ += Format("    view:\n      name: {}\n{}", Parameter(dataset_), parameters.empty() ? "" : "      params:\n");
  for (const std::string& parameter : parameters) {
    const auto [key, value] = SplitAssignment("-p", parameter);
    body_ += Format("        {}: {}\n", YamlString(key), Parameter(value));
  }
}

Submission CopyWorkflow::Finish(const std::string& command, const JobOptions& job) const {
  std::string text = Format("datasets:\n  {}:\n{}{}{}params:\n", YamlString(dataset_), body_,
                            connections_.empty() ? "" : "connections:\n", connections_);
  for (const auto& [name, value] : values_) text += Format("  {}: ''\n", name);
  Submission submission = job.SubmissionOfText({.name = command, .text = text, .is_generated = true});
  submission.params.insert(values_.begin(), values_.end());
  return submission;
}

// URL#table, or connection:NAME#table. No database's own URLs have a fragment.
bool CopyWorkflow::AddDatabase(std::string_view side, const std::string& place) {
  const size_t mark = place.rfind('#');
  const bool has_table = mark != std::string::npos && place.find('@', mark) == std::string::npos;
  const std::string database = place.substr(0, has_table ? mark : place.size());
  if (database.starts_with(kConnectionPlace)) {
    body_ += Format("      connection: {}\n", Parameter(database.substr(kConnectionPlace.size())));
  } else {
    connections_ += Format("  {}: {}\n", side, Parameter(database));
    body_ += Format("      connection: {}\n", side);
  }
  if (has_table) body_ += Format("      table: {}\n", Parameter(place.substr(mark + 1)));
  return has_table;
}

std::string CopyWorkflow::Parameter(const std::string& value) {
  const std::string name = Format("argument{}", values_.size() + 1);
  values_[name] = value;
  return "${" + name + "}";
}

}  // namespace sluice
