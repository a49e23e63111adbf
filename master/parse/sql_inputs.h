// Binds a dataset's `sql`. Keeps what must stay the same when the datasets are bound more than once.
#pragma once

#include <map>
#include <string>

#include "master/parse/parameters.h"
#include "master/parse/script_outline.h"

namespace sluice {

class DatasetBinder;

class SqlInputs : public sql::Variables {
 public:
  // All references outlive this.
  SqlInputs(const Submission& submission, const ScriptOutline& script, Parameters& parameters, int64_t now_microseconds,
            bool has_rejects)
      : is_script_(IsScript(submission.workflow)),
        script_(script),
        parameters_(parameters),
        now_microseconds_(now_microseconds),
        has_rejects_(has_rejects) {}

  Relation Bind(DatasetBinder& binder, const std::string& dataset, const Option& text);

  ExprPtr Parameter(const sql::Name& name) override;
  std::string Filled(const std::string& text, Location location) override;
  int64_t now_microseconds() const override { return now_microseconds_; }

 private:
  class Catalog;

  // A source that a query names itself. It counts as a dataset of that name, for hints, rejects and messages.
  const std::pair<const std::string, Option>& NamedRead(const DatasetBinder& binder, const Option& read);

  const bool is_script_;
  const ScriptOutline& script_;
  Parameters& parameters_;
  const int64_t now_microseconds_;
  const bool has_rejects_;
  std::map<std::string, sql::QueryPtr> queries_;  // By dataset.
  std::map<std::string, Option> reads_;
};

}  // namespace sluice
