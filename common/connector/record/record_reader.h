// The Reader of formats with nested records. A format fills the table; this converts the columns that are asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/connector/record/record_table.h"
#include "common/connector/source.h"

namespace sluice::record {

class RecordReader : public Reader {
 public:
  // The shape is resolved.
  RecordReader(const Shape& record, const InferenceRules& rules, const ScanRequest& request, std::string path);

  std::optional<size_t> Next(std::vector<BadRecord>& bad_records) final;
  Column Load(size_t index, Rows rows, RowErrors& errors) final;
  Column Positions(Rows rows) final;

 protected:
  // Adds a block of records to the empty table, with their positions, and returns the text that the slots refer to.
  // Nothing at the end of the range.
  virtual std::optional<Buffer> Fill(std::vector<int64_t>& positions, std::vector<BadRecord>& bad_records) = 0;

  // The hint for SchemaOutgrown, given RecordTable::Learnt(). It must account for the current block.
  virtual std::string MakeHint(Shape learnt) = 0;

  [[noreturn]] void Outgrow(std::string_view cause);
  RecordTable& table() { return table_; }

 private:
  struct Requested {
    std::vector<Node*> path;  // From the record's field down to the column.
    // Where checking a block takes converting it, all its rows.
    std::optional<Column> converted;
    RowErrors errors;
  };

  void Check(Requested& column);
  // Deals with values of a kind that the node's type cannot hold: they are errors, or outgrow the schema.
  void CheckKinds(const Node& node, Rows rows, RowErrors& errors);
  Column Convert(Node& node, Rows rows, RowErrors& errors);
  Column ConvertStruct(Node& node, Rows rows, RowErrors& errors);
  Column ConvertList(Node& node, Rows rows, RowErrors& errors);
  Column ConvertScalar(Node& node, Rows rows, RowErrors& errors);
  Column ConvertText(Node& node, Rows rows, RowErrors& errors);
  // The values' texts, in `cells_`.
  Cells GatherCells(const Node& node, Rows rows, Arena& arena, RowErrors& errors);
  std::string_view TextOf(Slot slot) const { return {text_.data() + slot.offset(), slot.size()}; }
  std::string_view JsonOf(Slot slot, Arena& arena) const;

  RecordTable table_;
  std::string path_;
  std::vector<Requested> requested_;
  Buffer text_;
  std::vector<int64_t> positions_;
  std::vector<uint32_t> counting_;  // 0, 1, 2, ...
  std::vector<std::string_view> cells_;
};

}  // namespace sluice::record
