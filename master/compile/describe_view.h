// Checks a view that is about to be stored.
#pragma once

#include "master/catalog/rights.h"
#include "master/compile/compile.h"

namespace sluice {

// Binds it as a workflow would, to learn its columns and what it reads. Throws an Error that lists every mistake.
View DescribeView(const AddViewRequest& request, const CompileContext& context);

}  // namespace sluice
