// The jobs that sluice itself runs before and after Spark's, so that sources are parsed, and targets written and
// published, by the same code as ever.
#pragma once

#include "master/spark/script.h"

namespace sluice::spark {

// Makes the copies that the script reads, and counts the rows of the other sources.
Workflow CopyingWorkflow(const Script& script);

// Writes the script's results, which must exist, to their targets.
Workflow PublishingWorkflow(const Script& script);

}  // namespace sluice::spark
