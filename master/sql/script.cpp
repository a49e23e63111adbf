#include "master/sql/script.h"

#include <algorithm>
#include <cctype>

#include "common/base/strings.h"
#include "common/text/encodings.h"
#include "master/sql/query_parser.h"

namespace sluice::sql {
namespace {

// A job is one transaction anyway, and needs no extensions.
constexpr std::string_view kIdleStatements[] = {"begin", "commit", "install", "load", "detach"};

std::string Upper(std::string word) {
  for (char& letter : word) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return word;
}

class ScriptParser {
 public:
  explicit ScriptParser(std::string_view text) : tokens_(text, {1, 1}), parser_(tokens_) {}

  std::vector<Statement> Run(std::vector<Mistake>& mistakes) {
    std::vector<Statement> statements;
    while (!tokens_.AtEnd()) {
      if (tokens_.Accept(";")) continue;
      try {
        if (std::optional<Statement> statement = ParseStatement()) statements.push_back(std::move(*statement));
        if (!AtStatementEnd()) tokens_.FailExpected("';' or the end");
      } catch (const Mistake& mistake) {
        mistakes.push_back(mistake);
        SkipStatement();
      }
    }
    return statements;
  }

 private:
  Location here() const { return tokens_.Peek().location; }
  bool AtStatementEnd() const { return tokens_.AtEnd() || tokens_.Peek().Is(";"); }
  void SkipStatement() {
    while (!AtStatementEnd()) tokens_.Next();
  }

  [[noreturn]] void RefuseNext(std::string_view before, std::string_view advice = {}) const {
    if (tokens_.Peek().kind != Token::Kind::kWord) tokens_.FailExpected("a keyword");
    Refuse(here(), Format("{}{}", before, Upper(tokens_.Peek().text)), advice);
  }

  std::optional<Statement> ParseStatement() {
    Statement statement{.location = here()};
    if (parser_.AtQuery()) {
      statement.query = parser_.ParseQuery();
    } else if (tokens_.Accept("create")) {
      ParseCreate(statement);
    } else if (tokens_.Accept("copy")) {
      ParseCopy(statement);
    } else if (tokens_.Accept("insert")) {
      ParseInsert(statement);
    } else if (tokens_.Accept("set variable")) {
      statement.kind = Statement::Kind::kSetVariable;
      statement.name = parser_.ParseLabel();
      if (!tokens_.Accept("to")) tokens_.Expect("=");
      statement.value = parser_.ParseValue();
    } else if (tokens_.Accept("attach")) {
      ParseAttach(statement);
    } else if (tokens_.Accept("drop view") || tokens_.Accept("drop table")) {
      // The script's own views and tables last no longer than the job.
      tokens_.Accept("if exists");
      if (parser_.ParsePath().size() > 1)
        Refuse(statement.location, "DROP in a database", "use CREATE OR REPLACE TABLE");
      return std::nullopt;
    } else if (std::ranges::any_of(kIdleStatements, [this](auto word) { return tokens_.Accept(word); })) {
      if (!AtStatementEnd()) tokens_.Next();
      return std::nullopt;
    } else {
      RefuseNext("the statement ", "there are CREATE VIEW, CREATE TABLE AS, COPY TO, INSERT, ATTACH and SET VARIABLE");
    }
    statement.end = here();
    return statement;
  }

  void ParseCreate(Statement& statement) {
    statement.replaces = tokens_.Accept("or replace");
    if (!tokens_.Accept("temp")) tokens_.Accept("temporary");
    const bool is_view = tokens_.Accept("view");
    if (!is_view && !tokens_.Accept("table")) RefuseNext("CREATE ");
    const bool if_missing = tokens_.Accept("if not exists");
    const Location location = here();
    statement.table = parser_.ParsePath();
    statement.name = {statement.table[0], location};
    statement.kind = statement.table.size() == 1 ? Statement::Kind::kDefine : Statement::Kind::kCreateTable;
    if (statement.kind == Statement::Kind::kCreateTable && (is_view || if_missing)) {
      Refuse(location, is_view ? "a view in a database" : "IF NOT EXISTS in a database");
    }
    if (tokens_.Peek().Is("(") && !tokens_.Peek(2).Is(",") && !tokens_.Peek(2).Is(")")) {
      Refuse(here(), "CREATE TABLE with column types", "use CREATE TABLE ... AS");
    }
    statement.columns = parser_.ParseOptionalNames();
    tokens_.Expect("as");
    statement.query = parser_.ParseQuery();
  }

  void ParseCopy(Statement& statement) {
    statement.kind = Statement::Kind::kCopy;
    if (tokens_.Accept("(")) {
      statement.query = parser_.ParseQuery();
      tokens_.Expect(")");
    } else {
      ParseCopiedTable(statement);
    }
    if (tokens_.Peek().Is("from")) Refuse(here(), "COPY FROM", "use CREATE TABLE ... AS FROM 'file'");
    tokens_.Expect("to");
    statement.value = parser_.ParseValue();
    tokens_.Accept("with");
    statement.options = ParseOptions();
  }

  void ParseCopiedTable(Statement& statement) {
    TableSyntax table{.location = here(), .path = parser_.ParsePath()};
    Query query;
    query.location = table.location;
    for (const Name& column : parser_.ParseOptionalNames()) {
      const Syntax name{.kind = Syntax::Kind::kName, .location = column.location, .path = {column.text}};
      query.select.items.push_back({.value = std::make_shared<const Syntax>(name), .location = column.location});
    }
    if (query.select.items.empty()) {
      query.select.items.push_back({.location = table.location});
      if (table.path.size() == 1) statement.name = {table.path[0], table.location};
    }
    query.select.from = std::make_shared<const TableSyntax>(std::move(table));
    statement.query = std::make_shared<const Query>(std::move(query));
  }

  // (FORMAT parquet, HEADER), if a parenthesis comes next.
  std::vector<NamedValue> ParseOptions() {
    std::vector<NamedValue> options;
    if (!tokens_.Accept("(")) return options;
    do {
      NamedValue& option = options.emplace_back(parser_.ParseLabel());
      tokens_.Accept("=");
      if (!tokens_.Peek().Is(",") && !tokens_.Peek().Is(")")) option.value = parser_.ParseValue();
    } while (tokens_.Accept(","));
    tokens_.Expect(")");
    return options;
  }

  void ParseInsert(Statement& statement) {
    statement.kind = Statement::Kind::kInsert;
    if (tokens_.Accept("or")) RefuseNext("INSERT OR ", "use ON CONFLICT (key) DO UPDATE");
    tokens_.Expect("into");
    statement.name.location = here();
    statement.table = parser_.ParsePath();
    if (statement.table.size() == 1) {
      Refuse(statement.name.location, "INSERT into a table of the script", "write connection.table, or use UNION ALL");
    }
    statement.by_name = !tokens_.Accept("by position") && tokens_.Accept("by name");
    statement.columns = parser_.ParseOptionalNames();
    statement.query = parser_.ParseQuery();
    if (tokens_.Accept("on conflict")) ParseConflict(statement);
    if (tokens_.Peek().Is("returning")) RefuseNext("");
  }

  void ParseConflict(Statement& statement) {
    statement.conflict_key = parser_.ParseOptionalNames();
    if (statement.conflict_key.empty()) tokens_.FailExpected("the key's columns in parentheses");
    tokens_.Expect("do");
    if (!tokens_.Accept("update set")) RefuseNext("ON CONFLICT DO ");
    do {
      const Name column = statement.updated.emplace_back(parser_.ParseName());
      tokens_.Expect("=");
      const SyntaxPtr value = parser_.ParseValue();
      if (!EqualsIgnoreCase(Join(value->path, "."), "excluded." + column.text)) {
        Refuse(value->location, Format("any value but excluded.{}", SqlName(column.text)));
      }
    } while (tokens_.Accept(","));
  }

  void ParseAttach(Statement& statement) {
    statement.kind = Statement::Kind::kAttach;
    tokens_.Accept("database");
    tokens_.Accept("if not exists");
    statement.value = parser_.ParseValue();
    tokens_.Expect("as");
    statement.name = parser_.ParseName();
    statement.options = ParseOptions();
  }

  TokenStream tokens_;
  QueryParser parser_;
};

}  // namespace

std::vector<Statement> ParseScript(std::string_view text, std::vector<Mistake>& mistakes) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return ScriptParser(text).Run(mistakes);
}

}  // namespace sluice::sql
