// Finds the inferred columns whose type a workflow needs. A late value that is of no such type widens any other column
// to text, but in these it is a bad row.
#pragma once

#include <functional>
#include <string>

#include "common/activity/workflow.h"

namespace sluice {

// Whether the workflow would still be free of mistakes if that field of that dataset's source had that type.
using BindsWith = std::function<bool(const std::string& dataset, size_t field, const Type& type)>;

// Tries each column in use as text, and calls ColumnTable::KeepType for those that cannot be.
void MarkKeptTypes(const Workflow& workflow, const BindsWith& binds_with);

}  // namespace sluice
