// MySQL and MariaDB. Values travel as text in both directions.
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/database/endpoint.h"
#include "common/connector/mysql/link.h"
#include "common/connector/mysql/loader.h"
#include "common/text/calendar.h"

namespace sluice::mysql {
namespace {

using database::ServerColumn;
using database::TableName;
using database::TextRows;

constexpr unsigned kBinaryCharset = 63;
constexpr int kMaxScale = 30;
constexpr size_t kKeyCharacters = 700;  // An index holds 3,072 bytes, at 4 a character.
// The years 1 to 9999.
constexpr Int128 kFirstDay = -719'162;
constexpr Int128 kLastDay = 2'932'896;

void SetInteger(ServerColumn& column, int bits, bool is_unsigned) {
  const int needed = bits + (is_unsigned ? 1 : 0);
  column.type = needed <= 32 ? TypeKind::kInt : needed <= 64 ? TypeKind::kBigint : Type::Decimal(20, 0);
  column.limits.range = {is_unsigned ? 0 : -(Int128{1} << (bits - 1)), (Int128{1} << (needed - 1)) - 1};
}

void SetMoment(ServerColumn& column, TypeKind kind, unsigned second_digits) {
  column.type = kind;
  const Int128 unit = kind == TypeKind::kDate ? 1 : kMicrosecondsPerDay;
  if (kind != TypeKind::kTime) column.limits.range = {kFirstDay * unit, (kLastDay + 1) * unit - 1};
  if (kind != TypeKind::kDate) column.limits.second_digits = static_cast<int32_t>(std::min(second_digits, 6U));
}

ServerColumn ColumnOf(const MYSQL_FIELD& field) {
  ServerColumn column{.name = field.name, .type = TypeKind::kText, .selected = TypeKind::kText, .comparable = true};
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  switch (field.type) {
    case MYSQL_TYPE_TINY:
      // BOOLEAN is this type's other name.
      field.length == 1 ? void(column.type = TypeKind::kBool) : SetInteger(column, 8, is_unsigned);
      break;
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_YEAR:
      SetInteger(column, 16, is_unsigned);
      // A year is compared by rules of its own.
      column.comparable = field.type != MYSQL_TYPE_YEAR;
      break;
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
      SetInteger(column, field.type == MYSQL_TYPE_INT24 ? 24 : field.type == MYSQL_TYPE_LONG ? 32 : 64, is_unsigned);
      break;
    case MYSQL_TYPE_BIT:
      field.length == 1 ? void(column.type = TypeKind::kBool)
                        : SetInteger(column, static_cast<int>(field.length), true);
      column.select_suffix = " + 0";
      break;
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      column.type = field.type == MYSQL_TYPE_FLOAT ? TypeKind::kFloat : TypeKind::kDouble;
      // The text of a FLOAT has only six digits.
      if (field.type == MYSQL_TYPE_FLOAT) column.select_suffix = " * 1e0";
      column.limits.only_finite = true;
      column.comparable = false;
      break;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL: {
      // The length counts the point and the sign.
      const int scale = static_cast<int>(field.decimals);
      const int precision =
          std::max({static_cast<int>(field.length) - (scale > 0 ? 1 : 0) - (is_unsigned ? 0 : 1), scale, 1});
      column.vague = precision > kMaxDecimalDigits;
      column.comparable = !column.vague;
      column.limits.places = scale;
      if (!column.vague) column.type = Type::Decimal(precision, scale);
      break;
    }
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE:
      SetMoment(column, TypeKind::kDate, 0);
      break;
    case MYSQL_TYPE_TIME:
      SetMoment(column, TypeKind::kTime, field.decimals);
      break;
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      SetMoment(column, field.type == MYSQL_TYPE_DATETIME ? TypeKind::kTimestamp : TypeKind::kTimestampTz,
                field.decimals);
      break;
    default:
      if (field.charsetnr == kBinaryCharset && field.type != MYSQL_TYPE_NULL) column.type = TypeKind::kBytes;
      if (field.type == MYSQL_TYPE_JSON) column.type = TypeKind::kJson;
      column.comparable = false;
  }
  return column;
}

class ResultStream final : public database::RowStream {
 public:
  ResultStream(Link& link, const std::string& select) : link_(link), result_(link.Stream(select)) {}

  bool Next(std::span<ColumnBuilder> columns, std::span<RowErrors> /*errors*/) override {
    MYSQL_ROW cells = mysql_fetch_row(result_.get());
    if (cells == nullptr) {
      link_.Check();
      return false;
    }
    const unsigned long* sizes = mysql_fetch_lengths(result_.get());
    for (size_t i = 0; i < columns.size(); ++i) {
      cells[i] == nullptr ? columns[i].AppendNull() : columns[i].AppendText({cells[i], sizes[i]});
    }
    return true;
  }

 private:
  Link& link_;
  Result result_;
};

class MysqlConnection final : public database::Connection {
 public:
  MysqlConnection(const database::Dialect& dialect, const Url& url, database::Access access)
      : dialect_(dialect), link_(url, access) {}

  int64_t Execute(const std::string& sql) override {
    return link_.Execute(sql.starts_with("create") || sql.starts_with("alter") ? ForServer(sql) : sql);
  }
  TextRows Query(const std::string& sql) override { return link_.Query(sql); }
  std::unique_ptr<database::RowStream> Read(const std::string& select) override {
    return std::make_unique<ResultStream>(link_, select);
  }
  std::unique_ptr<database::Loader> Load(const std::string& table, const std::string& columns) override {
    return MakeLoader(link_, table, columns);
  }

  std::vector<std::string> ListTables(const std::string& schema) override {
    std::vector<std::string> names;
    for (const auto& row : Query("select table_name from information_schema.tables where " + InSchema(schema))) {
      names.push_back(row[0].value());
    }
    return names;
  }

  std::vector<ServerColumn> DescribeQuery(const std::string& select) override {
    const Result result = link_.Stream(select + " limit 0");
    std::vector<ServerColumn> columns;
    while (const MYSQL_FIELD* field = mysql_fetch_field(result.get())) columns.push_back(ColumnOf(*field));
    return columns;
  }

  database::TableFacts DescribeTable(const TableName& table) override {
    database::TableFacts facts{.columns = DescribeQuery("select * from " + dialect_.Table(table))};
    const std::string is_it =
        Format("{} and table_name = {}", InSchema(table.schema), dialect_.TextLiteral(table.name));
    for (const auto& row :
         Query("select column_name, column_type, collation_name, is_nullable, character_maximum_length, "
               "character_octet_length, data_type from information_schema.columns where " +
               is_it)) {
      const auto column = std::ranges::find(facts.columns, row[0], &ServerColumn::name);
      if (column == facts.columns.end()) continue;
      column->declaration = row[1].value() + (row[2] ? " collate " + *row[2] : "");
      column->nullable = row[3] == "YES";
      if (row[4] && row[6] != "enum" && row[6] != "set") column->limits.characters = std::stoll(*row[4]);
      if (row[5] && (!row[2] || row[2]->starts_with("utf8"))) column->limits.bytes = std::stoll(*row[5]);
      if (!row[2]) column->limits.characters = INT64_MAX;
      column->limits.no_trailing_space = row[6] == "char";
      column->comparable =
          column->comparable || (row[6] != "enum" && (row[2] == kExactCollation || row[2] == kExactMariadbCollation));
    }
    for (const auto& row :
         Query("select column_name from information_schema.statistics where index_name = 'PRIMARY' and " + is_it +
               " order by seq_in_index")) {
      facts.primary_key.push_back(row[0].value());
    }
    const auto sizes =
        Query("select table_rows, data_length, engine from information_schema.tables where " + is_it).at(0);
    facts.rows = std::stod(sizes[0].value_or("0"));
    facts.bytes = std::stod(sizes[1].value_or("0"));
    facts.has_transactions = sizes[2] != "MyISAM" && sizes[2] != "MEMORY" && sizes[2] != "Aria" && sizes[2] != "CSV" &&
                             sizes[2] != "ARCHIVE";
    return facts;
  }

  // A decimal of more than 38 digits, such as a sum, is one of ours if its values allow.
  void Measure(const std::string& from, ServerColumn& column) override {
    const int scale = column.limits.places;
    const auto digits = database::QueryCell(
        *this, Format("select length(floor(max(abs({})))) from {}", dialect_.Name(column.name), from));
    if (scale + std::stoi(digits.value_or("0")) <= kMaxDecimalDigits)
      column.type = Type::Decimal(kMaxDecimalDigits, scale);
  }

  void EnsureSchema(const std::string& schema) override {
    if (schema.empty() ||
        !Query("select 1 from information_schema.schemata where schema_name = " + dialect_.TextLiteral(schema)).empty())
      return;
    Execute("create schema if not exists " + dialect_.Name(schema));
  }

  void ActAsWriter(const std::string& staging, uint64_t attempt) override {
    Execute(Format("do get_lock('{}_{}', 0)", staging, attempt));
  }

  void EndWriters(const std::string& staging, std::span<const uint64_t> attempts) override {
    for (const uint64_t attempt : attempts) {
      const auto holder = [&] {
        return database::QueryCell(*this, Format("select is_used_lock('{}_{}')", staging, attempt));
      };
      try {
        if (const auto id = holder()) Execute("kill " + *id);
      } catch (const Error&) {
        // It may have ended by itself meanwhile.
        if (holder()) throw;
      }
    }
  }

  static constexpr std::string_view kExactCollation = "utf8mb4_0900_bin";

 private:
  static constexpr std::string_view kExactMariadbCollation = "utf8mb4_nopad_bin";

  // The one collation that tells all texts apart has a name of its own in each server.
  std::string ForServer(const std::string& sql) const {
    if (!link_.is_mariadb()) return sql;
    return absl::StrReplaceAll(
        sql, {{Format(" collate {}", kExactCollation), Format(" collate {}", kExactMariadbCollation)}});
  }

  std::string InSchema(const std::string& schema) const {
    return "table_schema = " + (schema.empty() ? "database()" : dialect_.TextLiteral(schema));
  }

  const database::Dialect& dialect_;
  Link link_;
};

class MysqlDialect final : public database::Dialect {
 public:
  std::unique_ptr<database::Connection> Connect(const std::string& url, database::Access access) const override {
    return std::make_unique<MysqlConnection>(*this, Url::Parse(url), access);
  }
  std::string Describe(const std::string& url) const override { return Url::Parse(url).Describe(); }

  std::string Name(std::string_view name) const override { return database::Enquote(name, '`'); }
  std::string TextLiteral(std::string_view text) const override {
    std::string literal = "'";
    AppendEscaped(text, literal);
    return literal + "'";
  }
  std::string Literal(const Value& value) const override {
    Value plain = value;
    if (plain.type.is(TypeKind::kTimestampTz)) plain.type = TypeKind::kTimestamp;
    return Dialect::Literal(plain);
  }

  ServerColumn ColumnFor(const Field& field, size_t keys) const override {
    ServerColumn column{.name = field.name, .type = database::StoredType(field.type)};
    const TypeKind kind = column.type.kind();
    if (kind == TypeKind::kInterval || column.type.scale() > kMaxScale) column.type = TypeKind::kText;
    column.declaration = column.type.ToString();
    column.limits.only_finite = true;
    if (kind == TypeKind::kDate || kind == TypeKind::kTime || kind == TypeKind::kTimestamp ||
        kind == TypeKind::kTimestampTz) {
      SetMoment(column, kind, 6);
      // TIMESTAMP ends in 2038.
      column.declaration = kind == TypeKind::kDate ? "date" : kind == TypeKind::kTime ? "time(6)" : "datetime(6)";
    } else if (column.type.storage() == Storage::kText) {
      // JSON is kept as text, since the server's own type would round long numbers.
      const bool is_bytes = kind == TypeKind::kBytes;
      const auto most = static_cast<int64_t>(kKeyCharacters / std::max<size_t>(keys, 1));
      if (keys > 0) (is_bytes ? column.limits.bytes : column.limits.characters) = most;
      column.declaration = keys > 0   ? Format("{}({})", is_bytes ? "varbinary" : "varchar", most)
                           : is_bytes ? "longblob"
                                      : "longtext";
      if (!is_bytes) column.declaration += Format(" collate {}", MysqlConnection::kExactCollation);
    }
    return column;
  }

  std::string Same(const ServerColumn& column, const std::string& left, const std::string& right) const override {
    if (!column.type.is(TypeKind::kText) && !column.type.is(TypeKind::kJson)) return Format("{} <=> {}", left, right);
    if (column.declaration == "json") return Format("{} <=> cast({} as json)", left, right);
    // The column's own collation may take 'a' for 'A'.
    return Format("cast(convert({} using utf8mb4) as binary) <=> cast({} as binary)", left, right);
  }

  std::string Update(const std::string& table, const std::string& rows, const std::string& condition,
                     std::span<const std::pair<std::string, std::string>> assignments) const override {
    std::vector<std::string> parts;
    for (const auto& [column, value] : assignments) parts.push_back(Format("t.{} = {}", column, value));
    return Format("update {} as t join {} as s on {} set {}", table, rows, condition, Join(parts));
  }
  std::string InsertIfNew(const std::string& table, const std::string& values) const override {
    return Format("insert into {} values ({}) on duplicate key update id = id", table, values);
  }
  std::string Rename(const TableName& table, const std::string& name) const override {
    return Format("rename table {} to {}", Table(table), Table({table.schema, name}));
  }
  bool has_transactional_ddl() const override { return false; }
};

}  // namespace
}  // namespace sluice::mysql

extern "C" const sluice::database::Dialect* SluiceMysqlDialect() {
  static const sluice::mysql::MysqlDialect kDialect;
  return &kDialect;
}
