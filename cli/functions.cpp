// `sluice functions`: lists the functions, aggregates and operators of expressions.
#include <algorithm>

#include "cli/commands.h"
#include "cli/table.h"
#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/expr/aggregates.h"

namespace sluice {
namespace {

int ListFunctions(const std::string& word) {
  Table table{.heading = {{"family", "function", "meaning", "other names"}}};
  std::vector<FunctionHelp> functions = DescribeFunctions();
  std::ranges::move(DescribeAggregates(), std::back_inserter(functions));
  for (const FunctionHelp& function : functions) {
    std::vector<std::string> row = {std::string(function.family), function.usage, std::string(function.help),
                                    Join(std::span(function.names).subspan(1))};
    if (AsciiLower(Join(row)).find(AsciiLower(word)) != std::string::npos) table.rows.push_back(std::move(row));
  }
  if (table.rows.empty()) Throw(ErrorKind::kUsage, "no function mentions {}", Quoted(word));
  PrintResult(table.ToString());
  return kExitDone;
}

}  // namespace

void AddFunctionsCommand(const Command& program) {
  const Command command = program.Subcommand("functions", "Lists the functions that expressions can use");
  auto& word = command.Keep<std::string>();
  command.Argument("WORD", word, "Only those that mention this word", false);
  command.Examples({"sluice functions", "sluice functions regexp"});
  command.OnRun([&word] { return ListFunctions(word); });
}

}  // namespace sluice
