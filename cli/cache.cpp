#include "cli/commands.h"
#include "cli/job_options.h"
#include "cli/table.h"
#include "common/wire/requests.h"
#include "common/wire/status_json.h"

namespace sluice {
namespace {

struct Arguments {
  SessionOptions session;
  bool json = false;
};

int List(const Arguments& arguments) {
  const auto entries = arguments.session.Open()->Ask(CacheListRequest{});
  Table table{.heading = {{"entry", "dataset", "rows", "bytes", "uses", "hits", "gain (s)", "rows after"}},
              .right_aligned = {false, false, true, true, true, true, true}};
  for (const CacheEntryStatus& entry : entries) {
    table.rows.push_back({entry.name, entry.dataset, WithCommas(entry.rows), WithCommas(entry.bytes),
                          WithCommas(entry.uses), WithCommas(entry.hits), Format("{:.3f}", entry.gain_seconds),
                          entry.step});
  }
  PrintResult(arguments.json ? CacheJson(entries) : table.ToString());
  return kExitDone;
}

int Clear(const Arguments& arguments) {
  const int64_t count = arguments.session.Open()->Ask(CacheClearRequest{});
  PrintMessage(Format("Removed {} {}.", WithCommas(count), count == 1 ? "entry" : "entries"));
  return kExitDone;
}

}  // namespace

void AddCacheCommand(const Command& program) {
  const Command command = program.Subcommand("cache", "Shows and clears the rows that are kept between runs");
  auto& arguments = command.Keep<Arguments>();
  const Command list = command.Subcommand("list", "Shows the entries with their gains; the same as no subcommand");
  const Command clear = command.Subcommand("clear", "Removes all entries, and forgets the counts of uses");
  for (const Command& each : {command, list, clear}) arguments.session.Declare(each);
  for (const Command& each : {command, list}) {
    each.Flag("--json", arguments.json, "Prints a JSON list");
    each.OnRun([&arguments] { return List(arguments); });
  }
  clear.OnRun([&arguments] { return Clear(arguments); });
  command.Examples({"sluice cache", "sluice cache clear --master etl1:7450 --key admin.key"});
}

}  // namespace sluice
