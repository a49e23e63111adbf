#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/table.h"
#include "common/text/json_writer.h"
#include "common/wire/requests.h"

namespace sluice {
namespace {

struct Arguments {
  SessionOptions session;
  bool json = false;
  std::string cursor;
  std::string value;
};

int List(const Arguments& arguments) {
  const auto cursors = arguments.session.Open()->Ask(CursorsRequest{});
  Table table{.heading = {{"cursor", "dataset", "source", "value"}}};
  JsonWriter json;
  json.Array(cursors, [&](const auto& entry) {
    const auto& [name, cursor] = entry;
    table.rows.push_back({name, cursor.dataset, cursor.source, cursor.value.value_or("(from the start)")});
    json.Object([&] {
      json.Member("cursor", name);
      json.Member("dataset", cursor.dataset);
      json.Member("source", cursor.source);
      if (cursor.value) json.Member("value", *cursor.value);
    });
  });
  PrintResult(arguments.json ? json.Take() : table.ToString());
  return kExitDone;
}

int Set(const Arguments& arguments, const std::optional<std::string>& value) {
  const std::string name = arguments.session.Open()->Ask(SetCursorRequest{arguments.cursor, value});
  PrintMessage(Format("Cursor {}: the next run reads {}.", name, value ? "the rows after " + *value : "all rows"));
  return kExitDone;
}

}  // namespace

void AddCursorsCommand(const Command& program) {
  const Command command = program.Subcommand("cursors", "Shows, sets and resets how far incremental sources were read");
  auto& arguments = command.Keep<Arguments>();
  const Command list = command.Subcommand("list", "Shows them all; the same as no subcommand");
  const Command set = command.Subcommand("set", "Makes the next run read the rows after a value");
  const Command reset = command.Subcommand("reset", "Makes the next run read all rows");
  for (const Command& each : {set, reset}) each.Argument("CURSOR", arguments.cursor, "A cursor, or its dataset");
  set.Argument("VALUE", arguments.value, "A value of the cursor's column");
  for (const Command& each : {command, list, set, reset}) arguments.session.Declare(each);
  for (const Command& each : {command, list}) {
    each.Flag("--json", arguments.json, "Prints a JSON list");
    each.OnRun([&arguments] { return List(arguments); });
  }
  set.OnRun([&arguments] { return Set(arguments, arguments.value); });
  reset.OnRun([&arguments] { return Set(arguments, std::nullopt); });
  command.Examples(
      {"sluice cursors", "sluice cursors set orders '2026-03-01 00:00:00'", "sluice cursors reset orders"});
}

}  // namespace sluice
