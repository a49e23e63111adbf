// From DuckDB's spelling of sources and targets to the options of a `read` and a `write`.
#pragma once

#include <span>
#include <string>

#include "master/sql/catalog.h"

namespace sluice::sql {

// Adds an entry to a map.
Option& AddOption(Option& map, const std::string& key, Option value);
Option TextOption(std::string text, Location location);
Option MapOption(Location location);

// For 'file.csv', read_csv(...) and their kin. Throws a Mistake for any other function.
Option FileReadOption(const TableSyntax& function, Variables& variables);
// For COPY ... TO path (options).
Option FileWriteOption(const Syntax& path, std::span<const NamedValue> options, Variables& variables);
// For connection.table and connection.schema.table.
Option TableOption(std::span<const std::string> path, Location location);

}  // namespace sluice::sql
