#include "cli/commands.h"
#include "cli/copy_workflow.h"
#include "cli/summary.h"
#include "cli/table.h"
#include "common/base/strings.h"
#include "common/net/system.h"
#include "common/text/json_writer.h"
#include "common/wire/catalog.h"

namespace sluice {
namespace {

constexpr size_t kStampLength = 16;
constexpr int64_t kMostFound = 1000;

struct Arguments {
  JobOptions job;
  bool json = false;
  std::string name;

  std::string file;
  std::string sql;
  std::string dataset;
  std::map<std::string, std::string> heading;
  bool replace = false;

  FindViewsRequest find;

  std::string target;
  std::vector<std::string> write_options;
};

int PrintViews(const std::vector<View>& views, bool as_json) {
  Table table{.heading = {{"view", "level", "columns", "description"}}, .right_aligned = {false, true, true}};
  JsonWriter json;
  json.Array(views, [&](const View& view) {
    table.rows.push_back(
        {view.name, std::to_string(view.level), std::to_string(view.columns.size()), view.description});
    WriteView(view, json);
  });
  PrintResult(as_json ? json.Take() : table.ToString());
  return kExitDone;
}

int PrintView(const View& view, bool as_json) {
  std::vector<std::string> parameters;
  for (const auto& [name, value] : view.parameters) parameters.push_back(Format("{}={}", name, value));
  Table facts{.heading = {{"view", view.name}},
              .rows = {{"level", std::to_string(view.level)},
                       {"description", view.description},
                       {"source", view.source},
                       {"parameters", Join(parameters)},
                       {"storage", Join(view.storage)},
                       {"connections", Join(view.connections)},
                       {"reads views", Join(view.views)},
                       {"used by", Join(view.used_by)}}};
  std::erase_if(facts.rows, [](const auto& row) { return row[1].empty(); });
  Table columns{.heading = {{"column", "type"}}};
  for (const auto& [name, type] : view.columns) columns.rows.push_back({name, type});
  JsonWriter json;
  WriteView(view, json);
  PrintResult(as_json ? json.Take() : facts.ToString() + "\n\n" + columns.ToString());
  return kExitDone;
}

int Add(const Arguments& arguments) {
  if (arguments.file.empty() == arguments.sql.empty()) {
    Throw(ErrorKind::kUsage, "define the view by a file or by --sql: sluice views add NAME FILE");
  }
  AddViewRequest request{.heading = arguments.heading, .replace = arguments.replace, .stamp = RandomName(kStampLength)};
  std::erase_if(request.heading, [](const auto& entry) { return entry.second.empty(); });
  request.definition.dataset = arguments.dataset;
  request.definition.submission = arguments.sql.empty() ? arguments.job.SubmissionOfFile(arguments.file)
                                                        : arguments.job.SubmissionOfText({"view.sql", arguments.sql});
  return PrintView(arguments.job.session.Open()->Ask(request), arguments.json);
}

// NAME FILE, NAME --sql, or a FILE that names the view.
void SettleName(Arguments& arguments) {
  if (arguments.file.empty() && arguments.sql.empty()) std::swap(arguments.file, arguments.name);
  arguments.heading["name"] = arguments.name;
}

int Materialize(const Arguments& arguments) {
  CopyWorkflow workflow(arguments.name);
  workflow.AddView(arguments.job.params);
  workflow.AddSide("write", arguments.target, arguments.write_options);
  JobOptions job = arguments.job;
  job.params.clear();
  return ReportOutcome(job.RunToEnd(workflow.Finish("sluice views materialize", job)), arguments.json);
}

void DeclareAdd(const Command& add, Arguments& arguments) {
  add.Argument("NAME", arguments.name, "The view's name; may be left to the file");
  add.Argument("FILE", arguments.file, "Its definition, or a workflow that has it as a dataset", false);
  add.Text("--sql", "SELECT", arguments.sql, "Its definition, in place of a file");
  add.Text("--dataset", "NAME", arguments.dataset, "The workflow's dataset that is the view [the last]");
  add.Text("--level", "N", arguments.heading["level"], "Users below this level cannot see it [0]");
  add.Text("--description", "TEXT", arguments.heading["description"], "What it holds");
  add.Text("--source", "TEXT", arguments.heading["source"], "Who provides it");
  add.Texts("-p,--param", "NAME=VALUE", arguments.job.params, "Sets a parameter of the file");
  add.Flag("--replace", arguments.replace, "Replaces a view of that name");
  add.OnRun([&arguments] {
    SettleName(arguments);
    return Add(arguments);
  });
}

void DeclareMaterialize(const Command& materialize, Arguments& arguments) {
  materialize.Argument("TO", arguments.target,
                       "A file, a folder ending in /, an s3:// URL, URL#table or connection:NAME#table");
  materialize.Texts("--write", "NAME=VALUE", arguments.write_options, "An option of the target, as under 'write'");
  arguments.job.DeclareRejects(materialize);
  arguments.job.Declare(materialize);
  materialize.OnRun([&arguments] { return Materialize(arguments); });
}

}  // namespace

void AddViewsCommand(const Command& program) {
  const Command command = program.Subcommand("views", "Stores datasets under names that any workflow can read");
  command.RequireSubcommand();
  auto& arguments = command.Keep<Arguments>();
  const Command add = command.Subcommand("add", "Checks a definition, and stores it");
  const Command list = command.Subcommand("list", "Shows the views that you may read");
  const Command show = command.Subcommand("show", "Shows a view's columns, and what it depends on");
  const Command find = command.Subcommand("find", "Finds views by name, description and columns");
  const Command remove = command.Subcommand("remove", "Removes a view that no other view reads");
  const Command materialize = command.Subcommand("materialize", "Writes a view's rows to a target");
  for (const Command& each : {show, remove, materialize}) each.Argument("NAME", arguments.name, "The view");
  DeclareAdd(add, arguments);
  DeclareMaterialize(materialize, arguments);
  find.Argument("TEXT", arguments.find.text, "The words to look for");
  find.Integer("-n,--count", arguments.find.count, 1, kMostFound, "How many views [10]");
  for (const Command& each : {add, list, show, find, remove}) arguments.job.session.Declare(each);
  for (const Command& each : {add, list, show, find, materialize}) each.Flag("--json", arguments.json, "Prints JSON");

  const auto ask = [&arguments](const auto& request) { return arguments.job.session.Open()->Ask(request); };
  list.OnRun([&arguments, ask] { return PrintViews(ask(ListViewsRequest{}), arguments.json); });
  show.OnRun([&arguments, ask] { return PrintView(ask(ShowViewRequest{arguments.name}), arguments.json); });
  find.OnRun([&arguments, ask] { return PrintViews(ask(arguments.find), arguments.json); });
  remove.OnRun([&arguments, ask] {
    PrintMessage(Format("Removed the view {}.", ask(RemoveViewRequest{arguments.name})));
    return kExitDone;
  });
  command.Examples({"sluice views add open_orders open_orders.yaml --level 1", "sluice views find 'orders by country'",
                    "sluice views materialize open_orders orders.parquet -p country=FR"});
}

}  // namespace sluice
