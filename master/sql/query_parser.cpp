#include "master/sql/query_parser.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice::sql {
namespace {

constexpr int kMaxDepth = 64;
constexpr int kMaxTables = 200;
constexpr size_t kMaxGroupingSets = 256;

// Words that SQL does not reserve, and that still end a table rather than name it.
constexpr std::pair<std::string_view, std::string_view> kRefusedAfterTable[] = {{"asof", "ASOF JOIN"},
                                                                                {"positional", "POSITIONAL JOIN"},
                                                                                {"pivot", "PIVOT"},
                                                                                {"unpivot", "UNPIVOT"},
                                                                                {"tablesample", "TABLESAMPLE"},
                                                                                {"using sample", "USING SAMPLE"},
                                                                                {"with ordinality", "WITH ORDINALITY"}};

// Bounds the parser's recursion, and with it the binder's.
class Nesting {
 public:
  Nesting(int& depth, Location location) : depth_(depth) {
    if (depth_ >= kMaxDepth) {
      throw Mistake(location, Format("this query nests more than {} deep; name its parts with WITH", kMaxDepth));
    }
    ++depth_;
  }
  Nesting(const Nesting&) = delete;
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

TablePtr Share(TableSyntax table) { return std::make_shared<const TableSyntax>(std::move(table)); }
QueryPtr Share(Query query) { return std::make_shared<const Query>(std::move(query)); }

Query SelectAllFrom(TableSyntax table) {
  Query query;
  query.location = table.location;
  query.select.items.push_back({.location = table.location});
  query.select.from = Share(std::move(table));
  return query;
}

Query SelectAllFrom(Query inner) {
  const Location location = inner.location;
  return SelectAllFrom({.kind = TableSyntax::Kind::kQuery, .location = location, .query = Share(std::move(inner))});
}

void RefuseTableSuffix(TokenStream& tokens) {
  const Location location = tokens.Peek().location;
  for (const auto& [words, what] : kRefusedAfterTable) {
    if (tokens.Accept(words)) Refuse(location, what);
  }
}

void CheckSetCount(size_t count, Location location) {
  if (count > kMaxGroupingSets) {
    throw Mistake(location, Format("this makes more than {} grouping sets", kMaxGroupingSets));
  }
}

// Each set of `left` with each of `right`.
std::vector<GroupingSet> Product(std::span<const GroupingSet> left, std::span<const GroupingSet> right,
                                 Location location) {
  CheckSetCount(left.size() * right.size(), location);
  std::vector<GroupingSet> sets;
  for (const GroupingSet& first : left) {
    for (const GroupingSet& second : right) {
      GroupingSet& both = sets.emplace_back(first);
      both.insert(both.end(), second.begin(), second.end());
    }
  }
  return sets;
}

bool EndsList(const Token& token) {
  constexpr std::string_view kEnds[] = {")",     ";",     "from",  "where",  "group",     "having", "window",
                                        "order", "limit", "union", "except", "intersect", "qualify"};
  return token.kind == Token::Kind::kEnd || std::ranges::any_of(kEnds, [&](auto word) { return token.Is(word); });
}

// Tells ((select ...) a join b) from ((select ...) union ...).
bool AtJoinOfSubquery(const TokenStream& tokens) {
  if (!tokens.Peek(1).Is("(")) return false;
  size_t ahead = 2;
  for (int open = 1; open > 0 && tokens.Peek(ahead).kind != Token::Kind::kEnd; ++ahead) {
    open += tokens.Peek(ahead).Is("(") ? 1 : tokens.Peek(ahead).Is(")") ? -1 : 0;
  }
  const Token& next = tokens.Peek(ahead);
  return !EndsList(next) && !next.Is("offset") && !next.Is("fetch");
}

}  // namespace

QueryParser::QueryParser(TokenStream& tokens)
    : tokens_(tokens), expressions_(tokens, [this] { return ParseQuery(); }) {}

bool QueryParser::AtQuery() const {
  size_t ahead = 0;
  while (ahead <= kMaxDepth && tokens_.Peek(ahead).Is("(")) ++ahead;
  const Token& word = tokens_.Peek(ahead);
  return word.Is("select") || word.Is("with") || word.Is("from") || word.Is("table") ||
         (word.Is("values") && tokens_.Peek(ahead + 1).Is("("));
}

Name QueryParser::ParseName() {
  const Location location = here();
  return {tokens_.ExpectName(), location};
}

Name QueryParser::ParseLabel() {
  if (tokens_.Peek().kind > Token::Kind::kString) tokens_.FailExpected("a name");
  const Token& token = tokens_.Next();
  if (token.text.empty()) throw Mistake(token.location, "a name cannot be empty");
  return {token.text, token.location};
}

std::vector<std::string> QueryParser::ParsePath() {
  std::vector<std::string> path{tokens_.ExpectName()};
  while (tokens_.Accept(".")) path.push_back(ParseLabel().text);
  return path;
}

std::vector<Name> QueryParser::ParseOptionalNames() {
  std::vector<Name> names;
  if (tokens_.Peek().Is("(") && !AtQuery()) ParseOneOrMore([&] { names.push_back(ParseName()); });
  return names;
}

void QueryParser::ParseOneOrMore(const std::function<void()>& parse_item) {
  if (!tokens_.Accept("(")) return parse_item();
  do {
    parse_item();
  } while (tokens_.Accept(",") && !tokens_.Peek().Is(")"));
  tokens_.Expect(")");
}

QueryPtr QueryParser::ParseQuery() {
  const Nesting nesting(depth_, here());
  std::vector<CommonTable> with = ParseWith();
  Query query = ParseSetOperations(false);
  ParseOrderAndLimit(query);
  query.with.insert(query.with.begin(), with.begin(), with.end());
  return Share(std::move(query));
}

std::vector<CommonTable> QueryParser::ParseWith() {
  std::vector<CommonTable> tables;
  if (!tokens_.Accept("with")) return tables;
  if (tokens_.Peek().Is("recursive")) Refuse(here(), "WITH RECURSIVE");
  do {
    CommonTable table{ParseName(), ParseOptionalNames()};
    for (const CommonTable& earlier : tables) {
      if (!EqualsIgnoreCase(earlier.name.text, table.name.text)) continue;
      throw Mistake(table.name.location, Format("WITH names {} twice", Quoted(table.name.text)));
    }
    tokens_.Expect("as");
    if (!tokens_.Accept("materialized")) tokens_.Accept("not materialized");
    tokens_.Expect("(");
    table.query = ParseQuery();
    tokens_.Expect(")");
    tables.push_back(std::move(table));
  } while (tokens_.Accept(","));
  return tables;
}

// INTERSECT binds tighter than UNION and EXCEPT. A run of one operation is one node.
Query QueryParser::ParseSetOperations(bool intersections) {
  const auto operand = [&] { return intersections ? ParseOperand() : ParseSetOperations(true); };
  Query left = operand();
  std::vector<std::unique_ptr<Nesting>> levels;
  while (intersections ? tokens_.Peek().Is("intersect") : tokens_.Peek().Is("union") || tokens_.Peek().Is("except")) {
    Query next;
    next.location = here();
    const bool unites = tokens_.Next().Is("union");
    next.kind = intersections ? Query::Kind::kIntersect : unites ? Query::Kind::kUnion : Query::Kind::kExcept;
    next.all = !tokens_.Accept("distinct") && tokens_.Accept("all");
    next.by_name = unites && tokens_.Accept("by name");
    if (levels.empty() || left.kind != next.kind || left.all != next.all || left.by_name != next.by_name) {
      levels.push_back(std::make_unique<Nesting>(depth_, next.location));
      next.operands.push_back(Share(std::move(left)));
      left = std::move(next);
    }
    left.operands.push_back(Share(operand()));
  }
  return left;
}

Query QueryParser::ParseOperand() {
  Query query;
  query.location = here();
  if (tokens_.Accept("(")) {
    query = *ParseQuery();
    tokens_.Expect(")");
    return query;
  }
  if (tokens_.Peek().Is("values")) return SelectAllFrom(ParseValues());
  if (tokens_.Accept("table")) return SelectAllFrom({.location = here(), .path = ParsePath()});
  for (const std::string_view word : {"PIVOT", "UNPIVOT", "DESCRIBE", "SUMMARIZE"}) {
    if (tokens_.Peek().Is(AsciiLower(word))) Refuse(here(), word);
  }
  query.select = ParseSelect();
  return query;
}

void QueryParser::ParseOrderAndLimit(Query& query) {
  const Token& next = tokens_.Peek();
  if (!next.Is("order") && !next.Is("limit") && !next.Is("offset") && !next.Is("fetch")) return;
  if (query.kind != Query::Kind::kSelect || !query.select.order.empty() || query.select.limit || query.select.offset) {
    query = SelectAllFrom(std::move(query));
  }
  Select& select = query.select;
  if (tokens_.Accept("order by all")) {
    SortSyntax& key = select.order.emplace_back();
    key.descending = !tokens_.Accept("asc") && tokens_.Accept("desc");
    key.nulls_first = !tokens_.Accept("nulls last") && tokens_.Accept("nulls first");
  } else if (tokens_.Accept("order by")) {
    select.order = expressions_.ParseSortKeys();
  }
  while (true) {
    if (!select.offset && tokens_.Accept("offset")) {
      select.offset = ParseValue();
      if (!tokens_.Accept("rows")) tokens_.Accept("row");
    } else if (!select.limit && tokens_.Accept("limit")) {
      if (tokens_.Peek(1).Is("%") || tokens_.Peek(1).Is("percent")) Refuse(here(), "a LIMIT in percent");
      if (!tokens_.Accept("all")) select.limit = ParseValue();
    } else if (!select.limit && (tokens_.Accept("fetch first") || tokens_.Accept("fetch next"))) {
      const bool counted = !tokens_.Peek().Is("row") && !tokens_.Peek().Is("rows");
      select.limit = counted ? ParseValue() : ParseExpression("1", here());
      if (!tokens_.Accept("rows")) tokens_.Expect("row");
      if (tokens_.Peek().Is("with")) Refuse(here(), "WITH TIES", "use QUALIFY with rank()");
      tokens_.Expect("only");
    } else {
      return;
    }
  }
}

Select QueryParser::ParseSelect() {
  Select select;
  if (tokens_.Accept("from")) select.from = ParseFrom();
  if (tokens_.Accept("select")) {
    ParseItems(select);
  } else if (select.from) {
    select.items.push_back({.location = select.from->location});
  } else {
    tokens_.FailExpected("a query, such as SELECT");
  }
  if (tokens_.Peek().Is("into")) Refuse(here(), "SELECT INTO", "use CREATE TABLE ... AS");
  if (!select.from && tokens_.Accept("from")) select.from = ParseFrom();
  if (tokens_.Accept("where")) select.where = ParseValue();
  if (tokens_.Accept("group by")) ParseGroupBy(select);
  if (tokens_.Accept("having")) select.having = ParseValue();
  for (bool more = tokens_.Accept("window"); more; more = tokens_.Accept(",")) {
    const Name name = ParseName();
    tokens_.Expect("as");
    select.windows.emplace_back(name, expressions_.ParseWindow());
  }
  if (tokens_.Accept("qualify")) select.qualify = ParseValue();
  RefuseTableSuffix(tokens_);
  return select;
}

void QueryParser::ParseItems(Select& select) {
  if (tokens_.Accept("distinct on (")) {
    select.distinct_on = expressions_.ParseExpressions();
    tokens_.Expect(")");
  } else {
    select.distinct = !tokens_.Accept("all") && tokens_.Accept("distinct");
  }
  do {
    select.items.push_back(ParseItem());
  } while (tokens_.Accept(",") && !EndsList(tokens_.Peek()));
}

SelectItem QueryParser::ParseItem() {
  SelectItem item{.location = here()};
  if (tokens_.Peek().IsName() && tokens_.Peek(1).Is(".") && tokens_.Peek(2).Is("*")) {
    item.table = tokens_.Next().text;
    tokens_.Next();
  }
  if (tokens_.Accept("*")) {
    ParseStarClauses(item);
    return item;
  }
  if (tokens_.Peek().Is("columns") && tokens_.Peek(1).Is("(")) Refuse(here(), "COLUMNS(...)");
  if (tokens_.Peek().IsName() && tokens_.Peek(1).Is(":")) {
    item.alias = tokens_.Next().text;
    tokens_.Next();
  }
  const size_t start = tokens_.position();
  item.value = ParseValue();
  item.text = tokens_.TextSince(start);
  if (tokens_.Peek().Is("collate")) Refuse(here(), "COLLATE");
  if (item.alias.empty() && (tokens_.Accept("as") || tokens_.Peek().IsName())) item.alias = ParseLabel().text;
  return item;
}

void QueryParser::ParseStarClauses(SelectItem& star) {
  const auto column = [&] {
    return std::make_shared<const Syntax>(Syntax{.kind = Syntax::Kind::kName, .location = here(), .path = ParsePath()});
  };
  const auto new_name = [&] {
    tokens_.Expect("as");
    return ParseLabel();
  };
  if (tokens_.Accept("exclude")) ParseOneOrMore([&] { star.excluded.push_back(column()); });
  if (tokens_.Accept("replace")) {
    ParseOneOrMore([&] {
      const SyntaxPtr value = ParseValue();
      star.replaced.push_back({new_name(), value});
    });
  }
  if (tokens_.Accept("rename")) {
    ParseOneOrMore([&] {
      const SyntaxPtr old = column();
      star.renamed.emplace_back(old, new_name().text);
    });
  }
}

void QueryParser::ParseGroupBy(Select& select) {
  select.group_by_all = tokens_.Accept("all");
  if (select.group_by_all) return;
  select.grouping_sets.emplace_back();
  do {
    const Location location = here();
    select.grouping_sets = Product(select.grouping_sets, ParseGroupingElement(), location);
  } while (tokens_.Accept(",") && !EndsList(tokens_.Peek()));
}

std::vector<GroupingSet> QueryParser::ParseGroupingElement() {
  const Location location = here();
  const Nesting nesting(depth_, location);
  std::vector<GroupingSet> sets;
  if (tokens_.Accept("grouping sets")) {
    ParseOneOrMore([&] {
      for (GroupingSet& set : ParseGroupingElement()) sets.push_back(std::move(set));
      CheckSetCount(sets.size(), location);
    });
    return sets;
  }
  const bool is_cube = tokens_.Peek().Is("cube");
  if ((!is_cube && !tokens_.Peek().Is("rollup")) || !tokens_.Peek(1).Is("(")) return {ParseGroupingList()};
  tokens_.Next();
  sets.emplace_back();
  ParseOneOrMore([&] {
    const std::vector<GroupingSet> wider =
        Product(std::span(sets).first(is_cube ? sets.size() : 1), {{ParseGroupingList()}}, location);
    sets.insert(sets.begin(), wider.begin(), wider.end());
    CheckSetCount(sets.size(), location);
  });
  return sets;
}

// (), (a, b) or a.
GroupingSet QueryParser::ParseGroupingList() {
  if (tokens_.Accept("( )")) return {};
  const SyntaxPtr key = ParseValue();
  return key->kind == Syntax::Kind::kCall && key->name == "row" ? key->arguments : GroupingSet{key};
}

TablePtr QueryParser::ParseFrom() {
  const int outer_tables = tables_;
  TablePtr from = ParseJoins();
  while (tokens_.Accept(",") && !EndsList(tokens_.Peek())) {
    from = Share({.kind = TableSyntax::Kind::kJoin, .location = here(), .left = from, .right = ParseJoins()});
  }
  tables_ = outer_tables;
  return from;
}

TablePtr QueryParser::ParseJoins() {
  TablePtr left = ParseTable();
  while (true) {
    TableSyntax join{.kind = TableSyntax::Kind::kJoin, .location = here(), .left = left};
    bool needs_condition = true;
    if (!AcceptJoinKind(join, needs_condition)) return left;
    join.right = ParseTable();
    if (needs_condition && tokens_.Accept("using")) {
      join.shared_columns = ParseOptionalNames();
      if (join.shared_columns.empty()) tokens_.FailExpected("columns in parentheses");
    } else if (needs_condition) {
      if (!tokens_.Accept("on")) tokens_.FailExpected("'on' or 'using'");
      join.on = ParseValue();
    }
    left = Share(std::move(join));
  }
}

bool QueryParser::AcceptJoinKind(TableSyntax& join, bool& needs_condition) {
  constexpr std::pair<std::string_view, JoinKind> kKinds[] = {{"inner", JoinKind::kInner}, {"left", JoinKind::kLeft},
                                                              {"right", JoinKind::kRight}, {"full", JoinKind::kFull},
                                                              {"semi", JoinKind::kSemi},   {"anti", JoinKind::kAnti}};
  const size_t start = tokens_.position();
  RefuseTableSuffix(tokens_);
  join.natural = tokens_.Accept("natural");
  needs_condition = !join.natural && !tokens_.Accept("cross");
  for (const auto& [word, kind] : kKinds) {
    if (!(needs_condition || join.natural) || !tokens_.Accept(word)) continue;
    join.join = kind;
    tokens_.Accept("outer");
    break;
  }
  if (tokens_.position() == start) return tokens_.Accept("join");
  tokens_.Expect("join");
  return true;
}

TablePtr QueryParser::ParseTable() {
  if (++tables_ > kMaxTables) throw Mistake(here(), Format("this joins more than {} tables", kMaxTables));
  // Any subquery may name the tables before it.
  tokens_.Accept("lateral");
  TableSyntax table{.location = here()};
  const Token::Kind next = tokens_.Peek().kind;
  if (tokens_.Peek().Is("values") && tokens_.Peek(1).Is("(")) {
    table = ParseValues();
  } else if (tokens_.Peek().Is("(")) {
    const Nesting nesting(depth_, here());
    const bool is_query = AtQuery() && !AtJoinOfSubquery(tokens_);
    tokens_.Next();
    if (!is_query) {
      TablePtr joins = ParseJoins();
      tokens_.Expect(")");
      if (tokens_.Peek().Is("as") || tokens_.Peek().IsName()) Refuse(here(), "a name for a join", "use a subquery");
      return joins;
    }
    table.kind = TableSyntax::Kind::kQuery;
    table.query = ParseQuery();
    tokens_.Expect(")");
  } else if (next == Token::Kind::kString || next == Token::Kind::kParameter) {
    table.kind = TableSyntax::Kind::kFunction;
    table.path = {""};
    table.arguments = {ParseValue()};
  } else {
    if (!tokens_.Peek().IsName()) tokens_.FailExpected("a table, or a file's name in single quotes");
    table.path = ParsePath();
    if (table.path.size() == 1 && tokens_.Accept("(")) ParseArguments(table);
  }
  ParseAlias(table);
  return Share(std::move(table));
}

void QueryParser::ParseArguments(TableSyntax& function) {
  function.kind = TableSyntax::Kind::kFunction;
  function.path[0] = AsciiLower(function.path[0]);
  while (!tokens_.Peek().Is(")")) {
    const Token& second = tokens_.Peek(1);
    if (second.Is("=") || second.Is(":=") || second.Is("=>")) {
      const Name name = ParseLabel();
      tokens_.Next();
      function.options.push_back({name, ParseValue()});
    } else {
      function.arguments.push_back(ParseValue());
    }
    if (!tokens_.Accept(",")) break;
  }
  tokens_.Expect(")");
}

void QueryParser::ParseAlias(TableSyntax& table) {
  RefuseTableSuffix(tokens_);
  if (!tokens_.Accept("as") && !tokens_.Peek().IsName()) return;
  table.alias = ParseLabel().text;
  table.column_aliases = ParseOptionalNames();
}

TableSyntax QueryParser::ParseValues() {
  TableSyntax table{.kind = TableSyntax::Kind::kValues, .location = tokens_.Next().location};
  do {
    const Location location = here();
    tokens_.Expect("(");
    table.rows.push_back(expressions_.ParseExpressions());
    tokens_.Expect(")");
    if (table.rows.back().size() != table.rows[0].size()) {
      throw Mistake(location, Format("this row has {} values, and the first has {}", table.rows.back().size(),
                                     table.rows[0].size()));
    }
  } while (tokens_.Peek(1).Is("(") && tokens_.Accept(","));
  return table;
}

QueryPtr ParseQuery(std::string_view text, Location start) {
  TokenStream tokens(text, start);
  QueryPtr query = QueryParser(tokens).ParseQuery();
  tokens.Accept(";");
  if (!tokens.AtEnd()) tokens.FailExpected("the end of the query");
  return query;
}

}  // namespace sluice::sql
