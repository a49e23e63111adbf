// PostgreSQL, through libpq.
#include <absl/strings/str_split.h>
#include <libpq-fe.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/base/strings.h"
#include "common/connector/connection.h"
#include "common/connector/database/endpoint.h"
#include "common/connector/postgres/binary.h"
#include "common/connector/postgres/types.h"

namespace sluice::postgres {
namespace {

using database::Access;
using database::Cell;
using database::Enquote;
using database::ServerColumn;
using database::TableName;
using database::TextRows;

constexpr size_t kMaxNameBytes = 63;
constexpr int kFirstVersionWithPageScans = 140000;
constexpr useconds_t kGatherMicroseconds = 1000;
constexpr double kPageBytes = 8192;

// Nothing about a result may depend on the server's or the role's settings. A scan in parallel, or one that joins
// another halfway, would give a range's rows in another order each time.
constexpr const char* kSessionSettings =
    "set timezone = 'UTC'; set datestyle = 'ISO, YMD'; set intervalstyle = postgres; set extra_float_digits = 3; "
    "set standard_conforming_strings = on; set client_min_messages = error; set synchronize_seqscans = off; "
    "set idle_in_transaction_session_timeout = 0; set default_transaction_isolation = 'read committed'";

// A run reports its rows as published, and moves its cursors, once the commit returns. Stricter settings stay.
constexpr const char* kDurableCommits =
    "select set_config('synchronous_commit', 'local', false) where current_setting('synchronous_commit') = 'off'";

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

// A lost connection, a lack of resources, a shutdown, or a conflict with another transaction.
bool IsPassing(std::string_view state) {
  return state.empty() || state.starts_with("08") || state.starts_with("53") || state.starts_with("57P") ||
         state.starts_with("40");
}

[[noreturn]] void ThrowFailure(PGconn* link, const PGresult* result) {
  const auto field = [&](int code) {
    const char* text = PQresultErrorField(result, code);
    return std::string_view(text != nullptr ? text : "");
  };
  std::string message(field(PG_DIAG_MESSAGE_PRIMARY).empty() ? Trim(PQerrorMessage(link))
                                                             : field(PG_DIAG_MESSAGE_PRIMARY));
  for (const int more : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT}) {
    if (!field(more).empty()) message += Format("; {}", field(more));
  }
  const std::string_view state = field(PG_DIAG_SQLSTATE);
  Throw(IsPassing(state) ? ErrorKind::kTransient : ErrorKind::kFailed, "PostgreSQL at {}:{}: {}", PQhost(link),
        PQport(link), message);
}

Result Checked(PGconn* link, PGresult* raw) {
  Result result(raw, PQclear);
  const ExecStatusType status = PQresultStatus(raw);
  if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) ThrowFailure(link, raw);
  return result;
}

void EndCopy(PGconn* link) {
  while (PGresult* result = PQgetResult(link)) Checked(link, result);
}

class CopyOut final : public database::RowStream {
 public:
  explicit CopyOut(PGconn* link) : link_(link) {}

  bool Next(std::span<ColumnBuilder> columns, std::span<RowErrors> errors) override {
    while (true) {
      char* data = nullptr;
      int size = PQgetCopyData(link_, &data, 1);
      if (size == 0) {
        LetRowsGather();
        size = PQgetCopyData(link_, &data, 0);
      }
      if (size == -2) ThrowFailure(link_, nullptr);
      if (size == -1) break;
      const std::unique_ptr<char, decltype(&PQfreemem)> owner(data, PQfreemem);
      std::string_view row(data, static_cast<size_t>(size));
      if (std::exchange(is_first_, false) && row.starts_with(kCopyHeader)) row.remove_prefix(kCopyHeader.size());
      if (row.empty() || row == kCopyTrailer) continue;
      DecodeRow(row, columns, errors);
      return true;
    }
    EndCopy(link_);
    return false;
  }

 private:
  // The server sends 8 KB at a time, and waking a waiting reader for each costs both sides more than the rows do.
  void LetRowsGather() const {
    pollfd socket{.fd = PQsocket(link_), .events = POLLIN};
    if (poll(&socket, 1, 0) == 0) usleep(kGatherMicroseconds);
  }

  PGconn* link_;
  bool is_first_ = true;
};

class CopyIn final : public database::Loader {
 public:
  explicit CopyIn(PGconn* link) : link_(link) { Send(kCopyHeader); }

  void Add(const Batch& batch) override {
    EncodeRows(batch, bytes_);
    Send(bytes_);
  }

  void Finish() override {
    Send(kCopyTrailer);
    if (PQputCopyEnd(link_, nullptr) != 1) ThrowFailure(link_, nullptr);
    EndCopy(link_);
  }

 private:
  void Send(std::string_view bytes) {
    constexpr size_t kMessageBytes = 1 << 20;
    for (size_t at = 0; at < bytes.size(); at += kMessageBytes) {
      const std::string_view part = bytes.substr(at, kMessageBytes);
      if (PQputCopyData(link_, part.data(), static_cast<int>(part.size())) != 1) ThrowFailure(link_, nullptr);
    }
  }

  PGconn* link_;
  std::string bytes_;
};

using Link = std::unique_ptr<PGconn, decltype(&PQfinish)>;

class PostgresConnection final : public database::Connection {
 public:
  PostgresConnection(const database::Dialect& dialect, Link link) : dialect_(dialect), link_(std::move(link)) {}

  int64_t Execute(const std::string& sql) override { return std::atoll(PQcmdTuples(Run(sql).get())); }

  TextRows Query(const std::string& sql) override {
    const Result result = Run(sql);
    TextRows rows(static_cast<size_t>(PQntuples(result.get())));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      for (int field = 0; field < PQnfields(result.get()); ++field) {
        rows[row].push_back(PQgetisnull(result.get(), row, field) != 0 ? Cell() : PQgetvalue(result.get(), row, field));
      }
    }
    return rows;
  }

  std::unique_ptr<database::RowStream> Read(const std::string& select) override {
    Run(Format("copy ({}) to stdout (format binary)", select));
    return std::make_unique<CopyOut>(link_.get());
  }

  std::unique_ptr<database::Loader> Load(const std::string& table, const std::string& columns) override {
    Run(Format("copy {} ({}) from stdin (format binary)", table, columns));
    return std::make_unique<CopyIn>(link_.get());
  }

  std::vector<std::string> ListTables(const std::string& schema) override {
    const std::string in_schema =
        schema.empty() ? "nspname = any(current_schemas(false))" : "nspname = " + Enquote(schema, '\'');
    std::vector<std::string> names;
    for (const auto& row : Query("select distinct relname from pg_class join pg_namespace n on n.oid = relnamespace "
                                 "where relkind in ('r', 'p', 'v', 'm', 'f') and " +
                                 in_schema)) {
      names.push_back(row[0].value());
    }
    return names;
  }

  std::vector<ServerColumn> DescribeQuery(const std::string& select) override {
    Checked(link_.get(), PQprepare(link_.get(), "", select.c_str(), 0, nullptr));
    const Result result = Checked(link_.get(), PQdescribePrepared(link_.get(), ""));
    std::vector<ServerColumn> columns;
    for (int field = 0; field < PQnfields(result.get()); ++field) {
      columns.push_back(
          ColumnOfType(PQfname(result.get(), field), PQftype(result.get(), field), PQfmod(result.get(), field)));
    }
    return columns;
  }

  database::TableFacts DescribeTable(const TableName& table) override {
    database::TableFacts facts{.columns = DescribeQuery("select * from " + dialect_.Table(table))};
    const std::string relation = Enquote(dialect_.Table(table), '\'') + "::regclass";
    const TextRows attributes =
        Query(Format("select format_type(atttypid, atttypmod), attnotnull, collisdeterministic from pg_attribute left "
                     "join pg_collation c "
                     "on c.oid = attcollation where attrelid = {} and attnum > 0 and not attisdropped order by attnum",
                     relation));
    for (size_t i = 0; i < facts.columns.size(); ++i) {
      ServerColumn& column = facts.columns[i];
      // char(n) ignores trailing spaces.
      if (column.declaration == "text" || column.declaration == "varchar")
        column.comparable = attributes.at(i)[2] == "t";
      column.declaration = attributes.at(i)[0].value();
      column.nullable = attributes[i][1] == "f";
    }
    for (const auto& row :
         Query(Format("select attname from pg_index join pg_attribute on attrelid = indrelid and attnum = "
                      "any(indkey) where indrelid = {} and indisprimary order by array_position(indkey, attnum)",
                      relation))) {
      facts.primary_key.push_back(row[0].value());
    }
    // A range of pages applies to each partition of a partitioned table.
    const auto sizes = Query(Format("select bool_and(relkind in ('r', 'm', 'p')), sum(greatest(reltuples, 0)) filter "
                                    "(where relkind <> 'p'), "
                                    "sum(pg_relation_size(oid)), max(pg_relation_size(oid)) / "
                                    "current_setting('block_size')::int from pg_class "
                                    "where oid = {0} or oid in (select relid from pg_partition_tree({0}))",
                                    relation))
                           .at(0);
    facts.rows = std::stod(sizes[1].value_or("0"));
    facts.bytes = std::max(std::stod(sizes[2].value_or("0")), kPageBytes);
    facts.pages = std::stoll(sizes[3].value_or("0"));
    if (sizes[0] == "t" && facts.pages > 0 && PQserverVersion(link_.get()) >= kFirstVersionWithPageScans)
      facts.row_address = "ctid";
    return facts;
  }

  // A numeric without a precision is a decimal if its values allow, and otherwise stays text. It is never rounded.
  void Measure(const std::string& from, ServerColumn& column) override {
    const auto row =
        Query(Format("select coalesce(max(scale({0})), 0), coalesce(length(trunc(max(abs({0})))::text), 0), "
                     "count({0}) = count(scale({0})) from {1}",
                     dialect_.Name(column.name), from))
            .at(0);
    const int scale = std::stoi(row[0].value());
    if (row[2] == "t" && scale + std::stoi(row[1].value()) <= kMaxDecimalDigits)
      SetDecimal(column, kMaxDecimalDigits, scale);
  }

  std::optional<std::string> ShareSnapshot(const std::optional<TableName>& table) override {
    Execute("begin isolation level repeatable read");
    // TRUNCATE and a rewrite of the table ignore snapshots, so they must wait.
    if (table) Execute(Format("select from {} limit 0", dialect_.Table(*table)));
    return database::QueryCell(*this, "select pg_export_snapshot()");
  }

  bool JoinSnapshot(const std::string& name) override {
    try {
      Execute(
          Format("begin isolation level repeatable read; set transaction snapshot {}; "
                 "set max_parallel_workers_per_gather = 0; set jit = off",
                 Enquote(name, '\'')));
      return true;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kTransient) throw;
      return false;
    }
  }

  void EnsureSchema(const std::string& schema) override {
    if (schema.empty() || !Query("select from pg_namespace where nspname = " + Enquote(schema, '\'')).empty()) return;
    Execute("create schema if not exists " + dialect_.Name(schema));
  }

  void CheckDeferredConstraints() override { Execute("set constraints all immediate"); }

  void ActAsWriter(const std::string& staging, uint64_t /*attempt*/) override {
    Execute(Format("set application_name = 'sluice {}'", staging));
  }

  void EndWriters(const std::string& staging, std::span<const uint64_t> /*attempts*/) override {
    Execute(
        Format("select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'sluice {}' "
               "and usename = current_user",
               staging));
  }

 private:
  Result Run(const std::string& sql) { return Checked(link_.get(), PQexec(link_.get(), sql.c_str())); }

  const database::Dialect& dialect_;
  Link link_;
};

// libpq's own message for a malformed URL may quote the password.
std::map<std::string, std::string> ParseUrl(const std::string& url) {
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  if (options == nullptr) database::ThrowMalformedUrl("postgresql");
  std::map<std::string, std::string> values;
  for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
    if (option->val != nullptr) values[option->keyword] = option->val;
  }
  PQconninfoFree(options);
  // An @ or / left bare in a password makes the rest of it look like the host, port or database.
  const bool bad_port = values["port"].find_first_not_of("0123456789,") != std::string::npos;
  if (bad_port || (values["host"] + values["dbname"]).find('@') != std::string::npos)
    database::ThrowMalformedUrl("postgresql");
  return values;
}

// By itself, libpq would take any certificate, or go on unencrypted.
bool NeedsProof(std::map<std::string, std::string> settings) {
  if (settings.contains("sslmode") || settings.contains("service") || std::getenv("PGSSLMODE") != nullptr) return false;
  const std::vector<std::string> hosts = absl::StrSplit(settings["host"] + "," + settings["hostaddr"], ',');
  return !std::ranges::all_of(hosts, IsLocalHost);
}

Link Open(const std::string& url, bool needs_proof) {
  const char* mode = needs_proof ? "verify-full" : nullptr;
  const char* authorities = needs_proof && std::getenv("PGSSLROOTCERT") == nullptr ? "system" : nullptr;
  // The URL overrides what stands before it, and not what stands after.
  const char* const keys[] = {"connect_timeout", "application_name", "keepalives_idle", "sslmode",
                              "sslrootcert",     "dbname",           "client_encoding", nullptr};
  const char* const values[] = {"10", "sluice", "60", mode, authorities, url.c_str(), "UTF8", nullptr};
  return {PQconnectdbParams(keys, values, 1), PQfinish};
}

class PostgresDialect final : public database::Dialect {
 public:
  std::unique_ptr<database::Connection> Connect(const std::string& url, Access access) const override {
    const std::string database = Describe(url);
    const bool needs_proof = NeedsProof(ParseUrl(url));
    Link link = Open(url, needs_proof);
    if (PQstatus(link.get()) != CONNECTION_OK) {
      const std::string_view message = Trim(PQerrorMessage(link.get()));
      // libpq gives no code for a refused connection, only words.
      const bool is_full = message.find("too many") != std::string::npos || message.find("slots") != std::string::npos;
      const bool is_up = !is_full && message.find("FATAL") != std::string::npos &&
                         message.find("database system") == std::string::npos;
      const bool lasting = is_up || IsTlsRefusal(message) || PQconnectionNeedsPassword(link.get()) != 0;
      Throw(lasting ? ErrorKind::kFailed : ErrorKind::kTransient, "cannot connect to {}: {}{}", database,
            message.substr(0, message.find('\n')),
            needs_proof && IsTlsRefusal(message) ? TlsAdvice("sslrootcert", "sslmode=require", "sslmode=disable") : "");
    }
    auto connection = std::make_unique<PostgresConnection>(*this, std::move(link));
    connection->Execute(Format("{}; {}", kSessionSettings,
                               access == Access::kRead ? "set default_transaction_read_only = on" : kDurableCommits));
    return connection;
  }

  std::string Describe(const std::string& url) const override {
    auto values = ParseUrl(url);
    return Format("postgresql://{}:{}/{}", values["host"], values["port"].empty() ? "5432" : values["port"],
                  values["dbname"].empty() ? values["user"] : values["dbname"]);
  }

  std::string Name(std::string_view name) const override {
    if (name.size() > kMaxNameBytes) {
      Throw(ErrorKind::kUsage, "PostgreSQL would cut the name {} to {} bytes; choose a shorter one", Quoted(name),
            kMaxNameBytes);
    }
    return Dialect::Name(name);
  }

  ServerColumn ColumnFor(const Field& field, size_t /*keys*/) const override { return NewColumn(field); }

  // Binary COPY takes only the very type that it is sent.
  std::string StagedKey(const ServerColumn& column) const override {
    return ColumnFor({"", column.type}, 0).declaration;
  }

  std::string Same(const ServerColumn& column, const std::string& left, const std::string& right) const override {
    // Not every type has an equality, and some have a loose one.
    const bool by_text = column.type.storage() == Storage::kText && !column.type.is(TypeKind::kBytes);
    return Format("{0}{2} is not distinct from {1}{2}", left, right, by_text ? "::text collate \"C\"" : "");
  }

  std::string AddressLiteral(int64_t page) const override { return Format("'({},0)'", page); }
  std::string_view InsertOptions() const override { return "overriding system value"; }
};

}  // namespace
}  // namespace sluice::postgres

extern "C" const sluice::database::Dialect* SluicePostgresDialect() {
  static const sluice::postgres::PostgresDialect kDialect;
  return &kDialect;
}
