// The grammar of queries, on top of that of expressions.
#pragma once

#include <string_view>
#include <vector>

#include "common/expr/parser.h"
#include "master/sql/query.h"

namespace sluice::sql {

// Each method consumes what it parses, and throws a Mistake.
class QueryParser {
 public:
  explicit QueryParser(TokenStream& tokens);
  QueryParser(const QueryParser&) = delete;

  bool AtQuery() const;
  QueryPtr ParseQuery();
  SyntaxPtr ParseValue() { return expressions_.ParseExpression(); }
  Name ParseName();
  // Any word, reserved or not, a quoted name or a string.
  Name ParseLabel();
  // a.b.c
  std::vector<std::string> ParsePath();
  // (a, b), if a parenthesis comes next.
  std::vector<Name> ParseOptionalNames();

 private:
  std::vector<CommonTable> ParseWith();
  Query ParseSetOperations(bool intersections);
  Query ParseOperand();
  void ParseOrderAndLimit(Query& query);

  Select ParseSelect();
  void ParseItems(Select& select);
  SelectItem ParseItem();
  void ParseStarClauses(SelectItem& star);
  void ParseGroupBy(Select& select);
  std::vector<GroupingSet> ParseGroupingElement();
  GroupingSet ParseGroupingList();

  TablePtr ParseFrom();
  TablePtr ParseJoins();
  bool AcceptJoinKind(TableSyntax& join, bool& needs_condition);
  TablePtr ParseTable();
  void ParseArguments(TableSyntax& function);
  void ParseAlias(TableSyntax& table);
  TableSyntax ParseValues();

  Location here() const { return tokens_.Peek().location; }
  // One item, or a list of them in parentheses.
  void ParseOneOrMore(const std::function<void()>& parse_item);

  TokenStream& tokens_;
  ExpressionParser expressions_;
  int depth_ = 0;
  int tables_ = 0;  // In the FROM clauses being parsed.
};

// The whole text as one query; `start` is where it stands.
QueryPtr ParseQuery(std::string_view text, Location start);

}  // namespace sluice::sql
