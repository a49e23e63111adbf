// Gives a .sql script the outline of a YAML workflow, so that both are bound by the same code.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "master/parse/diagnostics.h"
#include "master/sql/catalog.h"
#include "master/sql/script.h"

namespace sluice {

// The dataset that a script's bare query becomes, in a preview of that name.
inline constexpr std::string_view kQueryDataset = "the query";

bool IsScript(const Document& document);

class ScriptOutline {
 public:
  // Empty unless the workflow is a script. Throws an Error that lists its syntax mistakes.
  ScriptOutline(const Submission& submission, Diagnostics& diagnostics);

  // A map of `params` and `connections`.
  Option Settings();
  // The map of `datasets`. Each has an empty `sql`, whose query is in StatementOf.
  Option Datasets(sql::Variables& variables);

  // Null for a dataset of a YAML file.
  const sql::Statement* StatementOf(const std::string& dataset) const;
  // That of the variable's default; text if it has none.
  Type TypeOf(const std::string& variable) const;

 private:
  std::string DefaultOf(const sql::Statement& statement);
  Option& AddDataset(Option& datasets, const std::string& name, const sql::Statement& statement);
  void AddTarget(Option& datasets, const sql::Statement& statement, sql::Variables& variables);

  const Submission& submission_;
  Diagnostics& diagnostics_;
  std::vector<sql::Statement> statements_;
  std::map<std::string, const sql::Statement*> by_dataset_;
  std::map<std::string, Type> variable_types_;
};

// Names the columns as an INSERT or CREATE TABLE means them. `existing` gives those of the table, if it is there.
void FitToTable(const sql::Statement& statement, const std::function<std::optional<Schema>()>& existing,
                Relation& relation);

}  // namespace sluice
