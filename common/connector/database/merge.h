// The statements that bring staged rows into their table.
#pragma once

#include <string>

#include "common/connector/database/destination.h"

namespace sluice::database {

// Table names are quoted already.

// For a table that does not exist yet. `name` may be a stand-in for its own.
void CreateTable(Connection& connection, const Destination& destination, const std::string& name);

void AddNewColumns(Connection& connection, const Destination& destination);

// Does what the mode says. `now_microseconds` begins and ends the versions of scd2. Throws if a key stands twice.
void Merge(Connection& connection, const Destination& destination, const std::string& staged, const std::string& table,
           int64_t now_microseconds);

}  // namespace sluice::database
