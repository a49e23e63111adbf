// A submitted document, parsed and with its parameters. Every source and target gets its context here, and so this is
// where grants are enforced.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/connector/binding.h"
#include "master/catalog/rights.h"
#include "master/parse/diagnostics.h"
#include "master/parse/parameters.h"
#include "master/parse/script_outline.h"

namespace sluice {

// On whose behalf a workflow is bound, and with which stored views and connections.
struct Authority {
  Rights rights;
  std::function<std::optional<std::string>(const std::string& key)> read_record = [](const std::string& /*key*/) {
    return std::nullopt;
  };
  View* described = nullptr;  // While this view is being added: takes its columns, and what it reads.
};

class OpenedWorkflow {
 public:
  // The references outlive this. `reshape` turns YAML of another form into a workflow. Throws if the document
  // cannot be read at all.
  OpenedWorkflow(const Submission& submission, const Authority& authority,
                 const std::function<void(Option& root)>& reshape = {});

  // For a `read` or a `write`, which outlives the result. Throws a Mistake for a connection that is not granted, as the
  // result does for a path.
  BindContext ContextFor(const Option& endpoint, Use use);

  // Rather than leaving it to the master's store.
  bool DefinesConnection(const std::string& name) const { return connections_.contains(name); }

  Diagnostics& diagnostics() { return diagnostics_; }
  ScriptOutline& script() { return script_; }
  Option& root() { return root_; }
  Parameters& parameters() { return parameters_; }

 private:
  void AddConnection(const Option& name, Use use, BindContext& context);
  void CheckPath(const std::string& path, const Option& endpoint, Use use) const;

  const Submission& submission_;
  const Authority& authority_;
  Diagnostics diagnostics_;
  ScriptOutline script_;
  Option root_;
  Parameters parameters_;
  const std::map<std::string, std::string> connections_;
};

}  // namespace sluice
