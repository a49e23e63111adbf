// Every command. Each is declared in the file of its name, and listed in main.cpp.
#pragma once

#include "cli/command.h"

namespace sluice {

void AddRunCommand(const Command& program);
void AddCheckCommand(const Command& program);
void AddExplainCommand(const Command& program);
void AddPreviewCommand(const Command& program);
void AddViewsCommand(const Command& program);
void AddConnectionsCommand(const Command& program);
void AddUsersCommand(const Command& program);
void AddCursorsCommand(const Command& program);
void AddCacheCommand(const Command& program);
void AddQueryCommand(const Command& program);
// In spark.cpp.
void AddCompileCommand(const Command& program);
void AddCopyCommand(const Command& program);
void AddFunctionsCommand(const Command& program);
void AddAdviseCommand(const Command& program);
void AddMasterCommand(const Command& program);
void AddWorkerCommand(const Command& program);
void AddKeysCommand(const Command& program);
void AddUiCommand(const Command& program);
void AddCompletionCommand(const Command& program);
void AddSchemaCommand(const Command& program);
// These four are in jobs.cpp.
void AddJobsCommand(const Command& program);
void AddStatusCommand(const Command& program);
void AddCancelCommand(const Command& program);
void AddWorkersCommand(const Command& program);

}  // namespace sluice
