// A source's files bound to a schema: all that its readers need.
#pragma once

#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/connector/csv/layout.h"
#include "common/connector/file/format.h"
#include "common/text/inference.h"

namespace sluice::csv {

struct TableColumn {
  bool is_declared = false;
  TypeGuess guess;  // Of an inferred column.
  InferredType reading;

  static auto Fields(auto& self) { return std::tie(self.is_declared, self.guess, self.reading); }
};

struct Table {
  ReadOptions options;
  InferenceRules rules;
  Layout first_layout;  // Of the first file with a header. Its columns are the first of the schema.
  Schema schema;
  std::vector<TableColumn> columns;
  double rows = 0;
  // Some values of each column. They stay with the master.
  std::vector<std::vector<std::string>> samples;

  static auto Fields(auto& self) {
    return std::tie(self.options, self.rules, self.first_layout, self.schema, self.columns, self.rows);
  }
};

// What a reader found that the samples did not show.
struct Hint {
  bool has_other_columns = false;  // A file has a column that the schema lacks, so every header must be read.
  std::vector<std::pair<std::string, TypeGuess>> guesses;
  // The guesses replace the sample's, which met text that the workflow cannot use.
  bool narrows = false;
  bool uses_unnamed_tail = false;

  static auto Fields(auto& self) {
    return std::tie(self.has_other_columns, self.guesses, self.narrows, self.uses_unnamed_tail);
  }
};

// Samples the files. `read` gives the places for mistakes in `declared`.
Table BindTable(const Option& read, ReadOptions options, InferenceRules rules, const FileSet& files,
                const Schema& declared, std::span<const std::string> hints);

// As Source::Alternative.
std::optional<TextAlternative> AlternativeOf(const Table& table, size_t field);

// Whether `""` is NULL in a column.
inline bool EmptyIsNull(const TableColumn& column, const Layout& layout) {
  return column.is_declared ? column.reading.type.storage() != Storage::kText : layout.quotes_everything;
}

}  // namespace sluice::csv
