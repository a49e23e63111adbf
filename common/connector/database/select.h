// The SELECT that a scan sends, and its result as batches.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/connector/batch_reader.h"
#include "common/connector/database/dialect.h"

namespace sluice::database {

// The filter as a condition for the server, if the server would give it our meaning.
std::optional<std::string> TryPushDown(const Dialect& dialect, std::span<const ServerColumn> columns,
                                       const ScanRequest& request, const Expr& filter);

std::string SelectExpression(const Dialect& dialect, const ServerColumn& column);

struct Select {
  std::string from;
  std::vector<uint32_t> fields;  // Without repeats.
  std::vector<std::string> conditions;
  std::string order;

  std::string ToSql(const Dialect& dialect, std::span<const ServerColumn> columns) const;
};

// The arguments outlive it.
class BatchStream {
 public:
  BatchStream(std::unique_ptr<RowStream> rows, std::span<const ServerColumn> columns, std::span<const uint32_t> fields);

  // Without positions.
  std::optional<DecodedBatch> Next();

 private:
  std::unique_ptr<RowStream> rows_;
  std::span<const ServerColumn> columns_;
  std::span<const uint32_t> fields_;
  std::vector<ColumnBuilder> builders_;
};

}  // namespace sluice::database
