// The two small tables that sluice keeps beside a target: which commits were made, and where cursors stand.
#pragma once

#include <string>

#include "common/connector/database/destination.h"

namespace sluice::database {

void CreateBookkeeping(Connection& connection, const Destination& destination);

// Adds the staging's marker row, in the connection's transaction. Returns false if it is there already, after waiting
// for any transaction that is adding it. That is how the outcome of a COMMIT whose answer was lost becomes known.
bool TryMarkCommit(Connection& connection, const Destination& destination, const StagingId& staging,
                   int64_t now_microseconds);

// Of generation 0 if there is none.
Cursor ReadStoredCursor(Connection& connection, const Destination& destination, const std::string& name);

// Throws if another run has moved one of them meanwhile.
void MoveCursors(Connection& connection, const Destination& destination);

}  // namespace sluice::database
