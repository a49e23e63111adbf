// The expression grammar, over a token stream that a parser of whole statements can share.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/expr/syntax.h"
#include "common/expr/tokens.h"
#include "common/expr/type_syntax.h"

namespace sluice {

// Deeper trees are refused, so that no walk over one can exhaust the stack. Runs of AND, OR and || do not nest.
inline constexpr int kMaxExpressionDepth = 500;

// Each method consumes what it parses, stops before the first token that cannot continue it, and throws a Mistake.
class ExpressionParser {
 public:
  // Called at the SELECT, WITH, FROM or VALUES that follows an opening parenthesis; stops before the closing one.
  // It should parse its expressions with this same parser, so that the depth limit covers nested queries.
  using SubqueryParser = std::function<std::shared_ptr<const Subquery>()>;

  // Without `parse_subquery`, subqueries are refused.
  explicit ExpressionParser(TokenStream& tokens, SubqueryParser parse_subquery = {})
      : tokens_(tokens), parse_subquery_(std::move(parse_subquery)) {}

  SyntaxPtr ParseExpression();
  // One or more, with commas between them.
  std::vector<SyntaxPtr> ParseExpressions();
  SortSyntax ParseSortKey();
  std::vector<SortSyntax> ParseSortKeys();
  // What follows OVER or WINDOW name AS.
  WindowSyntax ParseWindow();

 private:
  class Grammar;

  TokenStream& tokens_;
  SubqueryParser parse_subquery_;
  int depth_ = 0;
};

}  // namespace sluice
