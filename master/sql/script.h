// A .sql file as written: a list of statements.
#pragma once

#include <string_view>
#include <vector>

#include "master/sql/query.h"

namespace sluice::sql {

struct Statement {
  enum class Kind : uint8_t {
    kQuery,        // `query`.
    kDefine,       // CREATE VIEW or CREATE TABLE: `name`, `columns` and `query`.
    kCopy,         // `query` to the path `value`, with `options`. `name` is the table, if it copies a whole one.
    kInsert,       // `query` into `table`, as `columns` if there are any.
    kCreateTable,  // `query` as `table`, in a database.
    kSetVariable,  // `name` and `value`.
    kAttach,       // The URL `value` as `name`, with `options`.
  };

  Kind kind = Kind::kQuery;
  Location location;
  Location end;
  Name name;
  std::vector<Name> columns;
  QueryPtr query;
  SyntaxPtr value;
  std::vector<NamedValue> options;  // One without a value is true.

  std::vector<std::string> table;  // The connection first.
  bool replaces = false;
  bool by_name = false;
  std::vector<Name> conflict_key;
  std::vector<Name> updated;  // By ON CONFLICT.
};

// Leaves out the statements that have nothing to do here, such as BEGIN. Adds a mistake for each that is wrong.
std::vector<Statement> ParseScript(std::string_view text, std::vector<Mistake>& mistakes);

}  // namespace sluice::sql
