// Names, types and constants as Spark SQL spells them. Whatever the user wrote stays text: no character of it can end
// a statement, start a comment or name a variable.
#pragma once

#include <string>
#include <string_view>

#include "common/expr/expr.h"

namespace sluice::spark {

// Throws the usage Error "Spark cannot do <what> as sluice does".
[[noreturn]] void Refuse(std::string_view what);

std::string TextLiteral(std::string_view text);
std::string Literal(const Value& value);
// One line, with its end.
std::string Comment(std::string_view text);

// Of letters, digits and '_' alone, and unique by its number: "net_12".
std::string NumberedName(std::string_view name, size_t number);
inline std::string ColumnName(const ColumnRef& column) { return NumberedName(column.name, column.id); }

// Whether spark-sql, which cuts a script into statements without heeding backticks, can be given this name.
bool IsQuotable(std::string_view name);
// Refuses any other.
std::string QuotedName(std::string_view name);

// Refuses a type that Spark lacks.
std::string TypeName(const Type& type);
inline void RequireType(const Type& type) { TypeName(type); }
std::string Cast(std::string_view value, const Type& type);

// An expression that fails the job.
std::string Failure(std::string_view message);

}  // namespace sluice::spark
