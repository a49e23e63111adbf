// PostgreSQL's types as ours, and ours as PostgreSQL's.
#pragma once

#include <postgres_ext.h>

#include <string>

#include "common/connector/database/dialect.h"

namespace sluice::postgres {

// `modifier` is the catalogue's, which holds a length or a precision; -1 for none.
database::ServerColumn ColumnOfType(std::string name, Oid oid, int modifier);

// What a new table gets for a field.
database::ServerColumn NewColumn(const Field& field);

// Has a numeric column travel in binary, as that decimal.
void SetDecimal(database::ServerColumn& column, int precision, int scale);

}  // namespace sluice::postgres
