// What differs between SQL databases. Ranges, staging, merging and cursors are written once, on top of this.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/data/column_builder.h"
#include "common/data/value.h"

namespace sluice::database {

struct TableName {
  std::string schema;  // Empty for the connection's own.
  std::string name;

  static auto Fields(auto& self) { return std::tie(self.schema, self.name); }
};

// Which values of its type a column can hold unchanged.
struct Limits {
  std::optional<std::pair<Int128, Int128>> range;  // Of the stored integer.
  int64_t characters = INT64_MAX;
  int64_t bytes = INT64_MAX;
  int32_t second_digits = 6;
  int32_t places = INT32_MAX;  // Of a number that is too long for a decimal, and so travels as text.
  int32_t significant_digits = kMaxDecimalDigits;
  bool only_finite = false;
  bool no_nul_byte = false;
  bool no_trailing_space = false;  // Which the column would drop.

  static auto Fields(auto& self) {
    return std::tie(self.range, self.characters, self.bytes, self.second_digits, self.places, self.significant_digits,
                    self.only_finite, self.no_nul_byte, self.no_trailing_space);
  }
};

struct ServerColumn {
  std::string name;
  Type type;
  std::string declaration;  // Its type, as CREATE TABLE takes it.
  // What stands around its name to select it, and the type in which RowStream then gives it. Text is parsed afterwards.
  std::string select_prefix;
  std::string select_suffix;
  Type selected;
  // The catalogue does not say enough, and Connection::Measure must look at the values.
  bool vague = false;
  // The server's comparisons mean what ours do; for text, its = and <>.
  bool comparable = false;
  // It is loaded as text, which the server then casts to `declaration`.
  bool cast_from_text = false;
  bool nullable = true;
  Limits limits;

  static auto Fields(auto& self) {
    return std::tie(self.name, self.type, self.declaration, self.select_prefix, self.select_suffix, self.selected,
                    self.vague, self.comparable, self.cast_from_text, self.nullable, self.limits);
  }
};

struct TableFacts {
  std::vector<ServerColumn> columns;
  std::vector<std::string> primary_key;
  double rows = 0;  // Estimates.
  double bytes = 0;
  // A hidden column that ranges can be read by, if there is one. `pages` is 0 if its values must be asked for.
  std::string row_address;
  int64_t pages = 0;
  bool has_transactions = true;
};

using Cell = std::optional<std::string>;
using TextRows = std::vector<std::vector<Cell>>;

// The result of one query. Destroying it early leaves the connection unusable.
class RowStream {
 public:
  virtual ~RowStream() = default;
  // Appends one row, or returns false at the end. A value that its builder's type cannot hold gives NULL and an error.
  virtual bool Next(std::span<ColumnBuilder> columns, std::span<RowErrors> errors) = 0;
};

// A bulk load, inside the connection's transaction. The values have been checked against the columns' Limits.
class Loader {
 public:
  virtual ~Loader() = default;
  virtual void Add(const Batch& batch) = 0;
  virtual void Finish() = 0;
};

// For one thread at a time. Errors are transient where trying again can help, and never hold the password.
class Connection {
 public:
  virtual ~Connection() = default;

  // Returns the rows that it changed.
  virtual int64_t Execute(const std::string& sql) = 0;
  virtual TextRows Query(const std::string& sql) = 0;
  virtual std::unique_ptr<RowStream> Read(const std::string& select) = 0;
  // Both names are quoted already.
  virtual std::unique_ptr<Loader> Load(const std::string& table, const std::string& columns) = 0;

  virtual std::vector<std::string> ListTables(const std::string& schema) = 0;
  virtual std::vector<ServerColumn> DescribeQuery(const std::string& select) = 0;
  // The table must exist.
  virtual TableFacts DescribeTable(const TableName& table) = 0;
  // Settles a vague column of what stands after FROM.
  virtual void Measure(const std::string& /*from*/, ServerColumn& /*column*/) {}

  // Opens a snapshot that lasts as long as this connection, and returns its name; or nothing, if there are none.
  virtual std::optional<std::string> ShareSnapshot(const std::optional<TableName>& /*table*/) { return std::nullopt; }
  // Returns false if its holder is gone.
  virtual bool JoinSnapshot(const std::string& /*name*/) { return false; }

  // Creates it if it is missing and the database has schemas. Empty is the connection's own.
  virtual void EnsureSchema(const std::string& /*schema*/) {}
  // Checks now what the server would check at the commit.
  virtual void CheckDeferredConstraints() {}

  // An attempt's connection says what it is, so that one that has been given up can be ended along with its locks.
  virtual void ActAsWriter(const std::string& /*staging*/, uint64_t /*attempt*/) {}
  virtual void EndWriters(const std::string& /*staging*/, std::span<const uint64_t> /*attempts*/) {}
};

enum class Access : uint8_t { kRead, kWrite };

// Immutable.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual std::unique_ptr<Connection> Connect(const std::string& url, Access access) const = 0;
  // The database, without user, password or options.
  virtual std::string Describe(const std::string& url) const = 0;
  // The file that holds the database, where there is no server. Only one process can then write to it.
  virtual std::optional<std::string> FileOf(const std::string& /*url*/) const { return std::nullopt; }

  // Throws a usage Error for a name that the database would change.
  virtual std::string Name(std::string_view name) const;
  virtual std::string TextLiteral(std::string_view text) const;
  // Of a comparable column's type.
  virtual std::string Literal(const Value& value) const;
  std::string Table(const TableName& table) const;

  // The column that a new table gets for a field. `keys` counts the table's keys if it is one of them, and is else 0.
  virtual ServerColumn ColumnFor(const Field& field, size_t keys) const = 0;
  // The declaration of a staging column that compares as this one does.
  virtual std::string StagedKey(const ServerColumn& column) const { return column.declaration; }
  // Whether two values of a column are the same in every respect, NULL being the same as NULL.
  virtual std::string Same(const ServerColumn& column, const std::string& left, const std::string& right) const = 0;
  // The first row address of a page, where TableFacts::pages is set.
  virtual std::string AddressLiteral(int64_t address) const { return std::to_string(address); }

  // `table` is called t, and `rows` s.
  virtual std::string Update(const std::string& table, const std::string& rows, const std::string& condition,
                             std::span<const std::pair<std::string, std::string>> assignments) const;
  // "insert into TABLE VALUES", which changes nothing where the primary key is taken.
  virtual std::string InsertIfNew(const std::string& table, const std::string& values) const;
  // Stands between an insert's columns and its select.
  virtual std::string_view InsertOptions() const { return ""; }
  virtual std::string Rename(const TableName& table, const std::string& name) const;
  virtual std::string_view Begin() const { return "begin"; }
  // Whether creating and altering tables can be part of a transaction.
  virtual bool has_transactional_ddl() const { return true; }
};

// The type in which a database keeps values of this one.
Type StoredType(const Type& type);

[[noreturn]] void ThrowMalformedUrl(std::string_view scheme);

// In quotes of that kind, with those inside doubled.
std::string Enquote(std::string_view text, char quote);

}  // namespace sluice::database
