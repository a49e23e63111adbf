// Fills in ${name} and ${env:NAME}. $${ stands for ${ itself.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "common/base/option.h"
#include "common/plan/submission.h"
#include "master/parse/diagnostics.h"

namespace sluice {

class Parameters {
 public:
  // `defaults` is the workflow's `params`, or null. A default may use the environment and the parameters before it.
  Parameters(const Submission& submission, const Option* defaults, Diagnostics& diagnostics);

  // In every value of the tree. Between SQL's quotes a parameter stays text, whatever it holds.
  void Fill(Option& tree, bool is_sql = false);
  // Throws a Mistake at `location`.
  std::string Filled(std::string_view text, Location location, bool is_sql = false);

  // Throws a FollowingMistake if a value in the tree could not be filled.
  void RequireFilled(const Option& tree) const;

  // Throws a Mistake at `location`.
  const std::string& ValueOf(const std::string& name, Location location) const;

 private:
  const Submission& submission_;
  Diagnostics& diagnostics_;
  std::map<std::string, std::string> values_;
  std::set<std::string> broken_;
  std::set<Location> unfilled_;
  size_t filled_bytes_ = 0;
};

}  // namespace sluice
