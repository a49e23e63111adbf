// Binds stored views where a workflow uses them, so that their activities become part of it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/activity/relation.h"
#include "master/parse/opened_workflow.h"

namespace sluice {

// One for each Draft.
class ViewBinder {
 public:
  // Adds the activity of a `read` in a view. `dataset` is the same whenever the workflow is bound.
  using ReadFunction =
      std::function<Relation(Draft& draft, const std::string& dataset, const Option& read, OpenedWorkflow& owner)>;

  ViewBinder(Authority authority, int64_t now_microseconds, ReadFunction read);

  // `use` is the value of a dataset's `view`. A view reads its sources with the rights of the admin who added it.
  Relation Bind(Draft& draft, const Option& use);

 private:
  struct Call {
    std::string name;
    std::map<std::string, std::string> arguments;
    Location location;
  };

  Call CallOf(const Option& use, const Rights& rights) const;
  ViewDefinition DefinitionFor(const Call& call) const;
  Relation Expand(Draft& draft, const Call& call);
  Relation BindDefinition(Draft& draft, const Call& call, const std::string& prefix);
  Relation BindInput(Draft& draft, const std::string& dataset, const Option& input, OpenedWorkflow& view);

  const Rights caller_;
  Authority author_;
  const int64_t now_microseconds_;
  const ReadFunction read_;
  std::map<std::string, Relation> bound_;  // By the prefix of their datasets.
  std::vector<std::string> in_progress_;   // Each reads the next.
};

// What the view's file and the request say about it; without what only binding tells.
View HeadingOf(const AddViewRequest& request);

}  // namespace sluice
