#include "cli/commands.h"
#include "master/parse/json_schema.h"

namespace sluice {

void AddSchemaCommand(const Command& program) {
  const Command command = program.Subcommand("schema", "Print the JSON Schema of workflow files, for editors");
  command.Examples({"sluice schema >sluice.schema.json"});
  command.OnRun([] {
    PrintResult(WorkflowJsonSchema());
    return kExitDone;
  });
}

}  // namespace sluice
