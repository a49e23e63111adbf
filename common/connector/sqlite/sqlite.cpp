// SQLite. A type there belongs to a value and not to its column, so every cell is checked against the declared type.
#include <sqlite3.h>

#include <algorithm>
#include <cstdio>

#include "common/base/strings.h"
#include "common/connector/connection.h"
#include "common/connector/database/endpoint.h"
#include "common/text/format.h"
#include "common/text/format_scalar.h"

namespace sluice::sqlite {
namespace {

using database::ServerColumn;
using database::TableName;
using database::TextRows;

constexpr int kBusyMilliseconds = 10'000;
constexpr int kDigitsOfReal = 15;
constexpr size_t kMaxBoundValues = 900;
// A decimal too long for a REAL is stored as text, under a name that gives its column text affinity.
constexpr std::string_view kLongDecimal = "decimal_text";

// The first word found in a declaration settles the type. Those at the end are SQLite's own rules of affinity.
constexpr std::pair<std::string_view, TypeKind> kWords[] = {{"timestamptz", TypeKind::kTimestampTz},
                                                            {"timestamp", TypeKind::kTimestamp},
                                                            {"datetime", TypeKind::kTimestamp},
                                                            {"date", TypeKind::kDate},
                                                            {"time", TypeKind::kTime},
                                                            {"bool", TypeKind::kBool},
                                                            {"json_text", TypeKind::kJson},
                                                            {"json", TypeKind::kJson},
                                                            {"integer", TypeKind::kBigint},
                                                            {"int", TypeKind::kBigint},
                                                            {"text", TypeKind::kText},
                                                            {"char", TypeKind::kText},
                                                            {"clob", TypeKind::kText},
                                                            {"blob", TypeKind::kBytes},
                                                            {"real", TypeKind::kDouble},
                                                            {"floa", TypeKind::kDouble},
                                                            {"doub", TypeKind::kDouble}};

void SetType(ServerColumn& column, Type type) {
  column.type = std::move(type);
  const bool is_native =
      column.type.is(TypeKind::kBigint) || column.type.is(TypeKind::kDouble) || column.type.is(TypeKind::kBytes);
  column.selected = is_native ? column.type : TypeKind::kText;
  // Dates are texts in whatever spelling their writer chose.
  column.comparable = column.type.is(TypeKind::kBigint);
  // NaN would be stored as NULL.
  column.limits.only_finite = true;
}

ServerColumn ColumnOf(std::string name, const char* declared) {
  ServerColumn column{.name = std::move(name), .declaration = declared != nullptr ? declared : ""};
  const std::string words = AsciiLower(column.declaration);
  int precision = 0;
  int scale = 0;
  const bool is_decimal = words.starts_with("decimal") || words.starts_with("numeric");
  if (is_decimal && std::sscanf(words.c_str(), "%*[^(](%d ,%d", &precision, &scale) > 0 && precision > 0 &&
      precision <= kMaxDecimalDigits && scale >= 0 && scale <= precision) {
    SetType(column, Type::Decimal(precision, scale));
    if (!words.starts_with(kLongDecimal)) column.limits.significant_digits = kDigitsOfReal;
    return column;
  }
  const auto* word =
      std::ranges::find_if(kWords, [&](const auto& known) { return words.find(known.first) != std::string::npos; });
  column.vague = word == std::end(kWords);
  SetType(column, column.vague ? TypeKind::kText : word->second);
  if (column.vague && !words.empty()) column.limits.significant_digits = kDigitsOfReal;
  return column;
}

class Statement {
 public:
  Statement(sqlite3* handle, const std::string& sql) : handle_(handle), statement_(nullptr, sqlite3_finalize) {
    sqlite3_stmt* statement = nullptr;
    const int code = sqlite3_prepare_v2(handle, sql.c_str(), -1, &statement, nullptr);
    statement_.reset(statement);
    Check(code);
  }

  sqlite3_stmt* get() const { return statement_.get(); }
  int columns() const { return sqlite3_column_count(get()); }
  // Returns whether there is a row.
  bool Step() const {
    const int code = sqlite3_step(get());
    if (code != SQLITE_ROW && code != SQLITE_DONE) Check(code);
    return code == SQLITE_ROW;
  }
  std::string_view TextAt(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_type(get(), column) == SQLITE_BLOB
                                                     ? sqlite3_column_blob(get(), column)
                                                     : sqlite3_column_text(get(), column));
    return {bytes, static_cast<size_t>(sqlite3_column_bytes(get(), column))};
  }

  void Check(int code) const {
    if (code == SQLITE_OK) return;
    const bool is_passing = code == SQLITE_BUSY || code == SQLITE_LOCKED;
    Throw(is_passing ? ErrorKind::kTransient : ErrorKind::kFailed, "{}: {}", sqlite3_db_filename(handle_, "main"),
          sqlite3_errmsg(handle_));
  }

 private:
  sqlite3* handle_;
  std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement_;
};

class StatementStream final : public database::RowStream {
 public:
  StatementStream(sqlite3* handle, const std::string& select) : statement_(handle, select) {}

  bool Next(std::span<ColumnBuilder> columns, std::span<RowErrors> errors) override {
    if (!statement_.Step()) return false;
    for (size_t i = 0; i < columns.size(); ++i) {
      if (TryAppend(static_cast<int>(i), columns[i])) continue;
      errors[i].push_back({static_cast<uint32_t>(columns[i].size()),
                           Format("{} is not a {}; declare the column as text",
                                  Quoted(statement_.TextAt(static_cast<int>(i))), columns[i].type().ToString())});
      columns[i].AppendNull();
    }
    return true;
  }

 private:
  bool TryAppend(int index, ColumnBuilder& column) const {
    sqlite3_stmt* row = statement_.get();
    const int stored = sqlite3_column_type(row, index);
    const TypeKind wanted = column.type().kind();
    if (stored == SQLITE_NULL) {
      column.AppendNull();
    } else if (wanted == TypeKind::kBigint) {
      if (stored != SQLITE_INTEGER) return false;
      column.Append<int64_t>(sqlite3_column_int64(row, index));
    } else if (wanted == TypeKind::kDouble) {
      const double value = sqlite3_column_double(row, index);
      if (stored != SQLITE_FLOAT &&
          (stored != SQLITE_INTEGER || static_cast<Int128>(value) != sqlite3_column_int64(row, index)))
        return false;
      column.Append(value);
    } else if (stored == SQLITE_FLOAT) {
      // SQLite's own text for it may lack digits.
      char text[kMaxScalarBytes];
      column.AppendText({text, WriteDouble(sqlite3_column_double(row, index), text)});
    } else {
      column.AppendText(statement_.TextAt(index));
    }
    return true;
  }

  Statement statement_;
};

// SQLite's date functions want minutes in an offset.
Column Stored(const Column& column) {
  const Type& type = column.type;
  if (type.is_integer() || type.is_floating() || type.is(TypeKind::kBool) || type.storage() == Storage::kText)
    return column;
  const Column texts = FormatColumn(column);
  if (!type.is(TypeKind::kTimestampTz)) return texts;
  ColumnBuilder builder(TypeKind::kText);
  for (size_t row = 0; row < texts.size; ++row) {
    texts.IsNull(row) ? builder.AppendNull() : builder.AppendText(Format("{}:00", texts.data<Text>()[row].view()));
  }
  return builder.Finish();
}

int Bind(sqlite3_stmt* statement, int place, const Column& column, size_t row) {
  if (column.IsNull(row)) return sqlite3_bind_null(statement, place);
  switch (column.type.storage()) {
    case Storage::kByte:
      return sqlite3_bind_int(statement, place, column.data<uint8_t>()[row]);
    case Storage::kInt32:
      return sqlite3_bind_int(statement, place, column.data<int32_t>()[row]);
    case Storage::kInt64:
      return sqlite3_bind_int64(statement, place, column.data<int64_t>()[row]);
    case Storage::kFloat:
      return sqlite3_bind_double(statement, place, column.data<float>()[row]);
    case Storage::kDouble:
      return sqlite3_bind_double(statement, place, column.data<double>()[row]);
    default:
      const Text& text = column.data<Text>()[row];
      return column.type.is(TypeKind::kBytes)
                 ? sqlite3_bind_blob64(statement, place, text.data(), text.size(), SQLITE_STATIC)
                 : sqlite3_bind_text64(statement, place, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
}

// Many rows to a statement halve the cost of each.
class Inserter final : public database::Loader {
 public:
  Inserter(sqlite3* handle, std::string start) : handle_(handle), start_(std::move(start)) {}

  void Add(const Batch& batch) override {
    std::vector<Column> columns;
    for (const Column& column : batch.columns) columns.push_back(Stored(column));
    const size_t most_rows = std::max<size_t>(1, kMaxBoundValues / columns.size());
    for (size_t row = 0; row < batch.rows;) {
      const size_t rows = batch.rows - row >= most_rows ? most_rows : 1;
      std::optional<Statement>& insert = rows == 1 ? one_ : many_;
      if (!insert) insert.emplace(handle_, start_ + Tuples(rows, columns.size()));
      int place = 0;
      for (const size_t end = row + rows; row < end; ++row) {
        for (const Column& column : columns) insert->Check(Bind(insert->get(), ++place, column, row));
      }
      insert->Step();
      sqlite3_reset(insert->get());
    }
  }

  void Finish() override {
    one_.reset();
    many_.reset();
  }

 private:
  static std::string Tuples(size_t rows, size_t columns) {
    return Join(std::vector(rows, Format("({})", Join(std::vector<std::string>(columns, "?")))));
  }

  sqlite3* handle_;
  std::string start_;
  std::optional<Statement> one_;
  std::optional<Statement> many_;
};

class SqliteConnection final : public database::Connection {
 public:
  SqliteConnection(const database::Dialect& dialect, const std::string& path, database::Access access)
      : dialect_(dialect), handle_(nullptr, sqlite3_close_v2) {
    sqlite3* handle = nullptr;
    // A reader opens for writing too, since only so can it roll back what a killed writer left.
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (access == database::Access::kWrite ? SQLITE_OPEN_CREATE : 0);
    const int code = sqlite3_open_v2(path.c_str(), &handle, flags, nullptr);
    handle_.reset(handle);
    if (code != SQLITE_OK) {
      errno = sqlite3_system_errno(handle);
      ThrowErrno(ErrorKind::kFailed, "open the SQLite database", path);
    }
    sqlite3_busy_timeout(handle, kBusyMilliseconds);
    Execute(access == database::Access::kRead ? "pragma query_only = on" : "pragma synchronous = extra");
  }

  int64_t Execute(const std::string& sql) override {
    const Statement statement(handle_.get(), sql);
    while (statement.Step()) continue;
    return sqlite3_changes64(handle_.get());
  }

  TextRows Query(const std::string& sql) override {
    const Statement statement(handle_.get(), sql);
    TextRows rows;
    while (statement.Step()) {
      auto& row = rows.emplace_back();
      for (int i = 0; i < statement.columns(); ++i) {
        row.push_back(sqlite3_column_type(statement.get(), i) == SQLITE_NULL ? database::Cell()
                                                                             : std::string(statement.TextAt(i)));
      }
    }
    return rows;
  }

  std::unique_ptr<database::RowStream> Read(const std::string& select) override {
    return std::make_unique<StatementStream>(handle_.get(), select);
  }
  // OR ABORT overrides a table's own ON CONFLICT IGNORE or REPLACE, which would lose rows without a word.
  std::unique_ptr<database::Loader> Load(const std::string& table, const std::string& columns) override {
    return std::make_unique<Inserter>(handle_.get(), Format("insert or abort into {} ({}) values ", table, columns));
  }

  std::vector<std::string> ListTables(const std::string& schema) override {
    if (!schema.empty() && schema != "main") {
      Throw(ErrorKind::kUsage, "SQLite has no schema {}; for a table with a dot in its name, add 'schema: main'",
            Quoted(schema));
    }
    std::vector<std::string> names;
    for (const auto& row : Query("select name from sqlite_schema where type in ('table', 'view')"))
      names.push_back(row[0].value());
    return names;
  }

  std::vector<ServerColumn> DescribeQuery(const std::string& select) override {
    const Statement statement(handle_.get(), select);
    std::vector<ServerColumn> columns;
    for (int i = 0; i < statement.columns(); ++i) {
      columns.push_back(ColumnOf(sqlite3_column_name(statement.get(), i), sqlite3_column_decltype(statement.get(), i)));
    }
    return columns;
  }

  database::TableFacts DescribeTable(const TableName& table) override {
    database::TableFacts facts{.columns = DescribeQuery("select * from " + dialect_.Table(table))};
    const std::string name = dialect_.TextLiteral(table.name);
    for (const auto& row : Query(Format("select name, \"notnull\", pk from pragma_table_info({}) order by pk", name))) {
      const auto column = std::ranges::find(facts.columns, row[0], &ServerColumn::name);
      if (column != facts.columns.end()) column->nullable = row[1] == "0";
      if (row[2] != "0") facts.primary_key.push_back(row[0].value());
    }
    const bool has_rowid =
        !Query(Format("select 1 from pragma_table_list({}) where type = 'table' and not wr", name)).empty();
    if (has_rowid && !FindName(database::ColumnNames(facts.columns), "_rowid_")) {
      facts.row_address = "_rowid_";
      const std::string span = Format(
          "select (select max(_rowid_) from {0}) * 1.0 - (select min(_rowid_) from {0}) + 1", dialect_.Table(table));
      facts.rows = std::stod(database::QueryCell(*this, span).value_or("0"));
    }
    // The ids may have gaps, but no row takes less than a few bytes of the file.
    const double file_bytes = std::stod(
        database::QueryCell(*this, "select page_count * page_size from pragma_page_count, pragma_page_size").value());
    facts.rows = std::min(facts.rows > 0 ? facts.rows : file_bytes,
                          file_bytes / static_cast<double>(4 * facts.columns.size() + 8));
    return facts;
  }

  void Measure(const std::string& from, ServerColumn& column) override {
    const std::string classes =
        database::QueryCell(*this,
                            Format("select group_concat(class) from (select distinct typeof({0}) as class from {1} "
                                   "where {0} is not null order by 1)",
                                   dialect_.Name(column.name), from))
            .value_or("");
    if (classes == "integer") SetType(column, TypeKind::kBigint);
    if (classes == "real" || classes == "integer,real") SetType(column, TypeKind::kDouble);
    if (classes.starts_with("blob")) SetType(column, TypeKind::kBytes);
  }

  // Connections cannot share a snapshot. But VACUUM may renumber rowids that are no primary key, so that two ranges
  // would miss or repeat rows; and it changes the schema's version.
  std::optional<std::string> ShareSnapshot(const std::optional<TableName>& table) override {
    if (!table) return std::nullopt;
    const TextRows keys =
        Query(Format("select lower(type) from pragma_table_info({}) where pk > 0", dialect_.TextLiteral(table->name)));
    return keys == TextRows{{"integer"}} ? std::nullopt : SchemaVersion();
  }

  bool JoinSnapshot(const std::string& name) override {
    Execute("begin");
    return SchemaVersion() == name;
  }

 private:
  database::Cell SchemaVersion() { return database::QueryCell(*this, "select * from pragma_schema_version"); }

  const database::Dialect& dialect_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close_v2)> handle_;
};

class SqliteDialect final : public database::Dialect {
 public:
  std::unique_ptr<database::Connection> Connect(const std::string& url, database::Access access) const override {
    return std::make_unique<SqliteConnection>(*this, FileOf(url).value(), access);
  }
  std::string Describe(const std::string& url) const override { return url; }
  std::optional<std::string> FileOf(const std::string& url) const override { return url.substr(kSqliteScheme.size()); }

  std::string Literal(const Value& value) const override {
    return value.type.is(TypeKind::kTimestampTz) ? TextLiteral(FormatValue(value) + ":00") : Dialect::Literal(value);
  }

  ServerColumn ColumnFor(const Field& field, size_t /*keys*/) const override {
    Type type = database::StoredType(field.type);
    if (type.is(TypeKind::kInterval)) type = TypeKind::kText;
    if (type.is(TypeKind::kInt)) type = TypeKind::kBigint;
    if (type.is(TypeKind::kFloat)) type = TypeKind::kDouble;
    const std::string declaration =
        type.is(TypeKind::kDecimal)
            ? Format("{}({},{})", type.precision() > kDigitsOfReal ? kLongDecimal : "decimal", type.precision(),
                     type.scale())
            : std::string(
                  std::ranges::find(kWords, type.kind(), &std::pair<std::string_view, TypeKind>::second)->first);
    return ColumnOf(field.name, declaration.c_str());
  }

  std::string Same(const ServerColumn& /*column*/, const std::string& left, const std::string& right) const override {
    return Format("{} is {} collate binary", left, right);
  }
  // Taking the write lock first lets the busy handler wait for it.
  std::string_view Begin() const override { return "begin immediate"; }
};

}  // namespace
}  // namespace sluice::sqlite

extern "C" const sluice::database::Dialect* SluiceSqliteDialect() {
  static const sluice::sqlite::SqliteDialect kDialect;
  return &kDialect;
}
