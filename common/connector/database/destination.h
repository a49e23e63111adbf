// A target table, as it was bound.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/connector/database/endpoint.h"
#include "common/connector/server.h"

namespace sluice::database {

enum class Mode : uint8_t { kAppend, kReplace, kUpsert, kScd2 };

inline constexpr std::string_view kAttemptColumn = "sluice_attempt";

struct WrittenColumn {
  uint32_t input = 0;  // Its place among the rows' columns.
  Type input_type;
  ServerColumn column;
  bool is_new = false;  // To be added to a table that exists.

  static auto Fields(auto& self) { return std::tie(self.input, self.input_type, self.column, self.is_new); }
};

struct Destination {
  Endpoint endpoint;
  TableName table;
  bool exists = false;
  Mode mode = Mode::kAppend;
  std::vector<WrittenColumn> columns;
  std::vector<uint32_t> keys;  // Places in `columns`.
  std::optional<uint32_t> latest_by;
  bool closes_missing = false;
  std::vector<ServerColumn> validity;  // For kScd2: valid_from and valid_to.
  std::vector<CursorMove> cursors;
  std::optional<int64_t> as_of_microseconds;  // For kScd2, in place of the time of the commit.

  // Throws a Mistake.
  static Destination Bind(const Option& write, const Schema& schema, Endpoint endpoint);

  const Dialect& dialect() const { return endpoint.dialect(); }
  std::string Describe() const { return endpoint.Describe(table); }
  // Another table of the same schema.
  TableName Beside(std::string name) const { return {table.schema, std::move(name)}; }
  TableName Staging(const StagingId& staging, std::string_view suffix = "") const {
    return Beside(Format("sluice_{}{}", staging, suffix));
  }
  // The quoted names of `columns`, with commas.
  std::string ColumnList() const;

  static auto Fields(auto& self) {
    return std::tie(self.endpoint, self.table, self.exists, self.mode, self.columns, self.keys, self.latest_by,
                    self.closes_missing, self.validity, self.cursors, self.as_of_microseconds);
  }
};

}  // namespace sluice::database
