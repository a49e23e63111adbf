#include "common/connector/database/endpoint.h"

#include <unistd.h>

#include <algorithm>

#include "common/base/module.h"
#include "common/base/strings.h"
#include "common/connector/connection.h"
#include "common/connector/database/database.h"

namespace sluice {
namespace database {
namespace {

constexpr useconds_t kConnectPausesMicroseconds[] = {50'000, 150'000, 400'000, 1'000'000, 2'000'000};

constexpr OptionSpec kEndpointOptions[] = {
    kConnectionOption,
    {"table", OptionSpec::Shape::kText, "A table or view, as name or schema.name."},
    {"schema", OptionSpec::Shape::kText, "The table's schema; with it, a dot in 'table' is part of the name."},
    kMaxConnectionsOption,
};

struct Scheme {
  std::string_view prefix;
  std::string_view module;
  const char* dialect;  // The module's function that gives it.
};

constexpr Scheme kSchemes[] = {
    {"postgresql://", "postgres", "SluicePostgresDialect"},
    {"postgres://", "postgres", "SluicePostgresDialect"},
    {"mysql://", "mysql", "SluiceMysqlDialect"},
    {"mariadb://", "mysql", "SluiceMysqlDialect"},
    {kSqliteScheme, "sqlite", "SluiceSqliteDialect"},
};

const Scheme* SchemeOf(std::string_view url) {
  const auto* found =
      std::ranges::find_if(kSchemes, [&](const Scheme& scheme) { return url.starts_with(scheme.prefix); });
  return found == std::end(kSchemes) ? nullptr : found;
}

}  // namespace

std::vector<OptionSpec> WithEndpointOptions(std::span<const OptionSpec> own) {
  std::vector<OptionSpec> all(std::begin(kEndpointOptions), std::end(kEndpointOptions));
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

Endpoint Endpoint::Bind(const Option& options, const std::string& url, const BindContext& context) {
  return {AnchoredUrl(url, context.folder), MaxConnectionsOf(options)};
}

const Dialect& Endpoint::dialect() const {
  const Scheme* scheme = SchemeOf(url);
  if (scheme == nullptr) Throw(ErrorKind::kFailed, "this version of sluice does not know that kind of database");
  return *FromModule<const Dialect*()>(scheme->module, scheme->dialect)();
}

std::unique_ptr<Connection> Endpoint::Connect(Access access) const {
  for (const useconds_t pause : kConnectPausesMicroseconds) {
    try {
      return dialect().Connect(url, access);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kTransient) throw;
    }
    usleep(pause);
  }
  return dialect().Connect(url, access);
}

std::string Endpoint::Describe(const TableName& table) const {
  return Format("{} table {}{}{}", dialect().Describe(url), table.schema, table.schema.empty() ? "" : ".", table.name);
}

TableName TableNameOf(const Option& options) {
  const Option& table = options.Get("table");
  if (table.AsText().empty()) table.Fail("'table' needs a name");
  if (const Option* schema = options.Find("schema")) return {schema->AsText(), table.text};
  const size_t dot = table.text.find('.');
  return dot == std::string::npos ? TableName{"", table.text}
                                  : TableName{table.text.substr(0, dot), table.text.substr(dot + 1)};
}

FoundTable FindTable(Connection& connection, const TableName& table) {
  FoundTable found{.table = table, .neighbours = connection.ListTables(table.schema)};
  if (const auto place = FindName(found.neighbours, table.name)) {
    found.table.name = found.neighbours[*place];
    found.exists = true;
  }
  return found;
}

Cell QueryCell(Connection& connection, const std::string& sql) {
  const TextRows rows = connection.Query(sql);
  return rows.empty() ? Cell() : rows.front().front();
}

std::vector<std::string> ColumnNames(std::span<const ServerColumn> columns) {
  std::vector<std::string> names;
  for (const ServerColumn& column : columns) names.push_back(column.name);
  return names;
}

}  // namespace database

bool IsSqlUrl(std::string_view url) { return database::SchemeOf(url) != nullptr; }

}  // namespace sluice
