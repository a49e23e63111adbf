#include "master/parse/opened_workflow.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/file/options.h"
#include "master/catalog/catalog.h"
#include "master/parse/document.h"
#include "master/sql/file_options.h"

namespace sluice {
namespace {

// Throws if the document cannot be read at all.
Option ParseDocument(const Document& document, Diagnostics& diagnostics) {
  std::vector<Mistake> mistakes;
  Option root;
  const bool parsed = diagnostics.Attempt({}, [&] { root = ParseYaml(document.text, mistakes); });
  for (const Mistake& mistake : mistakes) diagnostics.Report(mistake.location(), mistake.what());
  if (!parsed) diagnostics.ThrowIfAny();
  return root;
}

void AddConnections(const Option& connections, Diagnostics& diagnostics, std::map<std::string, std::string>& urls) {
  diagnostics.Attempt(connections.location, [&] {
    for (const Option& item : connections.AsMap()) urls[item.key] = item.AsText();
  });
}

// With parameters not yet filled in. The file of --connections overrides the workflow.
std::map<std::string, std::string> ConnectionsOf(const Option& root, const Document& file, Diagnostics& diagnostics) {
  std::map<std::string, std::string> urls;
  if (const Option* own = root.Find("connections")) AddConnections(*own, diagnostics, urls);
  if (file.text.empty()) return urls;
  Diagnostics file_diagnostics(file);
  const Option tree = ParseDocument(file, file_diagnostics);
  const Option* nested = tree.Find("connections");
  AddConnections(nested != nullptr && nested->is_map() ? *nested : tree, file_diagnostics, urls);
  file_diagnostics.ThrowIfAny();
  return urls;
}

Option Reshaped(Option root, const std::function<void(Option& root)>& reshape, Diagnostics& diagnostics) {
  if (reshape && !diagnostics.Attempt({}, [&] { reshape(root); })) diagnostics.ThrowIfAny();
  return root;
}

// The path of --rejects takes the place of the workflow's own, whose `max` stays.
Option WithRejects(Option root, const std::string& path) {
  if (path.empty() || !root.is_map()) return root;
  Option rejects = sql::MapOption({});
  sql::AddOption(rejects, "write", sql::TextOption(absl::StrReplaceAll(path, {{"${", "$${"}}), {}));
  if (const Option* own = root.Find("rejects"); own != nullptr && own->is_map()) {
    std::ranges::copy_if(own->items, std::back_inserter(rejects.items),
                         [](const Option& item) { return item.key != "write"; });
  }
  std::erase_if(root.items, [](const Option& item) { return item.key == "rejects"; });
  sql::AddOption(root, "rejects", std::move(rejects));
  return root;
}

std::string_view VerbOf(Use use) { return use == Use::kRead ? "read" : "write"; }

}  // namespace

OpenedWorkflow::OpenedWorkflow(const Submission& submission, const Authority& authority,
                               const std::function<void(Option& root)>& reshape)
    : submission_(submission),
      authority_(authority),
      diagnostics_(submission.workflow),
      script_(submission, diagnostics_),
      root_(WithRejects(IsScript(submission.workflow)
                            ? script_.Settings()
                            : Reshaped(ParseDocument(submission.workflow, diagnostics_), reshape, diagnostics_),
                        submission.rejects)),
      parameters_(submission, root_.Find("params"), diagnostics_),
      connections_(ConnectionsOf(root_, submission.connections, diagnostics_)) {}

BindContext OpenedWorkflow::ContextFor(const Option& endpoint, Use use) {
  parameters_.RequireFilled(endpoint);
  BindContext context{submission_.folder, connections_, submission_.environment};
  const Option* name = endpoint.Find("connection");
  if (name != nullptr) AddConnection(*name, use, context);
  // What a server does with a text of SQL cannot be told here.
  const Option* query = name != nullptr ? endpoint.Find("query") : nullptr;
  if (query != nullptr && !authority_.rights.Holds(kConnectionPlace, name->text, Use::kWrite)) {
    query->Fail("you may not send SQL of your own to a connection that you may only read; use 'table' and steps");
  }
  if (!authority_.rights.is_admin) {
    context.check_path = [this, &endpoint, use](const std::string& path) { CheckPath(path, endpoint, use); };
  }
  return context;
}

// Only the connection in use is filled in, so that the others need not have their variables set.
void OpenedWorkflow::AddConnection(const Option& name, Use use, BindContext& context) {
  if (!DefinesConnection(name.AsText())) {
    if (!authority_.rights.Holds(kConnectionPlace, name.text, use)) {
      name.Fail("you may not {} the connection {}; an admin can grant it: sluice users grant USER --{} {}NAME",
                VerbOf(use), Quoted(name.text), VerbOf(use), kConnectionPlace);
    }
    if (const auto url = authority_.read_record(ConnectionKey(name.text))) context.connections[name.text] = *url;
    return;
  }
  // The cluster's machines would open it, with their own files and their own standing at the server.
  if (!authority_.rights.is_admin) {
    name.Fail("you may not give a connection's URL yourself; use one that `sluice connections list` shows");
  }
  try {
    context.connections[name.text] = parameters_.Filled(connections_.at(name.text), {});
  } catch (const Mistake& mistake) {
    name.Fail("in the connection {}, {}", Quoted(name.text), mistake.what());
  }
}

void OpenedWorkflow::CheckPath(const std::string& path, const Option& endpoint, Use use) const {
  const Rights& rights = authority_.rights;
  // The path is not shown, since a glob may have found it.
  if (!rights.Reaches(path, use)) {
    endpoint.Fail(
        "you may not {} this path, or what it leads to; an admin can grant it: sluice users grant USER --{} PATH",
        VerbOf(use), VerbOf(use));
  }
  if (!path.starts_with(kS3Scheme)) return;
  const S3Settings s3 = files::S3SettingsFor({path}, endpoint, {.environment = submission_.environment}).value();
  if (s3.machine_credentials) endpoint.Fail("you may not use the machines' S3 credentials; give keys of your own");
  if (!s3.endpoint.empty() && !rights.Holds(kEndpointPlace, s3.endpoint, Use::kRead)) {
    endpoint.Fail("you may not use this S3 endpoint; an admin can grant it: sluice users grant USER --read {}URL",
                  kEndpointPlace);
  }
}

}  // namespace sluice
