// A query as written, before names and types are known.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/expr/syntax.h"
#include "common/plan/plan.h"

namespace sluice::sql {

struct Query;
using QueryPtr = std::shared_ptr<const Query>;

struct Name {
  std::string text;
  Location location;
};

// An option of read_csv or of COPY, an entry of REPLACE, or a variable.
struct NamedValue {
  Name name;
  SyntaxPtr value;
};

// What FROM reads.
struct TableSyntax {
  enum class Kind : uint8_t {
    kName,      // `path`.
    kFunction,  // `path[0]`, `arguments` and `options`. A file's name in quotes is the function "".
    kQuery,     // `query`.
    kValues,    // `rows`.
    kJoin,      // `left`, `right` and what follows them.
  };

  Kind kind = Kind::kName;
  Location location;
  std::string alias;
  std::vector<Name> column_aliases;

  std::vector<std::string> path;
  std::vector<SyntaxPtr> arguments;
  std::vector<NamedValue> options;
  QueryPtr query;
  std::vector<std::vector<SyntaxPtr>> rows;

  std::shared_ptr<const TableSyntax> left;
  std::shared_ptr<const TableSyntax> right;
  JoinKind join = JoinKind::kInner;
  bool natural = false;
  std::vector<Name> shared_columns;  // Of USING.
  SyntaxPtr on;
};
using TablePtr = std::shared_ptr<const TableSyntax>;

// An expression, or without one a star.
struct SelectItem {
  SyntaxPtr value;
  std::string alias;
  std::string text;  // As typed.
  Location location;

  std::string table;  // Of table.*
  std::vector<SyntaxPtr> excluded;
  std::vector<NamedValue> replaced;
  std::vector<std::pair<SyntaxPtr, std::string>> renamed;
};

using GroupingSet = std::vector<SyntaxPtr>;

struct Select {
  bool distinct = false;
  std::vector<SyntaxPtr> distinct_on;
  std::vector<SelectItem> items;
  TablePtr from;
  SyntaxPtr where;
  bool group_by_all = false;
  std::vector<GroupingSet> grouping_sets;  // One for a plain GROUP BY; ROLLUP and CUBE are spelled out.
  SyntaxPtr having;
  std::vector<std::pair<Name, WindowSyntax>> windows;
  SyntaxPtr qualify;
  std::vector<SortSyntax> order;  // A key without a value is ORDER BY ALL.
  SyntaxPtr limit;
  SyntaxPtr offset;
};

struct CommonTable {
  Name name;
  std::vector<Name> columns;
  QueryPtr query;
};

// A SELECT, or a set operation. Anything else that is ordered or limited is the table of a SELECT *.
struct Query : Subquery {
  enum class Kind : uint8_t { kSelect, kUnion, kExcept, kIntersect };

  Kind kind = Kind::kSelect;
  Location location;
  std::vector<CommonTable> with;
  Select select;
  std::vector<QueryPtr> operands;
  bool all = false;
  bool by_name = false;
};

[[noreturn]] inline void Refuse(Location location, std::string_view what, std::string_view advice = {}) {
  throw Mistake(location, Format("{} is not supported{}{}", what, advice.empty() ? "" : "; ", advice));
}

}  // namespace sluice::sql
