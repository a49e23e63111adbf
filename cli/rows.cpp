#include "cli/rows.h"

#include "cli/command.h"
#include "cli/table.h"
#include "common/connector/collect/collect.h"
#include "common/text/format.h"

namespace sluice {
namespace {

void PrintJsonLines(const Collected& collected) {
  for (const Batch& batch : collected.batches) {
    const Column objects{.type = Type::Struct(collected.schema), .size = batch.rows, .children = batch.columns};
    for (size_t row = 0; row < batch.rows; ++row) {
      std::string line;
      AppendJson(objects, row, line);
      PrintResult(line);
    }
  }
}

void PrintTable(const Collected& collected) {
  Table table{.heading = {NamesOf(collected.schema), {}}};
  for (const Field& field : collected.schema) {
    table.heading.back().push_back(field.type.ToString());
    table.right_aligned.push_back(field.type.is_numeric());
  }
  for (const Batch& batch : collected.batches) {
    for (size_t row = 0; row < batch.rows; ++row) {
      auto& cells = table.rows.emplace_back();
      for (const Column& column : batch.columns) cells.push_back(FormatValue(Value::At(column, row)));
    }
  }
  PrintResult(table.ToString());
}

}  // namespace

size_t PrintCollectedRows(const JobStatus& status, bool json) {
  const Collected collected = CollectedRows(status.assembled.at(0));
  for (const std::string& note : collected.notes) PrintMessage(note);
  json ? PrintJsonLines(collected) : PrintTable(collected);
  if (status.rejected > 0) PrintMessage(Format("{} would be rejected", CountOf(status.rejected, "row")));
  size_t rows = 0;
  for (const Batch& batch : collected.batches) rows += batch.rows;
  return rows;
}

}  // namespace sluice
