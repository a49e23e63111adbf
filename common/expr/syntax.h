// SQL expressions as written, before names and types are known.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/option.h"
#include "common/data/type.h"
#include "common/data/value.h"

namespace sluice {

struct Syntax;
using SyntaxPtr = std::shared_ptr<const Syntax>;

// A SELECT inside an expression. Whoever parses statements derives its own tree from this.
struct Subquery {
  virtual ~Subquery() = default;
};

// "amount desc nulls first". NULLs come last unless told.
struct SortSyntax {
  SyntaxPtr value;
  bool descending = false;
  bool nulls_first = false;
};

struct FrameBoundSyntax {
  enum class Kind : uint8_t { kUnboundedPreceding, kPreceding, kCurrentRow, kFollowing, kUnboundedFollowing };

  Kind kind = Kind::kCurrentRow;
  SyntaxPtr offset;  // For kPreceding and kFollowing.
};

// What follows OVER. Without a frame clause it has SQL's default frame.
struct WindowSyntax {
  enum class Unit : uint8_t { kRange, kRows, kGroups };

  std::string base;  // The name of a window that this one extends, if any.
  std::vector<SyntaxPtr> partition;
  std::vector<SortSyntax> order;
  Unit unit = Unit::kRange;
  FrameBoundSyntax start{FrameBoundSyntax::Kind::kUnboundedPreceding};
  FrameBoundSyntax end{FrameBoundSyntax::Kind::kCurrentRow};
};

struct Syntax {
  enum class Kind : uint8_t {
    kLiteral,    // `literal`.
    kName,       // `path`: a, t.a or t.device.os.
    kCall,       // `name` and `arguments`. Operators are calls, named as in expr.h; count(*) has no arguments.
    kCast,       // `name` is "cast", "try_cast" or "literal" (date '...'), of one argument to `type`.
    kParameter,  // `name`.
    kSubquery,   // `subquery`; `name` is "scalar", "exists" or "in" (with the value sought as its one argument,
                 // and in `path` the operator of an ANY).
  };

  Kind kind = Kind::kLiteral;
  Location location;
  std::string name;  // A function's is in lower case.
  std::vector<std::string> path;
  Value literal;
  Type type;
  std::vector<SyntaxPtr> arguments;
  std::shared_ptr<const Subquery> subquery;

  // The clauses of an aggregate or window call.
  bool distinct = false;
  bool ignore_nulls = false;
  SyntaxPtr filter;
  std::vector<SortSyntax> order;
  std::optional<WindowSyntax> window;

  int height = 1;  // Of the tree below and including this node, which the parser bounds.
};

// Each of these parses the whole text or throws a Mistake; `start` is where the text stands.
SyntaxPtr ParseExpression(std::string_view text, Location start);
SortSyntax ParseSortKey(std::string_view text, Location start);
// A type's name, such as "decimal(10,2)" or "varchar[]".
Type ParseType(std::string_view text, Location start);

}  // namespace sluice
