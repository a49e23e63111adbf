#include <filesystem>

#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/table.h"
#include "common/base/strings.h"
#include "common/text/json_writer.h"
#include "common/wire/catalog.h"

namespace sluice {
namespace {

struct Arguments {
  SessionOptions session;
  bool json = false;
  AddConnectionRequest connection;
};

int Add(const Arguments& arguments) {
  AddConnectionRequest request = arguments.connection;
  if (request.url == "-") request.url = Trim(ReadDocument("/dev/stdin").text);
  request.folder = std::filesystem::current_path();
  PrintMessage(Format("Stored the connection {}.", arguments.session.Open()->Ask(request)));
  return kExitDone;
}

int List(const Arguments& arguments) {
  Table table{.heading = {{"connection", "kind"}}};
  JsonWriter json;
  json.Array(arguments.session.Open()->Ask(ListConnectionsRequest{}), [&](const auto& entry) {
    table.rows.push_back({entry.first, entry.second});
    json.Put(std::map<std::string, std::string>{{"name", entry.first}, {"kind", entry.second}});
  });
  PrintResult(arguments.json ? json.Take() : table.ToString());
  return kExitDone;
}

int Remove(const Arguments& arguments) {
  const std::string name = arguments.session.Open()->Ask(RemoveConnectionRequest{arguments.connection.name});
  PrintMessage(Format("Removed the connection {}.", name));
  return kExitDone;
}

}  // namespace

void AddConnectionsCommand(const Command& program) {
  const Command command = program.Subcommand("connections", "Keeps the URLs of databases, encrypted, under names");
  command.RequireSubcommand();
  auto& arguments = command.Keep<Arguments>();
  const Command add = command.Subcommand("add", "Stores a URL, which is never shown again");
  const Command list = command.Subcommand("list", "Shows the names of those that you may use");
  const Command remove = command.Subcommand("remove", "Removes one that no view reads");
  for (const Command& each : {add, remove}) each.Argument("NAME", arguments.connection.name, "The connection");
  add.Argument("URL", arguments.connection.url, "The URL, or - to read it from standard input");
  add.Flag("--replace", arguments.connection.replace, "Replaces a connection of that name");
  list.Flag("--json", arguments.json, "Prints a JSON list");
  for (const Command& each : {add, list, remove}) arguments.session.Declare(each);
  add.OnRun([&arguments] { return Add(arguments); });
  list.OnRun([&arguments] { return List(arguments); });
  remove.OnRun([&arguments] { return Remove(arguments); });
  command.Examples({"sluice connections add shop - < shop.url", "sluice connections add local sqlite:shop.db"});
}

}  // namespace sluice
