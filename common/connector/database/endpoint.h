// The database and table that a source or a target names.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/base/option.h"
#include "common/connector/binding.h"
#include "common/connector/database/dialect.h"

namespace sluice::database {

// Some options, after those that every source and target of a database has.
std::vector<OptionSpec> WithEndpointOptions(std::span<const OptionSpec> own);

struct Endpoint {
  std::string url;
  int64_t max_connections = 0;

  static Endpoint Bind(const Option& options, const std::string& url, const BindContext& context);

  const Dialect& dialect() const;
  // Waits a few seconds for a server that is restarting or full.
  std::unique_ptr<Connection> Connect(Access access) const;
  std::string Describe(const TableName& table) const;

  static auto Fields(auto& self) { return std::tie(self.url, self.max_connections); }
};

struct FoundTable {
  TableName table;  // In the database's own letter case, if it exists.
  bool exists = false;
  std::vector<std::string> neighbours;
};

TableName TableNameOf(const Option& options);
FoundTable FindTable(Connection& connection, const TableName& table);

// The first cell of a query's first row.
Cell QueryCell(Connection& connection, const std::string& sql);

std::vector<std::string> ColumnNames(std::span<const ServerColumn> columns);

}  // namespace sluice::database
