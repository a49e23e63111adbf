// Builds a one-dataset workflow. Values go in as parameters, so that no character in them means anything to YAML.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/job_options.h"

namespace sluice {

class CopyWorkflow {
 public:
  explicit CopyWorkflow(std::string dataset) : dataset_(std::move(dataset)) {}

  // `side` is "read" or "write". Options and parameters are each NAME=VALUE.
  void AddSide(std::string_view side, const std::string& place, const std::vector<std::string>& options);
  // In place of the "read": the view of the dataset's name.
  void AddView(const std::vector<std::string>& parameters);

  Submission Finish(const std::string& command, const JobOptions& job) const;

 private:
  // Returns whether the place names a table.
  bool AddDatabase(std::string_view side, const std::string& place);
  std::string Parameter(const std::string& value);

  std::string dataset_;
  std::string body_;
  std::string connections_;
  std::map<std::string, std::string> values_;
};

}  // namespace sluice
